/*
 * Seizes every thread of a running process, and unwinds its stack. Each traced frame gets the
 * context that it would have had if covtrace had seen the calls, and a break, since its flow begins
 * in the middle of a function.
 */
#include "process/attach.h"

#include "arch/x86_64/machine.h"
#include "inject/mappings.h"
#include "linux/procfs.h"
#include "linux/unwinder.h"
#include "process/location.h"
#include "process/shadow_stack.h"
#include "process/tasks.h"
#include "tracee/ptrace.h"
#include "tracee/space.h"

#include <errno.h>
#include <unistd.h>

enum {

	MAX_FRAMES = 1 << 20
};

struct walked_frame {
	uint64_t ip; /* In the call, unless the frame is the innermost or was interrupted. */
	uint64_t sp;
	bool was_interrupted;
};

/* Threads that start meanwhile are found on the next pass, as the stopped ones start no more. */
static struct error *seize_threads(struct tracer *tracer, struct process *process)
{
	for (bool found = true; found;) {
		AUTO(arrfree) int *tids = procfs_threads(process->pid);
		found = false;
		FOR_EACH(tid, tids) {
			if (task_find(tracer, *tid) || procfs_status(*tid).is_dead)
				continue;
			if (!task_seize(*tid)) {
				if (errno == ESRCH || procfs_status(*tid).tracer == getpid())
					continue;
				return error_new(
					"cannot attach to process %d: %s", process->pid,
					procfs_status(*tid).tracer
						? "it has a tracer already; detach that first"
						: "no permission; that needs root's "
						  "CAP_SYS_PTRACE");
			}
			struct task *task = task_add(tracer, *tid, process);
			task_interrupt(task);
			task_collect_status(tracer, task);
			found = true;
		}
	}
	return hmlenu(tracer->tasks.by_id) ? NULL : error_new("process %d has ended", process->pid);
}

static int note_frame(Dwfl_Frame *state, void *argument)
{
	struct walked_frame **frames = argument;
	Dwarf_Addr ip;
	Dwarf_Word sp;
	bool is_activation;
	if (!dwfl_frame_pc(state, &ip, &is_activation) || dwfl_frame_reg(state, DWARF_SP, &sp))
		return DWARF_CB_ABORT;
	arrput(*frames, ((struct walked_frame){ ip - !is_activation, sp, is_activation }));
	return arrlenu(*frames) < MAX_FRAMES ? DWARF_CB_OK : DWARF_CB_ABORT;
}

static uint32_t site_of_block(const struct graph *graph, uint32_t block)
{
	FOR_EACH(site, graph->sites)
		if (site->block == block && !site->is_tail)
			return site - graph->sites;
	return NO_INDEX;
}

/*
 * A direct call that has ended up in another function went through tail calls, which left no frame.
 */
static uint64_t enter_named_callee(struct tracer *tracer, const struct task *task,
				   const struct code_location *caller, uint32_t site_index,
				   uint32_t function_id)
{
	const struct graph *graphs = caller->plan->file->program->graphs;
	const struct site *site = &graphs[caller->function_index].sites[site_index];
	uint64_t call = CALL_WORD(caller->context, site_index);
	uint32_t first = caller->plan->request.first_function_id;
	if (site->kind != SITE_DIRECT || first + site->callee == function_id)
		return call;
	const struct graph *named = &graphs[site->callee];
	const struct site *best = NULL;
	FOR_EACH(tail, named->sites)
		if (tail->is_tail &&
		    (tail->kind == SITE_DIRECT ? first + tail->callee == function_id : !best))
			best = tail;
	struct shape shape = { .function_id = first + site->callee,
			       .is_transparent = named->is_transparent };
	return best ? CALL_WORD(tracer->backend->ops->find_context(tracer->backend, task->thread,
								   call, shape),
				best - named->sites)
		    : CALL_WORD(task->tree.root, 0);
}

/* From the outermost frame inwards. A frame's return address lies just below its caller's sp. */
static void adopt_stack(struct tracer *tracer, const struct task *task,
			const struct walked_frame *frames)
{
	struct thread_flow *flow = &thread_state_of(tracer, task)->flow;
	struct code_location caller = { 0 };
	uint32_t site = NO_INDEX;
	for (size_t i = arrlenu(frames); i-- > 0;) {
		struct code_location location = location_at(task->process->space, frames[i].ip);
		bool is_outermost = i + 1 == arrlenu(frames);
		if (!is_outermost && frames[i + 1].was_interrupted)
			site = NO_INDEX;
		if (!location.plan) {
			if (i == 0 && site != NO_INDEX)
				flow->open_call = enter_named_callee(tracer, task, &caller, site,
								     NO_FUNCTION);
			continue;
		}
		const struct graph *graph = location_graph(&location);
		uint32_t entry =
			location.plan->probes.functions[location.function_index].entry_insn;
		struct shape shape = { .function_id = location_function_id(&location),
				       .is_transparent = graph->is_transparent };
		uint64_t call = site == NO_INDEX ? CALL_WORD(task->tree.root, 0)
						 : enter_named_callee(tracer, task, &caller, site,
								      shape.function_id);
		uint64_t frame = is_outermost ? 0 : frames[i + 1].sp - RETURN_ADDRESS_SIZE;
		flow->open_call = call;
		if (i == 0 && entry != NO_INDEX && location.insn <= entry)
			flow->continuing_frame = frame;
		location.context = tracer->backend->ops->find_context(tracer->backend, task->thread,
								      call, shape);
		tracer->backend->ops->set_frame(
			tracer->backend, task->process->space->id, frame,
			(struct frame_record){ call, location.context, shape.function_id, 0 });
		location.is_inside = frames[i].was_interrupted;
		location_add_break(tracer, &location, -1, false);
		caller = location;
		site = location.is_inside
			       ? NO_INDEX
			       : site_of_block(graph,
					       graph_block_at(graph, location.ip - location.bias));
	}
}

static void adopt_stacks(struct tracer *tracer, int pid)
{
	AUTO(dwfl_end) Dwfl *dwfl = unwinder_open(pid);
	for (size_t i = 0; i < hmlenu(tracer->tasks.by_id); i++) {
		const struct task *task = tracer->tasks.by_id[i].value;
		AUTO(arrfree) struct walked_frame *frames = NULL;
		if (dwfl)
			dwfl_getthread_frames(dwfl, task->tid, note_frame, &frames);
		if (!frames)
			tracer_warn(tracer, "a thread's stack could not be read, so its first "
					    "contexts are lost");
		if (thread_state_of(tracer, task))
			adopt_stack(tracer, task, frames);
	}
}

struct error *attach_process(struct tracer *tracer, int pid)
{
	if (shadow_stack_is_on(pid))
		return error_new("cannot attach to process %d: " SHADOW_STACK_REASON, pid);
	struct process *process =
		process_new(pid, space_new(tracer, pid), label_of_process(tracer, pid));
	struct error *error = seize_threads(tracer, process);
	if (!process->tasks)
		process_free(tracer, process);
	TRY(error);
	for (size_t i = 0; i < hmlenu(tracer->tasks.by_id); i++)
		task_take_thread_state(tracer, tracer->tasks.by_id[i].value);
	mappings_adopt(tracer, tracer->tasks.by_id[0].value);
	process->space->has_frames = true;
	adopt_stacks(tracer, pid);
	return NULL;
}

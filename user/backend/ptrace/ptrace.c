#include "backend/ptrace/ptrace.h"

#include "backend/ptrace/internal.h"
#include "linux/procfs.h"

struct ptrace_process *ptrace_process_of(struct process *process)
{
	if (!process->backend_data)
		process->backend_data = xcalloc(1, sizeof(struct ptrace_process));
	return process->backend_data;
}

struct ptrace_task *ptrace_task_of(struct task *task)
{
	if (!task->backend_data)
		task->backend_data = xcalloc(1, sizeof(struct ptrace_task));
	return task->backend_data;
}

static void release_process(struct process *process)
{
	struct ptrace_process *own = TAKE(process->backend_data);
	if (own)
		arrfree(own->timers);
	free(own);
}

static void release_task(struct task *task)
{
	sampler_stop(task);
	free(TAKE(task->backend_data));
}

static struct backend *create(void)
{
	struct ptrace_backend *own = xcalloc(1, sizeof(*own));
	*own = (struct ptrace_backend){ .base = { .ops = &backend_ptrace, .threads_fd = -1 },
					.counting = counting_new() };
	ledger_hold(own);
	return &own->base;
}

static struct error *load(struct backend *backend, const struct backend_options *options)
{
	return ledger_open(ptrace_of(backend), options);
}

static void destroy(struct backend *backend)
{
	struct ptrace_backend *own = ptrace_of(backend);
	ledger_close(own);
	counting_free(own->counting);
	FOR_EACH(table, own->breakpoints)
		hmfree(*table);
	arrfree(own->breakpoints);
	arrfree(own->samples);
	free(own);
}

/* Breakpoints are written just before the task goes on, when the files' addresses are known. */
static struct error *ask_for_breakpoints(struct process *process)
{
	ptrace_process_of(process)->has_new_probes = true;
	return slot_of(process) ? NULL
				: error_new("the vDSO of its process, in which breakpoints run, "
					    "cannot be found");
}

static struct error *probe_linker(struct tracer *tracer, struct process *process)
{
	(void)tracer;
	if (process->space->probed_linker->linker_fd < 0)
		return error_new(
			"cannot keep the dynamic linker open; raise the limit on open files");
	return ask_for_breakpoints(process);
}

static struct error *probe_file(struct tracer *tracer, struct process *process,
				const struct plan *plan)
{
	sampler_start_process(tracer, process);
	return plan->probes.vaddrs || plan->regions || plan->hook_probes
		       ? ask_for_breakpoints(process)
		       : NULL;
}

static void note_exec(struct tracer *tracer, struct process *process, bool by_main_thread)
{
	(void)by_main_thread;
	struct task *task = hmget(tracer->tasks.by_id, process->pid);
	if (task)
		release_task(task);
	release_process(process);
}

static bool prepare_resume(struct tracer *tracer, struct task *task, int signal)
{
	if (task->is_ending || task->process->is_detaching)
		return false;
	if (ptrace_process_of(task->process)->has_new_probes)
		breakpoints_place(tracer, task->process);
	traps_mind_filters(task->process);
	sampler_start(tracer, task, signal);
	return sigtrap_watch(tracer, task, signal);
}

/* A child of vfork has its parent's memory, and opens no library before it calls exec. */
static void prepare_detach(struct tracer *tracer, struct task *task, int signal)
{
	sampler_stop(task);
	timers_stop(tracer, task, signal);
	breakpoints_remove(tracer, task->process);
	if (task->lender)
		return;
	traps_disarm(task->process->space);
	if (thread_state_of(tracer, task))
		thread_state_of(tracer, task)->detached_id = procfs_status(task->tid).own_id;
}

/* These matter only where the kernel keeps the probes, and finds the threads' states. */
static void ignore_file(struct tracer *tracer, const struct file *file)
{
	(void)tracer, (void)file;
}

static void ignore_plan(struct process *process, const struct plan *plan)
{
	(void)process, (void)plan;
}

static void ignore_process(struct tracer *tracer, const struct process *process)
{
	(void)tracer, (void)process;
}

static void ignore_binding(struct backend *backend, const struct task *task)
{
	(void)backend, (void)task;
}

static void ignore_exit(struct tracer *tracer, const struct task *task)
{
	(void)tracer, (void)task;
}

static void fetch_context(const struct backend *backend, uint32_t id)
{
	ledger_import(ptrace_of(backend), id);
}

const struct backend_ops backend_ptrace = {
	.name = "ptrace",
	.probes_name = "breakpoints",
	.seconds_for_trap = 15e-6,
	.needs_ptrace = true,
	.features = ptrace_features,
	.create = create,
	.load = load,
	.destroy = destroy,
	.serve_runtime = ledger_serve,
	.stop_serving_runtime = ledger_stop_serving,
	.add_plan = breakpoints_add_plan,
	.probe_file = probe_file,
	.probe_linker = probe_linker,
	.prepare_file = ignore_file,
	.unprobe_other_plans = ignore_plan,
	.check_probes = ignore_process,
	.bind_task = ignore_binding,
	.unbind_task = ignore_binding,
	.note_exit = ignore_exit,
	.note_exec = note_exec,
	.release_process = release_process,
	.take_trap = traps_take,
	.has_pending_trap = traps_are_pending,
	.prepare_resume = prepare_resume,
	.prepare_detach = prepare_detach,
	.rewind_trap = traps_rewind,
	.release_task = release_task,
	.note_root = ledger_publish,
	.fetch_context = fetch_context,
	.find_context = counting_find_context,
	.get_frame = counting_get_frame,
	.set_frame = counting_set_frame,
	.copy_frames = counting_copy_frames,
	.free_frames = counting_free_frames,
	.lose_function = counting_lose_function,
	.read_counts = counting_read,
	.sample_task = sampler_enable,
	.collect_samples = sampler_collect,
};

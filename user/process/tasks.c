#include "process/tasks.h"

#include "cases/owners.h"
#include "inject/thread_areas.h"
#include "linux/procfs.h"
#include "shared/runtime.h"
#include "tracee/space.h"

#include <string.h>
#include <sys/param.h>
#include <unistd.h>

struct process *process_new(int pid, struct space *space, uint32_t label)
{
	struct process *process = xcalloc(1, sizeof(*process));
	*process = (struct process){ .pid = pid, .space = space, .label = label };
	return process;
}

void process_renew_space(struct tracer *tracer, struct process *process)
{
	space_release(tracer, process->space);
	process->space = space_new(tracer, process->pid);
}

void process_free(struct tracer *tracer, struct process *process)
{
	tracer->backend->ops->release_process(process);
	space_release(tracer, process->space);
	free(process);
}

uint32_t label_of_process(struct tracer *tracer, int pid)
{
	AUTO(free) char *own = procfs_variable(pid, "COVTRACE_LABEL");
	const char *inherited = getenv("COVTRACE_LABEL");
	/* The option outranks a variable that covtrace itself was given. */
	bool is_own = own && *own &&
		      !(tracer->job.options->label && inherited && !strcmp(own, inherited));
	const char *label = is_own ? own : tracer->job.options->label;
	if (!label)
		return NO_INDEX;
	FOR_EACH(known, tracer->observed.labels)
		if (!strcmp(*known, label))
			return known - tracer->observed.labels;
	arrput(tracer->observed.labels, xstrdup(label));
	return arrlenu(tracer->observed.labels) - 1;
}

struct task *task_find(struct tracer *tracer, int tid)
{
	return hmget(tracer->tasks.by_id, tid);
}

int *task_ids(const struct task_table *tasks)
{
	int *tids = NULL;
	for (size_t i = 0; i < hmlenu(tasks->by_id); i++)
		arrput(tids, tasks->by_id[i].key);
	return tids;
}

struct task *task_add(struct tracer *tracer, int tid, struct process *process)
{
	struct task *task = xcalloc(1, sizeof(*task));
	*task = (struct task){ .tid = tid, .process = process, .thread = NO_INDEX };
	process->tasks++;
	hmput(tracer->tasks.by_id, tid, task);
	task_log(task, "is added");
	return task;
}

void task_take_thread_state(struct tracer *tracer, struct task *task)
{
	if (arrlenu(tracer->tasks.free_threads))
		task->thread = arrpop(tracer->tasks.free_threads);
	else if (tracer->tasks.thread_count < MAX_THREADS)
		task->thread = tracer->tasks.thread_count++;
	else
		return;
	owners_take_tree(tracer, task);
	*thread_state_of(tracer, task) = (struct thread_state){
		.flow.open_call = CALL_WORD(task->tree.root, 0),
		.stack_top = task->stack.end,
		.stack_size = task->stack.end - task->stack.start,
		.root = task->tree.root,
		.space = task->process->space->id,
		.is_supervised = true,
		.is_summoned = tracer->job.tunes_eagerly,
	};
	tracer->backend->ops->bind_task(tracer->backend, task);
}

void task_return_thread_state(struct tracer *tracer, struct task *task)
{
	const struct thread_state *state = thread_state_of(tracer, task);
	if (task->borrower)
		task->borrower->lender = task->lender;
	if (task->lender)
		task->lender->borrower = task->borrower;
	if (state && !task->lender && !task->borrower) {
		task->process->space->has_frames |= state->has_frames;
		arrput(tracer->tasks.free_threads, task->thread);
		owners_give_back_trees(tracer, task);
		if (state->shares_stack)
			tracer_warn(tracer, "coroutines took turns on one stack, so their contexts "
					    "may be mixed up; sums are exact");
	}
	if (!task->lender && !task->borrower)
		area_release(task);
	if (state)
		tracer->backend->ops->unbind_task(tracer->backend, task);
	task->thread = NO_INDEX;
	task->area = (struct area){ 0 };
	task->lender = task->borrower = NULL;
}

static void task_free(struct tracer *tracer, struct task *task)
{
	task_return_thread_state(tracer, task);
	if (tracer->backend->ops->release_task)
		tracer->backend->ops->release_task(task);
	if (!--task->process->tasks)
		process_free(tracer, task->process);
	arrfree(task->signal_frames);
	arrfree(task->streaks);
	free(task);
}

/* A task may be held until this one has gone. */
static void task_unlist(struct tracer *tracer, const struct task *task)
{
	(void)hmdel(tracer->tasks.by_id, task->tid);
	tracer->tasks.has_queued |= task->process->is_detaching;
}

void task_remove(struct tracer *tracer, struct task *task)
{
	task_log(task, "is removed");
	task_unlist(tracer, task);
	task_free(tracer, task);
}

void task_keep_detached(struct tracer *tracer, struct task *task)
{
	task_set_state(task, TASK_DETACHED);
	task_unlist(tracer, task);
	tasks_reap_detached(tracer, false);
	if (task->lender)
		task_free(tracer, task);
	else
		arrput(tracer->tasks.detached, task);
}

void tasks_reap_detached(struct tracer *tracer, bool all)
{
	for (size_t i = arrlenu(tracer->tasks.detached); i-- > 0;) {
		struct task *task = tracer->tasks.detached[i];
		if (all || procfs_status(task->tid).is_dead) {
			arrdelswap(tracer->tasks.detached, i);
			task_free(tracer, task);
		}
	}
}

void process_detach(struct tracer *tracer, struct process *process, const char *reason)
{
	AUTO(free) char *path = reason ? procfs_program_path(process->pid) : NULL;
	if (reason && !process->is_detaching)
		tracer_warn(tracer, "%s was not followed: %s", path ? path : "a process", reason);
	process->is_detaching = tracer->tasks.has_detached = true;
	for (size_t i = 0; i < hmlenu(tracer->tasks.by_id); i++) {
		const struct task *task = tracer->tasks.by_id[i].value;
		if (task->process == process && thread_state_of(tracer, task) && !task->lender)
			thread_state_of(tracer, task)->is_supervised = false;
	}
}

void tasks_free(struct tracer *tracer)
{
	while (hmlenu(tracer->tasks.by_id))
		task_remove(tracer, tracer->tasks.by_id[0].value);
	tasks_reap_detached(tracer, true);
	hmfree(tracer->tasks.by_id);
	procfs_dispositions_close(&tracer->tasks.dispositions);
	arrfree(tracer->tasks.detached);
	arrfree(tracer->tasks.queued);
	arrfree(tracer->tasks.free_threads);
	arrfree(tracer->tasks.free_trees);
	command_lists_release(&tracer->tasks.command_lists);
	owner_search_release(&tracer->tasks.owner_search);
}

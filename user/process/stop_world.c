/*
 * Waiting for one task at a time could wait for ever: a thread in exec cannot stop until the others
 * have been seen to end. So every status is taken as it comes. Those of tasks that end, call exec
 * or get a signal are handled at once, and the rest are kept.
 */
#include "process/stop_world.h"

#include "backend/bpf/lost_uprobes.h"
#include "once/unpatch.h"
#include "process/clone.h"
#include "process/events.h"
#include "process/sampling.h"
#include "process/tasks.h"
#include "tracee/ptrace.h"

#include <sys/ptrace.h>
#include <sys/wait.h>

/* False if all have stopped. NULL chooses every task. */
static bool interrupt_running(struct tracer *tracer, bool (*is_chosen)(const struct task *))
{
	bool is_any_awaited = false;
	for (size_t i = 0; i < hmlenu(tracer->tasks); i++) {
		struct task *task = tracer->tasks[i].value;
		if (task->has_status || !task_can_stop(task) || (is_chosen && !is_chosen(task)))
			continue;
		if (!task->is_awaited) {
			task_interrupt(task);
			task->is_awaited = task->was_interrupted;
		}
		is_any_awaited |= task->is_awaited;
	}
	return is_any_awaited;
}

/* A task at a signal is interrupted before it goes on, so that it cannot take another. */
static void stop_tasks(struct tracer *tracer, bool (*is_chosen)(const struct task *))
{
	int tid, status;
	while (interrupt_running(tracer, is_chosen) &&
	       (tid = wait_for_status(-1, 0, &status)) > 0) {
		struct task *task = task_find(tracer, tid);
		if (task && is_signal_stop(status))
			task_interrupt(task);
		if (task && WIFSTOPPED(status) && !is_signal_stop(status) &&
		    stop_event(status) != PTRACE_EVENT_EXIT &&
		    stop_event(status) != PTRACE_EVENT_EXEC)
			task_queue_status(tracer, task, status);
		else
			events_handle_status(tracer, tid, status);
	}
}

/* A task that is half-way into a signal has a position only once it is in the handler. */
static bool is_in_transit(const struct task *task)
{
	if (!task->has_status || !WIFSTOPPED(task->status))
		return false;
	return task->entering_signal || is_signal_stop(task->status);
}

/* Each is interrupted before it goes on, so that it stops before it can take another signal. */
static bool advance_those_in_transit(struct tracer *tracer)
{
	bool has_found = false;
	for (size_t i = 0; i < hmlenu(tracer->tasks); i++) {
		if (is_in_transit(tracer->tasks[i].value)) {
			task_interrupt(tracer->tasks[i].value);
			has_found = true;
		}
	}
	events_handle_queued(tracer, is_in_transit);
	return has_found;
}

void world_stop(struct tracer *tracer)
{
	do
		stop_tasks(tracer, NULL);
	while (advance_those_in_transit(tracer));
	for (size_t i = 0; i < hmlenu(tracer->breaks); i++)
		hmputs(tracer->lasting_breaks, tracer->breaks[i]);
	for (size_t i = 0; i < hmlenu(tracer->tasks); i++) {
		const struct task *task = tracer->tasks[i].value;
		if (task->has_status && WIFSTOPPED(task->status))
			events_break_at_task(tracer, task, BY_SIGNAL);
		if (task->tid == task->process->pid)
			lost_uprobes_check(tracer, task->process);
	}
	sampling_collect(tracer);
}

void world_resume(struct tracer *tracer)
{
	hmfree(tracer->breaks);
	tracer->breaks = TAKE(tracer->lasting_breaks);
}

static bool needs_new_patches(const struct task *task)
{
	return space_has_old_patches(task->process->space);
}

void world_stop_to_unpatch(struct tracer *tracer)
{
	if (!find_new_marks(tracer))
		return;
	stop_tasks(tracer, needs_new_patches);
	unpatch_blocks(tracer);
}

void world_detach(struct tracer *tracer)
{
	for (size_t i = 0; i < hmlenu(tracer->tasks); i++)
		if (!tracer->tasks[i].value->process->is_detaching)
			process_detach(tracer, tracer->tasks[i].value->process, NULL);
	do {
		tracer->has_unhandled_status = false;
		events_handle_queued(tracer, NULL);
		stop_tasks(tracer, NULL);
	} while (tracer->has_unhandled_status);
	clone_detach_orphans(tracer, true);
}

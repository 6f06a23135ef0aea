/*
 * Waiting for one task at a time could wait for ever: a thread in exec cannot stop until the others
 * have been seen to end. So every status is taken as it comes. Those of tasks that end, fork, call
 * exec or get a signal are handled at once, and the rest are queued.
 */
#include "process/stop_world.h"

#include "inject/witnesses.h"
#include "process/clone.h"
#include "process/events.h"
#include "process/sampling.h"
#include "process/tasks.h"
#include "process/unwatched.h"
#include "tracee/ptrace.h"

#include <sys/ptrace.h>
#include <sys/wait.h>

/* False if all have stopped. NULL chooses every task. */
static bool interrupt_running(struct tracer *tracer, bool (*is_chosen)(const struct task *))
{
	bool is_any_stopping = false;
	for (size_t i = 0; i < hmlenu(tracer->tasks.by_id); i++) {
		struct task *task = tracer->tasks.by_id[i].value;
		if (task_has_status(task) || !task_can_stop(task) ||
		    (is_chosen && !is_chosen(task)))
			continue;
		if (task->state == TASK_RUNNING) {
			task_interrupt(task);
			if (task->was_interrupted)
				task_set_state(task, TASK_STOPPING);
		}
		is_any_stopping |= task->state == TASK_STOPPING;
	}
	return is_any_stopping;
}

/*
 * A signal has to be passed on. And a forked child has its parent's memory as it is now, so it must
 * be known before anything changes that.
 */
static bool must_go_on(int status)
{
	return is_signal_stop(status) ||
	       (WIFSTOPPED(status) && (stop_event(status) == PTRACE_EVENT_FORK ||
				       stop_event(status) == PTRACE_EVENT_CLONE));
}

/* A task that goes on is interrupted first, so that it stops before it can do the same again. */
static void queue_or_handle(struct tracer *tracer, int tid, int status)
{
	struct task *task = task_find(tracer, tid);
	if (task)
		unwatched_catch_up(tracer, task);
	if (task && must_go_on(status))
		task_interrupt(task);
	if (task && WIFSTOPPED(status) && !must_go_on(status) &&
	    stop_event(status) != PTRACE_EVENT_EXIT && stop_event(status) != PTRACE_EVENT_EXEC)
		task_queue_status(tracer, task, status);
	else
		events_handle_status(tracer, tid, status);
}

/* A wait for any task goes through all of them, so one for each would take quadratic time. */
static void collect_stopped(struct tracer *tracer)
{
	AUTO(arrfree) int *tids = task_ids(&tracer->tasks);
	FOR_EACH(tid, tids) {
		const struct task *task = task_find(tracer, *tid);
		int status;
		if (task && task->state == TASK_STOPPING &&
		    wait_for_status(*tid, WNOHANG, &status) > 0)
			queue_or_handle(tracer, *tid, status);
	}
}

void world_stop_tasks(struct tracer *tracer, bool (*is_chosen)(const struct task *))
{
	int tid, status;
	while (interrupt_running(tracer, is_chosen) &&
	       (tid = wait_for_status(-1, 0, &status)) > 0) {
		queue_or_handle(tracer, tid, status);
		collect_stopped(tracer);
	}
}

/* A task that is half-way into a signal has a position only once it is in the handler. */
static bool is_in_transit(const struct task *task)
{
	if (!task_has_status(task) || !WIFSTOPPED(task->status))
		return false;
	return task->entering.signal || is_signal_stop(task->status);
}

/* Each is interrupted before it goes on, so that it stops before it can take another signal. */
static bool advance_those_in_transit(struct tracer *tracer)
{
	bool has_found = false;
	for (size_t i = 0; i < hmlenu(tracer->tasks.by_id); i++) {
		if (is_in_transit(tracer->tasks.by_id[i].value)) {
			task_interrupt(tracer->tasks.by_id[i].value);
			has_found = true;
		}
	}
	events_handle_queued(tracer, is_in_transit);
	return has_found;
}

void world_stop(struct tracer *tracer)
{
	do
		world_stop_tasks(tracer, NULL);
	while (advance_those_in_transit(tracer));
	for (size_t i = 0; i < hmlenu(tracer->observed.breaks); i++)
		hmputs(tracer->observed.lasting_breaks, tracer->observed.breaks[i]);
	for (size_t i = 0; i < hmlenu(tracer->tasks.by_id); i++) {
		struct task *task = tracer->tasks.by_id[i].value;
		if (task_has_status(task) && WIFSTOPPED(task->status))
			events_break_at_task(tracer, task, BY_SIGNAL);
		if (task->tid != task->process->pid)
			continue;
		tracer->backend->ops->check_probes(tracer, task->process);
		if (!task->is_ending)
			witnesses_check(tracer, task);
	}
	sampling_collect(tracer);
}

void world_resume(struct tracer *tracer)
{
	hmfree(tracer->observed.breaks);
	tracer->observed.breaks = TAKE(tracer->observed.lasting_breaks);
}

void world_detach(struct tracer *tracer)
{
	for (size_t i = 0; i < hmlenu(tracer->tasks.by_id); i++)
		if (!tracer->tasks.by_id[i].value->process->is_detaching)
			process_detach(tracer, tracer->tasks.by_id[i].value->process, NULL);
	do {
		tracer->tasks.has_queued = false;
		events_handle_queued(tracer, NULL);
		world_stop_tasks(tracer, NULL);
	} while (tracer->tasks.has_queued);
	clone_detach_orphans(tracer, true);
}

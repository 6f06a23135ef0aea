/*
 * Where perf events are forbidden, each thread gets a POSIX timer on its own processor time, which
 * sends it the samples' signal. Since Linux 5.9 the kernel looks at such a timer only as the thread
 * returns to its own code, so that no system call is cut short. It does so once in a tick, and the
 * signal tells how many periods have passed.
 *
 * Only the process itself can make or delete its timers, by injected calls. They go with exec, and
 * a forked child has none.
 */
#include "backend/ptrace/internal.h"

#include "linux/procfs.h"

#include <sys/syscall.h>
#include <time.h>

enum {
	NANOSECONDS = 1000000000
};

/* What pthread_getcpuclockid gives, for a thread's id in its own PID namespace. */
static clockid_t thread_clock(int id)
{
	const unsigned int of_thread = 4, scheduled_time = 2;
	return (clockid_t)(~(unsigned int)id << 3 | of_thread | scheduled_time);
}

/* The timer's id, or -1. Its signal carries the index of the event. */
static int create_timer(struct injection *injection, int own_id, int event)
{
	struct request {
		struct sigevent signal;
		int timer;
	} request = { .signal = { .sigev_notify = SIGEV_THREAD_ID,
				  .sigev_signo = SAMPLE_SIGNAL,
				  .sigev_value.sival_int = event,
				  ._sigev_un._tid = own_id } };
	uint64_t given = injection_put(injection, &request, sizeof(request));
	if (!given ||
	    INJECT(injection, SYS_timer_create, thread_clock(own_id), given,
		   given + offsetof(struct request, timer)) ||
	    !space_read(injection->task->process->space, given, &request, sizeof(request)))
		return -1;
	return request.timer;
}

static bool arm_timer(struct injection *injection, int timer, uint64_t period)
{
	struct timespec time = { (time_t)(period / NANOSECONDS), (long)(period % NANOSECONDS) };
	struct itimerspec setting = { time, time };
	uint64_t given = injection_put(injection, &setting, sizeof(setting));
	return given && !INJECT(injection, SYS_timer_settime, timer, 0, given);
}

/* A thread that has died meanwhile loses nothing. */
static bool add_timers(struct injection *injection, const struct task *task)
{
	const struct perf_event *events = injection->tracer->observed.events;
	int own_id = procfs_status(task->tid).own_id;
	FOR_EACH(event, events) {
		int id = create_timer(injection, own_id, (int)(event - events));
		if (id >= 0)
			arrput(ptrace_process_of(task->process)->timers,
			       ((struct thread_timer){ id, task->tid }));
		if (id < 0 || !arm_timer(injection, id, event->period))
			return task_has_status(injection->task) || !procfs_status(task->tid).own_id;
	}
	return true;
}

static void delete_timers(struct injection *injection, bool of_live_threads)
{
	struct ptrace_process *own = ptrace_process_of(injection->task->process);
	for (size_t i = arrlenu(own->timers); i-- > 0;) {
		if (!of_live_threads &&
		    hmgeti(injection->tracer->tasks.by_id, own->timers[i].tid) >= 0)
			continue;
		INJECT(injection, SYS_timer_delete, own->timers[i].id);
		arrdelswap(own->timers, i);
	}
}

/*
 * A timer outlives a covtrace that is killed. The C library's own handler passes over its signal.
 */
static bool make_signal_harmless(struct injection *injection, const struct task_status *status)
{
	return (status->caught | status->ignored) & SIGNAL_BIT(SAMPLE_SIGNAL) ||
	       injection_set_action(injection, SAMPLE_SIGNAL, IGNORING);
}

/* Others than the stopped task lack timers if the first traced code came by dlopen. */
static bool start_all(struct injection *injection, const struct task_status *status)
{
	const struct task_entry *tasks = injection->tracer->tasks.by_id;
	delete_timers(injection, false);
	if (!make_signal_harmless(injection, status))
		return task_has_status(injection->task);
	bool has_all = add_timers(injection, injection->task);
	for (size_t i = 0; i < hmlenu(tasks); i++) {
		struct task *task = tasks[i].value;
		if (task->process != injection->task->process || task->is_ending ||
		    ptrace_task_of(task)->is_sampled)
			continue;
		ptrace_task_of(task)->is_sampled = true;
		has_all &= add_timers(injection, task);
	}
	return has_all;
}

/* NULL if the task has timers, or has died. */
static const char *try_start(struct tracer *tracer, struct task *task)
{
	struct task_status status = procfs_status(task->tid);
	struct injection injection;
	if (status.seccomp_filters > tracer->job.own_filters)
		return "they have a seccomp filter";
	/* It may have its parent trace it, at a stop where no timer can be deleted. */
	if (task->process->may_ptrace)
		return "they may use ptrace";
	if (!slot_injection_begin(&injection, tracer, task))
		return status.is_dead ? NULL : "their process cannot be changed";
	bool has_all = start_all(&injection, &status);
	slot_injection_end(&injection);
	return has_all ? NULL : "their timers cannot be made";
}

void timers_start(struct tracer *tracer, struct task *task, int signal)
{
	if (task->lender || !slot_is_usable(task, signal))
		return;
	ptrace_task_of(task)->is_sampled = true;
	const char *obstacle = try_start(tracer, task);
	if (obstacle)
		tracer_warn(tracer,
			    "some threads have no costs, as perf events are forbidden and %s",
			    obstacle);
}

void timers_stop(struct tracer *tracer, struct task *task, int signal)
{
	struct injection injection;
	if (!arrlenu(ptrace_process_of(task->process)->timers) || !slot_is_usable(task, signal) ||
	    task_forbids_injection(tracer, task) || !slot_injection_begin(&injection, tracer, task))
		return;
	delete_timers(&injection, true);
	slot_injection_end(&injection);
}

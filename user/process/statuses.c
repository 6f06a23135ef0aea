/*
 * A wait for any task is a scan: the kernel goes through all of them, youngest first. Among a few
 * that is the quickest way. In a crowd, the loader instead asks the task that SIGCHLD names, and
 * those that it has just served. As signals merge, that may miss one. So a scan follows once it is
 * cheap beside the statuses that were found or the time that was spent waiting.
 *
 * A sweep asks every task in turn. It finds many missed ones sooner than scans would, and sees to
 * it that a few busy young tasks cannot keep the rest waiting.
 */
#include "process/statuses.h"

#include "base/clock.h"
#include "process/tasks.h"
#include "tracee/ptrace.h"

#include <math.h>
#include <sys/wait.h>

enum {
	CROWD = 64,
	TASKS_SCANNED_PER_STATUS = 16,
	SCANS_PER_SWEEP = 8, /* Which cost about the same. */
	LEAST_BETWEEN_SWEEPS = 32,
};

static const double SECONDS_OF_WAITING_PER_TASK = 100e-9;

static void begin_sweep(struct status_search *search, const struct task_table *tasks)
{
	arrfree(search->suspects);
	search->suspects = task_ids(tasks);
	search->since_sweep = search->scans_in_a_row = 0;
	search->must_listen = true;
}

static int ask_suspects(struct status_search *search, int *status)
{
	while (arrlenu(search->suspects)) {
		int tid = wait_for_status(arrpop(search->suspects), WNOHANG, status);
		if (tid > 0)
			return tid;
	}
	return 0;
}

static int scan(struct status_search *search, int *status)
{
	int tid = wait_for_status(-1, WNOHANG, status);
	search->since_scan = 0;
	search->scans_in_a_row = tid > 0 ? search->scans_in_a_row + 1 : 0;
	search->is_settled = !tid;
	return tid;
}

static void follow_signal(struct status_search *search, siginfo_t *signal)
{
	for (size_t i = 0; i < RECENT_TASKS; i++)
		if (search->recent[i] && search->recent[i] != signal->si_pid)
			arrput(search->suspects, search->recent[i]);
	if (signal->si_pid > 0)
		arrput(search->suspects, signal->si_pid);
	search->is_settled = false;
	signal->si_signo = 0;
}

static int search_crowd(struct status_search *search, size_t count, double deadline, int *status,
			siginfo_t *signal)
{
	if (!search->must_listen &&
	    (search->scans_in_a_row || search->since_scan * TASKS_SCANNED_PER_STATUS > count))
		return scan(search, status);
	search->must_listen = false;
	if (!search->is_settled)
		deadline =
			fmin(deadline, clock_now() + (double)count * SECONDS_OF_WAITING_PER_TASK);
	wakeups_wait_for_signal(&search->wakeups, deadline, signal);
	if (signal->si_signo == SIGCHLD)
		follow_signal(search, signal);
	else if (!signal->si_signo && !search->is_settled)
		return scan(search, status);
	return 0;
}

static int search_few(struct status_search *search, double deadline, int *status, siginfo_t *signal)
{
	search->is_settled = false;
	if (!wakeups_wait_for_child(&search->wakeups, deadline, signal))
		return -1;
	if (signal->si_signo != SIGCHLD)
		return 0;
	signal->si_signo = 0;
	return take_status(signal, status) ? signal->si_pid : 0;
}

static void note_found(struct status_search *search, int tid)
{
	search->since_scan++;
	search->since_sweep++;
	for (size_t i = 0; i < RECENT_TASKS; i++)
		if (search->recent[i] == tid)
			return;
	search->recent[search->found++ % RECENT_TASKS] = tid;
}

int statuses_wait(struct status_search *search, const struct task_table *tasks, double deadline,
		  int *status, siginfo_t *signal)
{
	size_t count = hmlenu(tasks->by_id);
	signal->si_signo = 0;
	if (search->scans_in_a_row >= SCANS_PER_SWEEP ||
	    search->since_sweep > LEAST_BETWEEN_SWEEPS + 2 * count)
		begin_sweep(search, tasks);
	int tid = ask_suspects(search, status);
	if (!tid && count < CROWD && search->wakeups.has_timer)
		tid = search_few(search, deadline, status, signal);
	else if (!tid)
		tid = search_crowd(search, count, deadline, status, signal);
	if (tid > 0)
		note_found(search, tid);
	return tid;
}

/* Finds the next task that has stopped or ended, at a cost that does not grow with their number. */
#pragma once

#include "linux/wakeups.h"
#include "tracee/tracer.h"

enum {
	RECENT_TASKS = 4
};

/* All zeros at first. */
struct status_search {
	struct wakeups wakeups;
	int *suspects; /* Tasks to be asked one by one. */
	int recent[RECENT_TASKS];
	uint64_t found;
	uint64_t since_scan; /* These two count statuses. */
	uint64_t since_sweep;
	uint32_t scans_in_a_row;
	bool must_listen; /* Or scans and sweeps in turn could keep the loader from its signals. */
	bool is_settled;  /* Each status that waits has a SIGCHLD pending for it, or for another. */
};

/*
 * The id of a task, whose status is as from wait_for_status; -1 if no task and no child is left; or
 * 0 after a signal, which `signal` then has, or at the deadline or some time before it.
 */
int statuses_wait(struct status_search *search, const struct task_table *tasks, double deadline,
		  int *status, siginfo_t *signal);

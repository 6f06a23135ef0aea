/*
 * Waits for a child, a signal or a deadline at once.
 *
 * Waiting for SIGCHLD would be simpler. But only a wait for the child itself tells the scheduler
 * that the two take turns, and so keeps them on one processor, where a stop costs far less.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <time.h>

struct wakeups {
	sigset_t signals; /* With the timer's, and without SIGCHLD. */
	sigset_t ignored; /* Those of them that were, before their handler was set. */
	timer_t timer;
	double deadline; /* That the timer is set for; or 0. */
	bool has_timer;
};

/* Every thread must have blocked the signals and SIGCHLD. There can be only one at a time. */
void wakeups_open(struct wakeups *wakeups, const sigset_t *signals);
void wakeups_close(struct wakeups *wakeups);

/*
 * In both, info->si_signo is 0 at the deadline, which is by clock_now. The first needs the timer.
 * Its SIGCHLD stands for a status, which it leaves in place, and it fails if there is no child.
 */
bool wakeups_wait_for_child(struct wakeups *wakeups, double deadline, siginfo_t *info);
void wakeups_wait_for_signal(struct wakeups *wakeups, double deadline, siginfo_t *info);

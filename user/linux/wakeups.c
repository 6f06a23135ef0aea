/*
 * The signals are unblocked only around the wait. Their handler jumps out, so one that comes just
 * before the wait is not slept through; and since the wait takes nothing, no status is lost.
 */
#include "linux/wakeups.h"

#include "base/clock.h"

#include <errno.h>
#include <math.h>
#include <setjmp.h>
#include <sys/wait.h>
#include <unistd.h>

#define TIMER_SIGNAL SIGRTMIN

static const double LONGEST_WAIT = 3600;

static sigjmp_buf way_out;
static siginfo_t caught;

static void on_signal(int signal, siginfo_t *info, void *context)
{
	(void)signal;
	(void)context;
	caught = *info;
	siglongjmp(way_out, 1);
}

void wakeups_open(struct wakeups *wakeups, const sigset_t *signals)
{
	*wakeups = (struct wakeups){ .signals = *signals };
	sigaddset(&wakeups->signals, TIMER_SIGNAL);
	sigdelset(&wakeups->signals, SIGCHLD);
	sigprocmask(SIG_BLOCK, &wakeups->signals, NULL);
	struct sigaction action = { .sa_sigaction = on_signal,
				    .sa_mask = wakeups->signals,
				    .sa_flags = SA_SIGINFO };
	for (int signal = 1; signal < NSIG; signal++) {
		struct sigaction old;
		if (sigismember(&wakeups->signals, signal) == 1 &&
		    !sigaction(signal, &action, &old) && old.sa_handler == SIG_IGN)
			sigaddset(&wakeups->ignored, signal);
	}
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = TIMER_SIGNAL };
	event._sigev_un._tid = gettid();
	wakeups->has_timer = !timer_create(CLOCK_MONOTONIC, &event, &wakeups->timer);
}

void wakeups_close(struct wakeups *wakeups)
{
	if (wakeups->has_timer)
		timer_delete(wakeups->timer);
	for (int number = 1; number < NSIG; number++)
		if (sigismember(&wakeups->signals, number) == 1)
			signal(number, sigismember(&wakeups->ignored, number) ? SIG_IGN : SIG_DFL);
}

/* Never 0, which would stop a timer. */
static struct timespec time_until(double deadline)
{
	double seconds = fmin(fmax(deadline - clock_now(), 1e-8), LONGEST_WAIT);
	return (struct timespec){ (time_t)seconds, (long)(fmod(seconds, 1) * 1e9) };
}

static void hide_timer(struct wakeups *wakeups, siginfo_t *info)
{
	if (info->si_signo != TIMER_SIGNAL)
		return;
	info->si_signo = 0;
	wakeups->deadline = 0;
}

bool wakeups_wait_for_child(struct wakeups *wakeups, double deadline, siginfo_t *info)
{
	if (deadline != wakeups->deadline)
		timer_settime(wakeups->timer, 0,
			      &(struct itimerspec){ .it_value = time_until(deadline) }, NULL);
	wakeups->deadline = deadline;
	if (sigsetjmp(way_out, 0)) {
		*info = caught;
		hide_timer(wakeups, info);
		return true;
	}
	info->si_signo = 0;
	sigprocmask(SIG_UNBLOCK, &wakeups->signals, NULL);
	bool has_child = !waitid(P_ALL, 0, info, WEXITED | WNOWAIT) || errno == EINTR;
	sigprocmask(SIG_BLOCK, &wakeups->signals, NULL);
	return has_child;
}

void wakeups_wait_for_signal(struct wakeups *wakeups, double deadline, siginfo_t *info)
{
	sigset_t signals = wakeups->signals;
	struct timespec timeout = time_until(deadline);
	sigaddset(&signals, SIGCHLD);
	if (sigtimedwait(&signals, info, &timeout) < 0)
		info->si_signo = 0;
	hide_timer(wakeups, info);
}

#include "trace/watch.h"

#include "trace/drain.h"
#include "trace/events.h"
#include "trace/sampling.h"

#include <math.h>
#include <signal.h>
#include <time.h>

static const double SECONDS_BETWEEN_COLLECTIONS = 0.02;

static sigset_t taken_signals(void)
{
	static const int signals[] = { SIGCHLD, SIGUSR1, SIGUSR2, SIGINT,  SIGTERM,
				       SIGHUP,	SIGQUIT, SIGTSTP, SIGTTIN, SIGTTOU };
	sigset_t set;
	sigemptyset(&set);
	for (size_t i = 0; i < COUNT_OF(signals); i++)
		sigaddset(&set, signals[i]);
	return set;
}

void watch_signals(void)
{
	sigset_t set = taken_signals();
	sigprocmask(SIG_BLOCK, &set, NULL);
	signal(SIGCHLD, SIG_DFL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
}

static double now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* Returns 0 at the deadline. */
static int wait_for_signal(double deadline, siginfo_t *info)
{
	sigset_t set = taken_signals();
	double seconds = fmin(fmax(deadline - now(), 0), 3600);
	struct timespec timeout = { (time_t)seconds, (long)(fmod(seconds, 1) * 1e9) };
	int signal = sigtimedwait(&set, info, &timeout);
	return signal < 0 ? 0 : signal;
}

static void take_snapshot(struct tracer *tracer)
{
	AUTO(profile_free) struct profile *profile = NULL;
	events_freeze(tracer);
	AUTO(error_free) struct error *error = drain(tracer, &profile);
	events_thaw(tracer);
	events_handle(tracer);
	if (error)
		tracer_warn(tracer, "a snapshot failed: %s", error->message);
	else if (profile->objects)
		tracer->options->save(profile, tracer->options->save_argument);
}

/* What the terminal sends has reached the program already. */
static void pass_on(struct tracer *tracer, const siginfo_t *info)
{
	int signal = info->si_signo;
	if (signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU)
		tracer->was_told_to_stop = true;
	else if (signal != SIGUSR2)
		tracer->was_told_to_end = true;
	if (info->si_code != SI_KERNEL && tracer->options->argv && !tracer->first_has_ended)
		kill(tracer->first_pid, signal);
}

static bool is_over(const struct tracer *tracer)
{
	const struct trace_options *options = tracer->options;
	if (options->pid && tracer->was_told_to_end)
		return true;
	/* A shell that called exec may have left covtrace children that are none of its business.
	 */
	if (tracer->has_foreign_children && tracer->first_has_ended && !hmlenu(tracer->tasks))
		return true;
	return tracer->first_has_ended && (tracer->was_told_to_end || !options->wait_for_all);
}

/* Often at first, when most is new; and never so often that it takes a noticeable share. */
static double retire_marks_in_time(struct tracer *tracer, double start)
{
	const double soonest = 0.005, latest = 0.2;
	double before = now();
	events_retire_marks(tracer);
	double after = now();
	return after + fmax(fmax(soonest, 4 * (after - before)), fmin(latest, (after - start) / 4));
}

void watch(struct tracer *tracer)
{
	const struct trace_options *options = tracer->options;
	double start = now();
	double end = options->duration ? start + options->duration : INFINITY;
	double snapshot = options->interval ? start + options->interval : INFINITY;
	double retirement = tracer->counting == COUNT_ONCE && tracer->arena ? start : INFINITY;
	while (events_handle(tracer) && !is_over(tracer) && now() < end) {
		siginfo_t info;
		double collection =
			tracer->samples ? now() + SECONDS_BETWEEN_COLLECTIONS : INFINITY;
		int signal = wait_for_signal(
			fmin(fmin(end, snapshot), fmin(retirement, collection)), &info);
		sampling_collect(tracer);
		if (signal == SIGUSR1 || now() >= snapshot) {
			take_snapshot(tracer);
			snapshot = options->interval ? now() + options->interval : INFINITY;
		}
		if (now() >= retirement)
			retirement = retire_marks_in_time(tracer, start);
		if (signal && signal != SIGCHLD && signal != SIGUSR1)
			pass_on(tracer, &info);
	}
}

#include "record/event_loop.h"

#include "base/clock.h"
#include "drain/drain.h"
#include "process/events.h"
#include "process/sampling.h"
#include "process/stop_world.h"
#include "process/tasks.h"

#include <math.h>
#include <signal.h>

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

void event_loop_block_signals(void)
{
	sigset_t set = taken_signals();
	sigprocmask(SIG_BLOCK, &set, NULL);
	signal(SIGCHLD, SIG_DFL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
}

/* Returns 0 at the deadline. */
static int wait_for_signal(double deadline, siginfo_t *info)
{
	sigset_t set = taken_signals();
	double seconds = fmin(fmax(deadline - clock_now(), 0), 3600);
	struct timespec timeout = { (time_t)seconds, (long)(fmod(seconds, 1) * 1e9) };
	int signal = sigtimedwait(&set, info, &timeout);
	return signal < 0 ? 0 : signal;
}

static void take_snapshot(struct tracer *tracer)
{
	AUTO(profile_free) struct profile *profile = NULL;
	world_stop(tracer);
	AUTO(error_free) struct error *error = drain(tracer, &profile);
	world_resume(tracer);
	events_handle(tracer);
	if (error)
		tracer_warn(tracer, "a snapshot failed: %s", error->message);
	else if (profile->objects)
		tracer->options->save(profile, tracer->options->save_argument);
}

/* Not one that is ignored, as under nohup. A script's background job can still be told to detach.
 */
static bool ends_recording(const struct tracer *tracer, int signal)
{
	struct sigaction inherited;
	sigaction(signal, NULL, &inherited);
	return signal != SIGUSR2 &&
	       (inherited.sa_handler != SIG_IGN || (tracer->options->pid && signal != SIGHUP));
}

/* What the terminal sends has reached the program already, and what it sends itself is not for it.
 */
static void pass_on(struct tracer *tracer, const siginfo_t *info)
{
	int signal = info->si_signo;
	bool is_passed = info->si_code != SI_KERNEL && !task_find(tracer, info->si_pid) &&
			 tracer->options->argv && !tracer->first_has_ended;
	if (signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU) {
		tracer->was_told_to_stop = true;
		tracer->has_passed_on_stop = is_passed;
	} else if (ends_recording(tracer, signal)) {
		tracer->was_told_to_end = true;
	}
	if (is_passed)
		kill(tracer->first_pid, signal);
}

/* A shell that stops the job must see covtrace stop, too. */
static void stop_with_job(struct tracer *tracer)
{
	if (!tracer->was_told_to_stop || !(tracer->first_is_stopped || tracer->first_has_ended))
		return;
	tracer->was_told_to_stop = tracer->first_is_stopped = false;
	raise(SIGSTOP);
	if (tracer->has_passed_on_stop && !tracer->first_has_ended)
		kill(tracer->first_pid, SIGCONT);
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
	double before = clock_now();
	world_stop_to_unpatch(tracer);
	double after = clock_now();
	return after + fmax(fmax(soonest, 4 * (after - before)), fmin(latest, (after - start) / 4));
}

void event_loop_run(struct tracer *tracer)
{
	const struct trace_options *options = tracer->options;
	double start = clock_now();
	double end = options->duration ? start + options->duration : INFINITY;
	double snapshot = options->interval ? start + options->interval : INFINITY;
	double retirement = tracer->counting == COUNT_ONCE && tracer->arena ? start : INFINITY;
	while (events_handle(tracer) && !is_over(tracer) && clock_now() < end) {
		stop_with_job(tracer);
		siginfo_t info;
		double collection =
			tracer->samples ? clock_now() + SECONDS_BETWEEN_COLLECTIONS : INFINITY;
		int signal = wait_for_signal(
			fmin(fmin(end, snapshot), fmin(retirement, collection)), &info);
		sampling_collect(tracer);
		if (signal == SIGUSR1 || clock_now() >= snapshot) {
			take_snapshot(tracer);
			snapshot = options->interval ? clock_now() + options->interval : INFINITY;
		}
		if (clock_now() >= retirement)
			retirement = retire_marks_in_time(tracer, start);
		if (signal && signal != SIGCHLD && signal != SIGUSR1)
			pass_on(tracer, &info);
	}
}

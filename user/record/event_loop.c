#include "record/event_loop.h"

#include "base/clock.h"
#include "drain/drain.h"
#include "process/events.h"
#include "process/sampling.h"
#include "process/stop_world.h"
#include "process/tasks.h"
#include "record/advice.h"

#include <math.h>
#include <signal.h>

static const double SECONDS_BETWEEN_COLLECTIONS = 0.02;

/* What signals have told covtrace itself to do. */
struct orders {
	bool to_end;
	bool to_stop;
	bool has_passed_on_stop;
};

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
	AUTO(error_free) struct error *error = drain(&tracer->observed, &profile, NULL);
	world_resume(tracer);
	events_handle(tracer);
	if (error)
		tracer_warn(tracer, "a snapshot failed: %s", error->message);
	else if (profile->objects)
		tracer->job.options->save(profile, tracer->job.options->save_argument);
}

/* An ignored signal, as under nohup, ends nothing. But a script's background job ignores SIGINT,
 * and with --pid it must still be possible to end that.
 */
static bool ends_recording(const struct tracer *tracer, int signal)
{
	struct sigaction inherited;
	sigaction(signal, NULL, &inherited);
	return signal != SIGUSR2 &&
	       (inherited.sa_handler != SIG_IGN || (tracer->job.options->pid && signal != SIGHUP));
}

/* Forwards a signal to the program, unless the terminal has sent it there too, or the program sent
 * it.
 */
static void pass_on(struct tracer *tracer, struct orders *orders, const siginfo_t *info)
{
	int signal = info->si_signo;
	bool is_passed = info->si_code != SI_KERNEL && !task_find(tracer, info->si_pid) &&
			 tracer->job.options->argv && !tracer->tasks.first.has_ended;
	if (signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU) {
		orders->to_stop = true;
		orders->has_passed_on_stop = is_passed;
	} else if (ends_recording(tracer, signal)) {
		orders->to_end = true;
	}
	if (is_passed)
		kill(tracer->tasks.first.pid, signal);
}

/* A shell that stops the job must see covtrace stop, too. */
static void stop_with_job(struct tracer *tracer, struct orders *orders)
{
	if (!orders->to_stop || !(tracer->tasks.first.is_stopped || tracer->tasks.first.has_ended))
		return;
	orders->to_stop = tracer->tasks.first.is_stopped = false;
	raise(SIGSTOP);
	if (orders->has_passed_on_stop && !tracer->tasks.first.has_ended)
		kill(tracer->tasks.first.pid, SIGCONT);
}

static bool is_over(const struct tracer *tracer, const struct orders *orders)
{
	const struct trace_options *options = tracer->job.options;
	if (options->pid && orders->to_end)
		return true;
	/* A shell that called exec may have left covtrace children that are none of its business.
	 */
	if (tracer->job.has_foreign_children && tracer->tasks.first.has_ended &&
	    !hmlenu(tracer->tasks.by_id))
		return true;
	return tracer->tasks.first.has_ended && (orders->to_end || !options->wait_for_all);
}

void event_loop_run(struct tracer *tracer)
{
	const struct trace_options *options = tracer->job.options;
	double start = clock_now();
	double end = options->duration ? start + options->duration : INFINITY;
	double snapshot = options->interval ? start + options->interval : INFINITY;
	double tick = tracer->job.strategy->tick ? start : INFINITY;
	double look = start + SECONDS_BETWEEN_LOOKS;
	struct trap_watch watch = { 0 };
	struct orders orders = { 0 };
	while (events_handle(tracer) && !is_over(tracer, &orders) && clock_now() < end) {
		stop_with_job(tracer, &orders);
		siginfo_t info;
		double collection = tracer->observed.events
					    ? clock_now() + SECONDS_BETWEEN_COLLECTIONS
					    : INFINITY;
		double deadline = fmin(fmin(end, snapshot), fmin(tick, fmin(look, collection)));
		int signal = wait_for_signal(deadline, &info);
		sampling_collect(tracer);
		if (signal == SIGUSR1 || clock_now() >= snapshot) {
			take_snapshot(tracer);
			snapshot = options->interval ? clock_now() + options->interval : INFINITY;
		}
		if (clock_now() >= tick)
			tick = tracer->job.strategy->tick(tracer, start);
		if (clock_now() >= look)
			look = advise_while_running(tracer, &watch);
		if (signal && signal != SIGCHLD && signal != SIGUSR1)
			pass_on(tracer, &orders, &info);
	}
}

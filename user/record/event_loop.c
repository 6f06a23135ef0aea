#include "record/event_loop.h"

#include "base/clock.h"
#include "drain/drain.h"
#include "process/events.h"
#include "process/sampling.h"
#include "process/statuses.h"
#include "process/stop_world.h"
#include "process/tasks.h"
#include "record/advice.h"

#include <math.h>
#include <signal.h>

static const double SECONDS_BETWEEN_COLLECTIONS = 0.02;
static const double SECONDS_BETWEEN_STORM_COLLECTIONS = 250e-6;
static const double SECONDS_BETWEEN_STORM_STOPS = 50e-6;

/* What signals have told covtrace itself to do. */
struct orders {
	const sigset_t *ignored; /* When it was started. */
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

static void take_snapshot(struct tracer *tracer)
{
	AUTO(profile_free) struct profile *profile = NULL;
	world_stop(tracer);
	AUTO(error_free) struct error *error = drain(&tracer->observed, &profile, NULL);
	world_resume(tracer);
	events_give_each_a_turn(tracer);
	if (error) {
		tracer_warn(tracer, "a snapshot failed: %s", error->message);
		return;
	}
	drain_finish(profile);
	if (profile->objects)
		tracer->job.options->save(profile, tracer->job.options->save_argument);
}

/* An ignored signal, as under nohup, ends nothing. But a script's background job ignores SIGINT,
 * and with --pid it must still be possible to end that.
 */
static bool ends_recording(const struct tracer *tracer, const struct orders *orders, int signal)
{
	return signal != SIGUSR2 && (!sigismember(orders->ignored, signal) ||
				     (tracer->job.options->pid && signal != SIGHUP));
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
	} else if (ends_recording(tracer, orders, signal)) {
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
	events_give_each_a_turn(tracer);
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

/* When each thing is next to be done, by clock_now. */
struct schedule {
	double start;
	double end;
	double snapshot;
	double tick;
	double look;
	double collection;
	double collected; /* When that was last done, and how many stops have come since. */
	uint32_t stops;
	struct trap_watch watch;
};

static struct schedule first_schedule(const struct tracer *tracer)
{
	const struct trace_options *options = tracer->job.options;
	double start = clock_now();
	return (struct schedule){
		.start = start,
		.end = options->duration ? start + options->duration : INFINITY,
		.snapshot = options->interval ? start + options->interval : INFINITY,
		.tick = tracer->job.strategy->tick ? start : INFINITY,
		.look = start + SECONDS_BETWEEN_LOOKS,
		.collection = tracer->observed.events ? start : INFINITY,
	};
}

static double next_deadline(const struct schedule *schedule)
{
	return fmin(fmin(schedule->end, schedule->snapshot),
		    fmin(schedule->tick, fmin(schedule->look, schedule->collection)));
}

/*
 * A sampling clock is stopped and started at each stop. If it is the processor's next timer, both
 * steps program the hardware, which in a virtual machine doubles the cost of the stop. So while
 * stops come thick and fast, the loader keeps a timer of its own in front of it.
 */
static void collect_samples(struct tracer *tracer, struct schedule *schedule, double now)
{
	bool is_storm = schedule->stops * SECONDS_BETWEEN_STORM_STOPS > now - schedule->collected;
	sampling_collect(tracer);
	schedule->stops = 0;
	schedule->collected = now;
	schedule->collection =
		now + (is_storm ? SECONDS_BETWEEN_STORM_COLLECTIONS : SECONDS_BETWEEN_COLLECTIONS);
}

/* False once the time is up. */
static bool do_what_is_due(struct tracer *tracer, struct schedule *schedule)
{
	double now = clock_now(), interval = tracer->job.options->interval;
	if (now >= schedule->collection)
		collect_samples(tracer, schedule, now);
	if (now >= schedule->snapshot) {
		take_snapshot(tracer);
		schedule->snapshot = interval ? clock_now() + interval : INFINITY;
	}
	if (now >= schedule->tick)
		schedule->tick = tracer->job.strategy->tick(tracer, schedule->start);
	if (now >= schedule->look)
		schedule->look = advise_while_running(tracer, &schedule->watch);
	return now < schedule->end;
}

static void run(struct tracer *tracer, struct status_search *search)
{
	struct schedule schedule = first_schedule(tracer);
	struct orders orders = { .ignored = &search->wakeups.ignored };
	do {
		events_catch_up(tracer);
		stop_with_job(tracer, &orders);
		if (is_over(tracer, &orders))
			return;
		siginfo_t info;
		int status;
		int tid = statuses_wait(search, &tracer->tasks, next_deadline(&schedule), &status,
					&info);
		if (tid < 0)
			return;
		schedule.stops += tid != 0;
		if (tid)
			events_handle_status(tracer, tid, status);
		else if (info.si_signo == SIGUSR1)
			schedule.snapshot = 0;
		else if (info.si_signo)
			pass_on(tracer, &orders, &info);
		events_catch_up(tracer);
	} while (do_what_is_due(tracer, &schedule));
}

void event_loop_run(struct tracer *tracer)
{
	struct status_search search = { 0 };
	sigset_t signals = taken_signals();
	wakeups_open(&search.wakeups, &signals);
	run(tracer, &search);
	events_give_each_a_turn(tracer);
	wakeups_close(&search.wakeups);
	arrfree(search.suspects);
}

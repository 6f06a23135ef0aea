#include "once/once.h"

#include "base/clock.h"
#include "once/internal.h"
#include "process/sampling.h"

#include <math.h>

static enum counting choose_counting(const struct trace_options *options, bool sees_breaks)
{
	(void)options, (void)sees_breaks;
	return COUNT_ONCE;
}

static struct error *choose_events(struct tracer *tracer)
{
	if (tracer->job.options->events)
		TRY(perf_events_choose(tracer->job.options->events, sampling_reach(tracer),
				       &tracer->observed.events));
	return tracer->observed.events ? error_new("--once has no contexts to credit samples to; "
						   "leave out -e or --once")
				       : NULL;
}

/* Often at first, when most is new; and never so often that it takes a noticeable share. */
static double tick(struct tracer *tracer, double start)
{
	const double soonest = 0.005, latest = 0.2;
	if (!tracer->backend->arena)
		return INFINITY;
	double before = clock_now();
	unpatch_reached_blocks(tracer);
	double after = clock_now();
	return after + fmax(fmax(soonest, 4 * (after - before)), fmin(latest, (after - start) / 4));
}

const struct strategy strategy_once = {
	.has_contexts = false,
	.choose_counting = choose_counting,
	.choose_events = choose_events,
	.find_crash = once_find_crash,
	.remove_probe = unpatch_probe,
	.tick = tick,
	.drain = once_drain,
};

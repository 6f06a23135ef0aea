#include "base/demangle.h"
#include "trace/drainer.h"

static void warn_of_function(struct drainer *drainer, const struct function_entry *function)
{
	const struct probed_function *probed = &function->plan->probes.functions[function->index];
	bool *is_lost = &drainer->is_lost[function->proc];
	*is_lost |= probed->hides_own_calls;
	if (!*is_lost && !(probed->hides_calls && function->has_run))
		return;
	AUTO(free) char *name = demangle_briefly(function->graph->function->name);
	if (*is_lost)
		profile_warn(drainer->profile, "%s was not measured: its counts are incomplete",
			     name);
	else
		profile_warn(drainer->profile,
			     "%s makes a call that cannot be probed, so what it calls may hang "
			     "under one of its callers",
			     name);
}

static void warn_of_run(const struct tracer *tracer, struct profile *profile)
{
	const struct totals *totals = tracer->kernel->totals;
	FOR_EACH(warning, tracer->warnings)
		profile_warn(profile, "%s", *warning);
	if (totals->overflows)
		profile_warn(profile,
			     "the memory cap was reached, so later contexts share one for each "
			     "function; sums are exact; raise --max-memory to keep them apart");
	if (totals->lost_frames)
		profile_warn(
			profile,
			"some frames began unseen, so they share one context for each function");
	if (totals->lost_hits)
		profile_warn(profile, "some threads ran unobserved, so counts are lower bounds");
}

/* A point that is unmeasured in one context has no count in any. */
static void drop_unmeasured(struct drainer *drainer)
{
	struct profile *profile = drainer->profile;
	FOR_EACH(proc, profile->procs) {
		bool *has_losses = &drainer->is_lost[proc - profile->procs];
		proc->unmeasured |= *has_losses;
		FOR_EACH(point, proc->points) {
			point->unmeasured |= proc->unmeasured;
			*has_losses |= point->unmeasured;
			if (point->unmeasured)
				point->count = 0;
		}
	}
	FOR_EACH(context, profile->contexts) {
		if (!drainer->is_lost[context->proc])
			continue;
		const struct point *points = profile->procs[context->proc].points;
		FOR_EACH(count, context->counts)
			if (points[count->point].unmeasured)
				count->value = 0;
		FOR_EACH(cut, context->cuts)
			if (points[cut->point].unmeasured)
				cut->count = 0;
	}
}

void report_losses(struct drainer *drainer)
{
	FOR_EACH(number, drainer->readings.maps.lost_procs)
		if (function_numbered(drainer, *number))
			drainer->is_lost[drainer->functions[*number].proc] = true;
	for (uint32_t number = 0; number < drainer->tracer->next_proc; number++)
		if (function_numbered(drainer, number))
			warn_of_function(drainer, &drainer->functions[number]);
	drop_unmeasured(drainer);
	warn_of_run(drainer->tracer, drainer->profile);
}

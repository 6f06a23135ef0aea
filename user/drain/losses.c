#include "base/demangle.h"
#include "drain/drainer.h"
#include "profile/packed.h"
#include "shared/runtime.h"

enum {
	MOST_NAMED = 10
};

/* Its counts went to the sink, in a thread that nobody answered or that had no room. */
static bool has_sunk(const struct observations *observed, uint32_t number)
{
	return observed->backend->arena && observed->backend->arena->memory[number % SUNK_PROCS];
}

static void find_lost(struct drainer *drainer)
{
	FOR_EACH(number, drainer->readings.counts.lost_functions)
		if (function_numbered(drainer, *number))
			drainer->is_lost[drainer->functions[*number].proc] = true;
	for (uint32_t number = 0; number < drainer->observed->files->next_function_id; number++) {
		const struct function_entry *function = function_numbered(drainer, number);
		if (!function)
			continue;
		bool *is_lost = &drainer->is_lost[function->proc];
		*is_lost |= function->plan->probes.functions[function->index].hides_own_calls ||
			    has_sunk(drainer->observed, number);
		drainer->profile->procs[function->proc].unmeasured |= *is_lost;
	}
}

static void warn_of_hidden_calls(struct profile *profile, const struct function_entry *function)
{
	if (!function->graph || !function->plan->probes.functions[function->index].hides_calls)
		return;
	AUTO(free) char *name = demangle_briefly(function->graph->function->name);
	profile_warn(profile,
		     "%s makes a call that cannot be probed, so what it calls may hang under one "
		     "of its callers",
		     name);
}

static void warn_of_functions(struct drainer *drainer)
{
	AUTO(free) bool *is_told = xcalloc(arrlenu(drainer->profile->procs), sizeof(bool));
	size_t lost = 0;
	for (uint32_t number = 0; number < drainer->observed->files->next_function_id; number++) {
		const struct function_entry *function = function_numbered(drainer, number);
		if (function && !drainer->is_lost[function->proc])
			warn_of_hidden_calls(drainer->profile, function);
		if (!function || !drainer->is_lost[function->proc] || is_told[function->proc])
			continue;
		is_told[function->proc] = true;
		if (++lost > MOST_NAMED)
			continue;
		AUTO(free)
		char *name = demangle_briefly(drainer->profile->procs[function->proc].name);
		profile_warn(drainer->profile, "%s was not measured: its counts are incomplete",
			     name);
	}
	if (lost > MOST_NAMED)
		profile_warn(drainer->profile, "%zu more functions were not measured",
			     lost - MOST_NAMED);
}

static void warn_of_run(const struct observations *observed, struct profile *profile)
{
	const struct totals *totals = observed->backend->totals;
	FOR_EACH(warning, observed->warnings)
		profile_warn(profile, "%s", *warning);
	if (totals->overflows)
		profile_warn(
			profile,
			"the memory cap was reached, so later contexts share one for each "
			"function; measured sums are exact; raise --max-memory to keep them apart");
	if (totals->lost_frames)
		profile_warn(
			profile,
			"some frames began unseen, so they share one context for each function");
	if (totals->lost_hits)
		profile_warn(profile, "some threads ran unobserved, so counts may be lower bounds");
}

/* Finishing the profile drops the counts of such points. */
static void mark_unmeasured_points(struct profile *profile)
{
	FOR_EACH(proc, profile->procs) {
		if (!proc->unmeasured)
			continue;
		proc_unpack(proc);
		FOR_EACH(point, proc->points)
			point->unmeasured = true;
	}
}

void report_losses(struct drainer *drainer)
{
	find_lost(drainer);
	warn_of_functions(drainer);
	mark_unmeasured_points(drainer->profile);
	warn_of_run(drainer->observed, drainer->profile);
}

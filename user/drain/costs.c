/* Puts the samples, and the depths of the stack, on the profile's contexts. */
#include "drain/drainer.h"

uint64_t site_address(const struct profile *profile, uint32_t context, uint64_t site)
{
	const struct call_site *sites = profile->procs[profile->contexts[context].proc].sites;
	return site < arrlenu(sites) ? sites[site].vaddr : 0;
}

/* A transparent function's cost goes to the call that entered it. */
static void add_cost(struct drainer *drainer, struct cost_key key, uint64_t value)
{
	struct profile *profile = drainer->profile;
	const struct context_record *record = &drainer->readings.contexts[key.context];
	uint32_t context = drainer->contexts[key.context].context;
	struct cost cost = { key.event, key.vaddr, value, !key.vaddr };
	if (record->is_transparent && record->parent) {
		const struct context *own = &profile->contexts[context];
		context = own->parent;
		cost.vaddr = site_address(profile, context, own->site);
	} else if (cost.is_untraced) {
		cost.vaddr = site_address(profile, context, key.site);
	}
	arrput(profile->contexts[context].costs, cost);
}

static void warn_of_gaps(const struct perf_event *event, uint64_t sampled, struct profile *profile)
{
	/* A task that ends within a period leaves no sample. */
	enum {
		NOTICEABLE_PERIODS = 200
	};
	struct perf_totals totals = perf_event_totals(event);
	if (event->missing_on)
		profile_warn(profile,
			     "the cores of %s do not count %s, so what ran there has none of it; "
			     "keep the program off them with taskset",
			     event->missing_on, event->name);
	else if (totals.time_running < totals.time_enabled - totals.time_enabled / 100)
		profile_warn(profile,
			     "%s was multiplexed, and ran for %.0f%% of the time; its costs are "
			     "not scaled up",
			     event->name,
			     100.0 * (double)totals.time_running / (double)totals.time_enabled);
	if (totals.count > sampled + sampled / 3 + NOTICEABLE_PERIODS * event->period)
		profile_warn(profile,
			     "only %.0f%% of %s was sampled; the kernel throttled it, or tasks "
			     "ended within a period",
			     100.0 * (double)sampled / (double)totals.count, event->name);
}

static bool has_regions(const struct observations *observed)
{
	FOR_EACH(file, observed->files->all)
		if ((*file)->has_run && arrlenu((*file)->image->region_starts))
			return true;
	return false;
}

static void describe_events(const struct observations *observed, struct profile *profile)
{
	const struct totals *totals = observed->backend->totals;
	FOR_EACH(event, observed->events) {
		arrput(profile->events,
		       ((struct event){ .name = profile_string(profile, event->name),
					.period = event->period }));
		warn_of_gaps(event, totals->sampled[event - observed->events], profile);
	}
	if (observed->events && observed->job->options->paused && !has_regions(observed))
		profile_warn(profile, "no samples were taken, as no traced file has a "
				      "COVTRACE_START(); add one, or leave out --paused");
	if (totals->lost_samples)
		profile_warn(profile,
			     "%llu samples were lost, as they came too fast; use a longer period",
			     totals->lost_samples);
	if (totals->collided_samples)
		profile_warn(
			profile,
			"%llu samples were lost, as other CPUs held the buffer's lock; this kernel "
			"does not wait for it in a hardware event's interrupt",
			totals->collided_samples);
}

void costs_add_samples(struct drainer *drainer)
{
	const struct observations *observed = drainer->observed;
	describe_events(observed, drainer->profile);
	for (size_t i = 0; i < hmlenu(observed->costs); i++) {
		const struct cost_entry *entry = &observed->costs[i];
		if (context_is_merged(drainer, entry->key.context))
			add_cost(drainer, entry->key, entry->value);
		else
			drainer->profile->events[entry->key.event].instrumentation += entry->value;
	}
}

/*
 * A depth is counted from the top of the first frame of its chain's outermost function. Frames on
 * other stacks than the thread's own have none, and are taken to lie just below their callers'.
 */
void costs_add_depth(struct drainer *drainer, uint32_t id)
{
	struct profile *profile = drainer->profile;
	const struct context_record *record = &drainer->readings.contexts[id];
	struct context *context = &profile->contexts[drainer->contexts[id].context];
	struct frame_depths *depths = &drainer->solved[id].depths;
	/* A stand-in's frame began in its origin, as before a fork. */
	uint32_t base = drainer->solved[record->parent].depths.first
				?: drainer->solved[record->origin].depths.first ?: depths->first;
	depths->first = base;
	uint64_t above = depths->deepest >= base && base
				 ? depths->deepest - base
				 : profile->contexts[context->parent].stack_bytes;
	uint64_t bytes = above + profile->procs[context->proc].frame_size;
	if (bytes > context->stack_bytes)
		context->stack_bytes = bytes;
}

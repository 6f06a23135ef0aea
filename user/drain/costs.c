/* Puts the samples, and the depths of the stack, on the profile's contexts. */
#include "drain/drainer.h"
#include "process/sampling.h"

static uint64_t site_address(const struct profile *profile, uint32_t context, uint64_t site)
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

void costs_add_samples(struct drainer *drainer)
{
	const struct tracer *tracer = drainer->tracer;
	sampling_describe(tracer, drainer->profile);
	for (size_t i = 0; i < hmlenu(tracer->costs); i++) {
		const struct cost_entry *entry = &tracer->costs[i];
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
void costs_add_depths(struct drainer *drainer)
{
	const struct readings *readings = &drainer->readings;
	struct profile *profile = drainer->profile;
	AUTO(free) uint32_t *bases = xcalloc(readings->owner_count, sizeof(*bases));
	for (uint32_t id = 1; id < readings->owner_count; id++) {
		const struct context_record *record = &readings->contexts[id];
		struct context *context = &profile->contexts[drainer->contexts[id].context];
		if (!drainer->contexts[id].context)
			continue;
		struct frame_depths depths = readings_depths(readings, id);
		/* A stand-in's frame began in its origin, as before a fork. */
		uint32_t base = bases[record->parent] ?: bases[record->origin] ?: depths.first;
		bases[id] = base;
		uint64_t above = depths.deepest >= base && base
					 ? depths.deepest - base
					 : profile->contexts[context->parent].stack_bytes;
		uint64_t bytes = above + profile->procs[context->proc].frame_size;
		if (bytes > context->stack_bytes)
			context->stack_bytes = bytes;
	}
}

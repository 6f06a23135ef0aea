/* Puts the samples, and the depths of the stack, on the profile's contexts. */
#include "trace/drainer.h"
#include "trace/sampling.h"

void place_costs(struct drainer *drainer)
{
	const struct tracer *tracer = drainer->tracer;
	struct profile *profile = drainer->profile;
	sampling_describe(tracer, profile);
	for (size_t i = 0; i < hmlenu(tracer->costs); i++) {
		struct cost_key key = tracer->costs[i].key;
		if (!is_placed(drainer, key.context)) {
			profile->events[key.event].instrumentation += tracer->costs[i].value;
			continue;
		}
		/* A transparent function's cost goes to the call that entered it. */
		const struct context_record *record = &drainer->readings.contexts[key.context];
		uint32_t context = drainer->contexts[key.context].context;
		if (record->is_transparent && record->parent) {
			const struct context *own = &profile->contexts[context];
			context = own->parent;
			key.vaddr = profile->procs[profile->contexts[context].proc]
					    .sites[own->site]
					    .vaddr;
		}
		arrput(profile->contexts[context].costs,
		       ((struct cost){ key.event, key.vaddr, tracer->costs[i].value }));
	}
}

/*
 * A depth is counted from the top of the first frame of its chain's outermost function. Frames on
 * other stacks than the thread's own have none, and are taken to lie just below their callers'.
 */
void place_depths(struct drainer *drainer)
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
		uint32_t base = bases[id] = bases[record->parent] ?: depths.first;
		uint64_t above = depths.deepest >= base && base
					 ? depths.deepest - base
					 : profile->contexts[context->parent].stack_bytes;
		uint64_t bytes = above + profile->procs[context->proc].frame_size;
		if (bytes > context->stack_bytes)
			context->stack_bytes = bytes;
		if (bytes > profile->max_stack_bytes)
			profile->max_stack_bytes = bytes;
	}
}

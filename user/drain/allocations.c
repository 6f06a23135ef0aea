/*
 * Each context of HEAP_FUNCTION holds what one call site has allocated, which becomes that site's
 * own cost. A standard library allocates for its caller. So does a traced allocator, and whatever
 * is allocated in the contexts below that is its own business.
 */
#include "base/demangle.h"
#include "base/text.h"
#include "drain/drainer.h"
#include "drain/standard_library.h"
#include "heap/hooks.h"

#include <inttypes.h>

struct heap_drain {
	struct drainer *drainer;
	uint32_t first_event;  /* The allocations; the bytes are the next. */
	bool *is_in_allocator; /* By the backend's number: the context is an allocator's, or below
				  one. */
	uint64_t excessive;
};

static bool is_allocator(const struct drainer *drainer, const struct function_entry *function)
{
	const struct hooks *hooks = function->plan->file->hooks;
	return hooks &&
	       hooks_have_allocator_at(hooks, drainer->profile->procs[function->proc].vaddr);
}

static bool may_call_traced_code(const struct graph *graph)
{
	FOR_EACH(site, graph->sites)
		if (!site->never_returns &&
		    (site->kind == SITE_DIRECT || site->kind == SITE_INDIRECT))
			return true;
	return false;
}

/* Only a copy counts its own calls. Without one, what the allocator calls is counted instead. */
static bool *find_counting_allocators(const struct drainer *drainer)
{
	uint32_t count = drainer->observed->files->next_function_id;
	bool *counts = xcalloc(count, sizeof(*counts));
	for (uint32_t id = 0; id < count; id++) {
		const struct function_entry *function = function_numbered(drainer, id);
		if (!function || !function->graph || !is_allocator(drainer, function))
			continue;
		counts[id] = plan_promotes(function->plan, function->index);
		AUTO(free)
		char *name = demangle_briefly(drainer->profile->procs[function->proc].name);
		if (!counts[id] || (drainer->observed->backend->totals->overflows &&
				    may_call_traced_code(function->graph)))
			profile_warn(
				drainer->profile,
				"allocations through %s may be missed or counted twice: %s", name,
				counts[id] ? "the memory cap was reached" : "it was not promoted");
	}
	return counts;
}

/* An inlined allocator has no entry at which its arguments could be read. */
static void warn_of_inlining(struct profile *profile, const struct function_entry *function)
{
	FOR_EACH(scope, profile->procs[function->proc].scopes) {
		if (!scope->name || !allocator_named(scope->name) ||
		    allocator_is_rusts_default(scope->name))
			continue;
		AUTO(free) char *name = demangle_briefly(scope->name);
		profile_warn(profile,
			     "where %s was inlined, only what it asks of other allocators was "
			     "counted; keep it from being inlined",
			     name);
	}
}

static struct cost place_of_call(struct drainer *drainer, const struct context_record *heap,
				 const struct context_record *call, uint32_t *context)
{
	const struct context_record *records = drainer->readings.contexts;
	struct profile *profile = drainer->profile;
	while (context_is_merged(drainer, call->parent) && records[call->parent].is_transparent &&
	       records[call->parent].parent)
		call = &records[call->parent];
	if (!context_is_merged(drainer, call->parent)) {
		*context = profile_overflow_context(profile,
						    context_is_merged(drainer, heap->root)
							    ? drainer->contexts[heap->root].label
							    : NO_INDEX);
		return (struct cost){ 0 };
	}
	struct context_site asker = call_into_standard_library(
		profile,
		(struct context_site){ drainer->contexts[call->parent].context, call->site });
	*context = asker.context;
	return (struct cost){ .vaddr = site_address(profile, asker.context, asker.site) };
}

static void add_site(struct heap_drain *drain, const struct context_record *heap)
{
	struct drainer *drainer = drain->drainer;
	const struct allocation_counts *counts = arena_at(
		drainer->observed->backend->arena,
		(uint64_t)heap->offset * ARENA_UNIT + CONTEXT_HEADER_SIZE, sizeof(*counts));
	const struct context_record *call = heap;
	if (heap->site == SITE_ALLOCATOR_ENTRY && context_is_merged(drainer, heap->parent))
		call = &drainer->readings.contexts[heap->parent];
	if (!counts || !heap->offset ||
	    (context_is_merged(drainer, call->parent) && drain->is_in_allocator[call->parent]))
		return;
	uint32_t context;
	struct cost cost = place_of_call(drainer, heap, call, &context);
	const uint64_t values[] = { counts->allocations, counts->bytes };
	for (size_t i = 0; i < COUNT_OF(values); i++) {
		cost.event = drain->first_event + i;
		cost.value = count_add(values[i], 0);
		arrput(drainer->profile->contexts[context].costs, cost);
	}
	drain->excessive = count_add(drain->excessive, counts->excessive);
}

static bool has_seen_allocator(const struct observations *observed)
{
	FOR_EACH(file, observed->files->all)
		if ((*file)->hooks && (*file)->hooks->allocators)
			return true;
	return false;
}

static void warn_of_losses(const struct heap_drain *drain)
{
	struct profile *profile = drain->drainer->profile;
	if (drain->drainer->observed->backend->arena->memory[HEAP_FUNCTION % SUNK_PROCS])
		profile_warn(profile, "some allocations were not counted, so their figures are "
				      "lower bounds");
	for (uint32_t id = 0; id < drain->drainer->observed->files->next_function_id; id++) {
		const struct function_entry *function = function_numbered(drain->drainer, id);
		if (function && function->graph && !is_allocator(drain->drainer, function))
			warn_of_inlining(profile, function);
	}
	if (drain->excessive)
		profile_warn(profile,
			     "the allocations leave out %" PRIu64
			     " request%s for more memory than the machine has",
			     drain->excessive, plural(drain->excessive));
}

void allocations_add(struct drainer *drainer)
{
	struct profile *profile = drainer->profile;
	const struct readings *readings = &drainer->readings;
	if (!has_seen_allocator(drainer->observed)) {
		profile_warn(profile, "no allocations were counted");
		return;
	}
	AUTO(free) bool *is_in_allocator = xcalloc(readings->owner_count, sizeof(bool));
	AUTO(free) bool *counts = find_counting_allocators(drainer);
	struct heap_drain drain = { drainer, arrlenu(profile->events), is_in_allocator, 0 };
	arrput(profile->events,
	       ((struct event){ profile_string(profile, ALLOCATIONS_EVENT), 1, 0 }));
	arrput(profile->events, ((struct event){ profile_string(profile, BYTES_EVENT), 1, 0 }));
	for (uint32_t id = 1; id < readings->owner_count; id++) {
		const struct context_record *record = &readings->contexts[id];
		if (record->function_id == HEAP_FUNCTION)
			add_site(&drain, record);
		else if (function_numbered(drainer, record->function_id))
			is_in_allocator[id] =
				counts[record->function_id] ||
				(record->parent < id && is_in_allocator[record->parent]);
	}
	warn_of_losses(&drain);
}

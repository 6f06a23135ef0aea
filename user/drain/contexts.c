/*
 * Merges the backend's contexts into the profile's. Each thread has a tree of its own, so many
 * contexts have the same chain of calls, and those become one. Parents are numbered before their
 * children, so one pass in order is enough.
 */
#include "base/parallel.h"
#include "drain/drainer.h"
#include "profile/tests.h"

#include <sys/param.h>

enum {
	STRETCH = 1 << 13
};

/* A call, in the terms of the backend. */
struct caller {
	uint32_t id;
	uint32_t site;
};

uint32_t overflow_context(struct drainer *drainer, uint32_t proc, uint32_t label, uint32_t test)
{
	struct profile *profile = drainer->profile;
	uint32_t parent =
		profile_context_in_test(profile, profile_overflow_context(profile, label), test);
	return profile_child(profile, parent, 0, proc, label);
}

bool context_is_merged(const struct drainer *drainer, uint32_t id)
{
	if (id >= drainer->readings.owner_count)
		return false;
	const struct context_record *record = &drainer->readings.contexts[id];
	return (record->kind == RECORD_CONTEXT && record->function_id == NO_FUNCTION) ||
	       drainer->contexts[id].context;
}

/* A program can write any word where its calls are kept. */
static bool can_call(const struct drainer *drainer, struct caller caller, uint32_t callee)
{
	const struct function_entry *function =
		function_numbered(drainer, drainer->readings.contexts[caller.id].function_id);
	const struct call_site *sites =
		drainer->profile->procs[function ? function->proc : ROOT_PROC].sites;
	return caller.site < arrlenu(sites) &&
	       (sites[caller.site].kind != CALL_DIRECT || sites[caller.site].callee == callee);
}

/*
 * The call that a callee hangs under; its id is 0 if there is none. Calls out of transparent
 * functions belong to the call that entered the first of them. A call that cannot lead to
 * the callee is passed over in the same way.
 */
static struct caller real_caller(const struct drainer *drainer, struct caller caller,
				 uint32_t callee)
{
	while (context_is_merged(drainer, caller.id)) {
		const struct context_record *record = &drainer->readings.contexts[caller.id];
		if (record->function_id == NO_FUNCTION && caller.site == SITE_HANDLER)
			caller.site = 0;
		if (!(record->is_transparent && record->parent) &&
		    can_call(drainer, caller, callee))
			return caller;
		caller = (struct caller){ record->parent, record->site };
	}
	return (struct caller){ 0 };
}

static void merge_context(struct drainer *drainer, uint32_t id)
{
	const struct context_record *record = &drainer->readings.contexts[id];
	const struct function_entry *function = function_numbered(drainer, record->function_id);
	struct merged_context *merged = &drainer->contexts[id];
	if (!function)
		return;
	struct caller caller = real_caller(drainer, (struct caller){ record->parent, record->site },
					   function->proc);
	uint32_t kin = caller.id ?: record->root;
	merged->label = context_is_merged(drainer, kin) ? drainer->contexts[kin].label : NO_INDEX;
	uint32_t test = tests_owner(drainer, id);
	if (!caller.id) {
		merged->context = overflow_context(drainer, function->proc, merged->label, test);
		return;
	}
	struct context like = {
		.proc = function->proc, .site = caller.site, .label = merged->label, .test = test
	};
	like.parent = profile_context_in_test(drainer->profile,
					      drainer->contexts[caller.id].context, test);
	merged->context = profile_child_like(drainer->profile, &like);
}

void contexts_merge(struct drainer *drainer)
{
	const struct observations *observed = drainer->observed;
	drainer->contexts = xcalloc(drainer->readings.owner_count, sizeof(*drainer->contexts));
	arrsetcap(drainer->profile->contexts, drainer->readings.owner_count);
	tests_begin(drainer);
	FOR_EACH(tree, observed->trees)
		drainer->contexts[tree->root].label =
			tree->label == NO_INDEX ? NO_INDEX
						: profile_add_label(drainer->profile,
								    observed->labels[tree->label]);
	for (uint32_t id = 1; id < drainer->readings.owner_count; id++)
		merge_context(drainer, id);
}

static bool is_at_or_above(const struct profile *profile, uint32_t ancestor, uint32_t context)
{
	while (context != NO_INDEX && context > ancestor)
		context = profile->contexts[context].parent;
	return context == ancestor;
}

/* Only recursion is credited to anyone but the callee's parent. Overflow contexts have none. */
void contexts_add_call(struct drainer *drainer, uint32_t caller_id, uint32_t site, uint32_t callee,
		       uint64_t count)
{
	struct profile *profile = drainer->profile;
	const struct context *target = &profile->contexts[callee];
	const struct context *parent = &profile->contexts[target->parent];
	uint32_t from = target->parent;
	struct call call = { target->site, callee, count };
	if (!count)
		return;
	bool is_overflow = from != ROOT_CONTEXT && profile->procs[parent->proc].object == NO_INDEX;
	uint32_t own = drainer->contexts[caller_id].context, test = target->test;
	if (!is_overflow && (callee <= own || profile->contexts[own].test != test)) {
		struct caller caller =
			real_caller(drainer, (struct caller){ caller_id, site }, target->proc);
		own = profile_context_in_test(profile, drainer->contexts[caller.id].context, test);
		if (is_at_or_above(profile, callee, own)) {
			from = own;
			call.site = caller.site;
		}
	}
	arrput(profile->contexts[from].callees, call);
}

static void add_counts(struct drainer *drainer, uint32_t id)
{
	struct context *context = &drainer->profile->contexts[drainer->contexts[id].context];
	uint32_t shared = drainer->solved[id].shared;
	if (context->shared)
		arrappend(context->counts, drainer->profile->shared_counts[shared]);
	else
		context->shared = shared;
}

/* The callee of a link, if that is plainly a child of the caller's context; otherwise NULL. */
static const struct context *plain_child(const struct drainer *drainer, uint32_t own,
					 const struct counted_link *link)
{
	const struct context *callee =
		&drainer->profile->contexts[drainer->contexts[link->callee].context];
	return callee->parent == own ? callee : NULL;
}

/* It takes the calls that it adds out of their links. */
static void fill_context(struct drainer *drainer, uint32_t id)
{
	struct context *contexts = drainer->profile->contexts;
	uint32_t own = drainer->contexts[id].context;
	add_counts(drainer, id);
	FOR_EACH_OWNED(item, drainer->readings.link_starts, id) {
		struct counted_link *link = &drainer->readings.links[item];
		const struct context *child = link->count ? plain_child(drainer, own, link) : NULL;
		if (!child)
			continue;
		arrput(contexts[own].callees,
		       ((struct call){ child->site, child - contexts, link->count }));
		link->count = 0;
	}
}

struct filler {
	struct drainer *drainer;
	size_t share_count;
};

/* Each thread has its own stretches of the profile's contexts. */
static void fill_share(void *state, size_t share)
{
	const struct filler *filler = state;
	struct drainer *drainer = filler->drainer;
	for (uint32_t id = 1; id < drainer->readings.owner_count; id++) {
		uint32_t own = drainer->contexts[id].context;
		if (own && own / STRETCH % filler->share_count == share)
			fill_context(drainer, id);
	}
}

/* Those of roots and of recursion are left. Caller 0 is the one that is not known. */
static void add_other_calls(struct drainer *drainer, uint32_t id)
{
	FOR_EACH_OWNED(item, drainer->readings.link_starts, id) {
		const struct counted_link *link = &drainer->readings.links[item];
		uint32_t callee = link->count ? drainer->contexts[link->callee].context : 0;
		if (callee)
			contexts_add_call(drainer, id, link->site, callee, link->count);
	}
}

void contexts_fill(struct drainer *drainer)
{
	bool has_depths = !drainer->observed->job->options->pid &&
			  !drainer->observed->backend->settings->shared_root;
	struct filler filler = { drainer, MIN(parallel_thread_count(),
					      arrlenu(drainer->profile->contexts) / STRETCH + 1) };
	parallel_for_few(filler.share_count, fill_share, &filler);
	for (uint32_t id = 0; id < drainer->readings.owner_count; id++) {
		add_other_calls(drainer, id);
		if (has_depths && drainer->contexts[id].context)
			costs_add_depth(drainer, id);
	}
}

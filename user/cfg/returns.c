/*
 * Finds the calls that never return. It walks all functions at once, assuming that none returns:
 * a path stops at a call until the callee is seen to return, so each instruction is visited once.
 */
#include "cfg/listing.h"

struct position {
	uint32_t function_index;
	uint32_t insn;
};

struct walk {
	struct listing *listings;
	bool *returns;		   /* For each function. */
	struct position **waiting; /* For each function, the sites whose paths stopped at it. */
	struct position *reached;  /* Instructions still to visit. */
	struct position *passed;   /* Sites whose callee has turned out to return. */
};

static void reach(struct walk *walk, uint32_t function_index, uint32_t insn)
{
	struct insn_info *info = &walk->listings[function_index].infos[insn];
	if (info->is_reached)
		return;
	info->is_reached = true;
	arrput(walk->reached, ((struct position){ function_index, insn }));
}

static void note_return(struct walk *walk, uint32_t function_index)
{
	if (name_raises(walk->listings[function_index].graph->function->name))
		return;
	walk->returns[function_index] = true;
	FOR_EACH(site, walk->waiting[function_index])
		arrput(walk->passed, *site);
	arrfree(walk->waiting[function_index]);
}

static void pass_site(struct walk *walk, struct position at)
{
	const struct listing *listing = &walk->listings[at.function_index];
	const struct insn_info *info = &listing->infos[at.insn];
	if (listing->sites[info->site].site.is_tail)
		note_return(walk, at.function_index);
	else if (!info->ends_part)
		reach(walk, at.function_index, at.insn + 1);
}

static void visit_site(struct walk *walk, struct position at, const struct listed_site *listed)
{
	if (listed->site.never_returns)
		return;
	if (listed->leads_to == NO_INDEX || walk->returns[listed->leads_to])
		pass_site(walk, at);
	else
		arrput(walk->waiting[listed->leads_to], at);
}

static void visit(struct walk *walk, struct position at)
{
	const struct listing *listing = &walk->listings[at.function_index];
	const struct insn_info *info = &listing->infos[at.insn];
	if (info->returns || (info->goes_on && info->ends_part))
		note_return(walk, at.function_index);
	if (info->goes_on && !info->ends_part)
		reach(walk, at.function_index, at.insn + 1);
	if (info->target != NO_INDEX)
		reach(walk, at.function_index, info->target);
	const uint32_t *cases = info->dispatches ? listing_dispatch(listing, at.insn)->cases : NULL;
	FOR_EACH(target, cases)
		reach(walk, at.function_index, *target);
	if (info->site != NO_INDEX && !cases)
		visit_site(walk, at, &listing->sites[info->site]);
}

void listing_find_starts(struct listing *listing)
{
	for (uint32_t i = 0; i < arrlenu(listing->infos); i++)
		listing->infos[i].is_start = i == 0 || listing->infos[i].is_label ||
					     listing->infos[i].is_landing_pad ||
					     (listing->dispatches && listing_is_orphan(listing, i));
}

static void start_function(struct walk *walk, uint32_t function_index)
{
	const struct listing *listing = &walk->listings[function_index];
	if (listing->graph->irregular)
		note_return(walk, function_index);
	for (uint32_t i = 0; i < arrlenu(listing->infos); i++)
		if (listing->infos[i].is_start)
			reach(walk, function_index, i);
}

static void drain(struct walk *walk)
{
	while (arrlenu(walk->reached) || arrlenu(walk->passed)) {
		if (arrlenu(walk->passed)) {
			pass_site(walk, arrpop(walk->passed));
			continue;
		}
		struct position at = arrpop(walk->reached);
		if (!walk->returns[at.function_index])
			visit(walk, at);
	}
}

static void mark_sites(const struct walk *walk, struct listing *listing)
{
	FOR_EACH(listed, listing->sites)
		if ((listed->leads_to != NO_INDEX && !walk->returns[listed->leads_to]) ||
		    (!listed->site.is_tail && listing->infos[listed->insn].ends_part))
			listed->site.never_returns = true;
}

void listings_find_returns(struct listing *listings)
{
	size_t count = arrlenu(listings);
	struct walk walk = {
		.listings = listings,
		.returns = xcalloc(count, sizeof(bool)),
		.waiting = xcalloc(count, sizeof(struct position *)),
	};
	for (uint32_t i = 0; i < count; i++) {
		start_function(&walk, i);
		drain(&walk);
	}
	for (size_t i = 0; i < count; i++) {
		mark_sites(&walk, &listings[i]);
		arrfree(walk.waiting[i]);
	}
	free(walk.returns);
	free(walk.waiting);
	arrfree(walk.reached);
	arrfree(walk.passed);
}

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
	struct step *step = &walk->listings[function_index].steps[insn];
	if (step->is_reached)
		return;
	step->is_reached = true;
	arrput(walk->reached, ((struct position){ function_index, insn }));
}

static void note_return(struct walk *walk, uint32_t function_index)
{
	walk->returns[function_index] = true;
	FOR_EACH(site, walk->waiting[function_index])
		arrput(walk->passed, *site);
	arrfree(walk->waiting[function_index]);
}

static void pass_site(struct walk *walk, struct position at)
{
	const struct listing *listing = &walk->listings[at.function_index];
	const struct step *step = &listing->steps[at.insn];
	if (listing->sites[step->site].site.is_tail)
		note_return(walk, at.function_index);
	else if (!step->ends_part)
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
	const struct step *step = &listing->steps[at.insn];
	uint8_t flow = listing->graph->insns[at.insn].flow;
	bool goes_on = flow == FLOW_NEXT || flow == FLOW_BRANCH;
	if (step->returns || (goes_on && step->ends_part))
		note_return(walk, at.function_index);
	if (goes_on && !step->ends_part)
		reach(walk, at.function_index, at.insn + 1);
	if (step->target != NO_INDEX)
		reach(walk, at.function_index, step->target);
	const uint32_t *cases = step->dispatches ? listing_dispatch(listing, at.insn)->cases : NULL;
	FOR_EACH(target, cases)
		reach(walk, at.function_index, *target);
	if (step->site != NO_INDEX && !cases)
		visit_site(walk, at, &listing->sites[step->site]);
}

static void start_function(struct walk *walk, uint32_t function_index)
{
	const struct listing *listing = &walk->listings[function_index];
	if (listing->graph->irregular)
		note_return(walk, function_index);
	for (uint32_t i = 0; i < arrlenu(listing->steps); i++)
		if (i == 0 || listing->steps[i].is_label || listing->steps[i].is_landing_pad ||
		    (listing->dispatches && listing_is_orphan(listing, i)))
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
		    (!listed->site.is_tail && listing->steps[listed->insn].ends_part))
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

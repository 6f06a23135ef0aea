/*
 * Finds the calls that never return. It walks all functions at once, assuming that none returns:
 * a path stops at a call until the callee is seen to return, so each instruction is visited once.
 */
#include "plan/listing.h"

struct position {
	uint32_t graph;
	uint32_t insn;
};

struct walk {
	struct listing *listings;
	bool *returns;		   /* For each function. */
	struct position **waiting; /* For each function, the sites whose paths stopped at it. */
	struct position *reached;  /* Instructions still to visit. */
	struct position *passed;   /* Sites whose callee has turned out to return. */
};

static void reach(struct walk *walk, uint32_t graph, uint32_t insn)
{
	struct step *step = &walk->listings[graph].steps[insn];
	if (step->is_reached)
		return;
	step->is_reached = true;
	arrput(walk->reached, ((struct position){ graph, insn }));
}

static void note_return(struct walk *walk, uint32_t graph)
{
	walk->returns[graph] = true;
	FOR_EACH(site, walk->waiting[graph])
		arrput(walk->passed, *site);
	arrfree(walk->waiting[graph]);
}

static void pass_site(struct walk *walk, struct position at)
{
	const struct listing *listing = &walk->listings[at.graph];
	const struct step *step = &listing->steps[at.insn];
	if (listing->sites[step->site].site.is_tail)
		note_return(walk, at.graph);
	else if (!step->ends_part)
		reach(walk, at.graph, at.insn + 1);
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
	const struct listing *listing = &walk->listings[at.graph];
	const struct step *step = &listing->steps[at.insn];
	uint8_t flow = listing->graph->insns[at.insn].flow;
	bool goes_on = flow == FLOW_NEXT || flow == FLOW_BRANCH;
	if (step->returns || (goes_on && step->ends_part))
		note_return(walk, at.graph);
	if (goes_on && !step->ends_part)
		reach(walk, at.graph, at.insn + 1);
	if (step->target != NO_INDEX)
		reach(walk, at.graph, step->target);
	const uint32_t *cases = step->dispatches ? listing_dispatch(listing, at.insn)->cases : NULL;
	FOR_EACH(target, cases)
		reach(walk, at.graph, *target);
	if (step->site != NO_INDEX && !cases)
		visit_site(walk, at, &listing->sites[step->site]);
}

static void start_function(struct walk *walk, uint32_t graph)
{
	const struct listing *listing = &walk->listings[graph];
	if (listing->graph->irregular)
		note_return(walk, graph);
	for (uint32_t i = 0; i < arrlenu(listing->steps); i++)
		if (i == 0 || listing->steps[i].is_label || listing->steps[i].is_landing_pad ||
		    (listing->dispatches && listing_is_orphan(listing, i)))
			reach(walk, graph, i);
}

static void drain(struct walk *walk)
{
	while (arrlenu(walk->reached) || arrlenu(walk->passed)) {
		if (arrlenu(walk->passed)) {
			pass_site(walk, arrpop(walk->passed));
			continue;
		}
		struct position at = arrpop(walk->reached);
		if (!walk->returns[at.graph])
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

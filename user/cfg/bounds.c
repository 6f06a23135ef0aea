/*
 * Walks back from the use of an index, for as long as there is one way to have come, and follows
 * the index through moves. A comparison with a constant, and the branch on it, give the bound.
 */
#include "cfg/bounds.h"

#include "cfg/values.h"

enum {
	MAX_DISTANCE = 24, /* Compilers keep the check close to the jump. */
};

/* What a branch that was passed says about the comparison before it. */
enum guard {
	GUARD_NONE,
	GUARD_BELOW,
	GUARD_NOT_ABOVE,
};

struct search {
	struct location index;
	enum guard guard;
	struct bound bound;
};

static uint32_t only_predecessor(const struct listing *listing, uint32_t insn)
{
	uint32_t predecessor = listing->infos[insn].last_predecessor;
	uint32_t before = insn;
	while (before > 0 && listing->graph->insns[before - 1].is_padding &&
	       listing->infos[before - 1].last_predecessor == NO_INDEX)
		before--;
	bool falls_in = before > 0 && listing_continues(listing, before - 1);
	if (predecessor == NO_INDEX)
		return insn > 0 && listing_continues(listing, insn - 1) ? insn - 1 : NO_INDEX;
	if (insn == 0 || falls_in || listing->predecessors[predecessor].previous != NO_INDEX)
		return NO_INDEX;
	return listing->predecessors[predecessor].from;
}

static enum guard guard_of(const struct insn *branch, bool is_taken)
{
	if (branch->condition == (is_taken ? CONDITION_BELOW : CONDITION_NOT_BELOW))
		return GUARD_BELOW;
	if (branch->condition == (is_taken ? CONDITION_NOT_ABOVE : CONDITION_ABOVE))
		return GUARD_NOT_ABOVE;
	return GUARD_NONE;
}

static uint64_t truncate_to(int64_t number, uint8_t width)
{
	return width < sizeof(number) ? number & ((1ULL << (8 * width)) - 1) : (uint64_t)number;
}

static void narrow(struct search *search, uint64_t largest)
{
	if (largest < search->bound.count)
		search->bound.count = largest + 1;
}

static bool may_change(const struct insn *insn, struct location location)
{
	if (insn_is_call(insn))
		return true;
	if (location.reg != IN_OPERAND)
		return insn->writes & REG_BIT(location.reg);
	return (insn->writes &
		(REG_BIT(location.operand.base) | REG_BIT(location.operand.index))) ||
	       (insn->stores && location_equal(location, location_of(insn, IN_OPERAND)));
}

/* Moves the search to before the instruction; false once there is no more to learn. */
static bool pass(struct search *search, const struct insn *insn)
{
	bool is_on_index = location_equal(search->index, location_of(insn, insn->destination));
	bool has_constant = is_on_index && insn->source == IN_IMMEDIATE;
	if (has_constant && insn->action == ACTION_COMPARE && search->guard != GUARD_NONE) {
		narrow(search,
		       truncate_to(insn->immediate, insn->width) - (search->guard == GUARD_BELOW));
		search->bound.is_checked = true;
		return false;
	}
	if (has_constant && insn->action == ACTION_AND)
		narrow(search, truncate_to(insn->immediate, insn->width));
	if (insn->writes & REGSET_FLAGS)
		search->guard = GUARD_NONE;
	if (!is_on_index || (insn->action != ACTION_MOVE && insn->action != ACTION_MOVE_SIGNED))
		return !may_change(insn, search->index);
	if (insn->source_width < insn->width)
		narrow(search, truncate_to(-1, insn->source_width));
	search->index = location_of(insn, insn->source);
	return insn->source != IN_IMMEDIATE && insn->source != REG_NONE;
}

struct bound listing_find_bound(const struct listing *listing, uint8_t reg, uint32_t insn)
{
	struct search search = { .index = { .reg = reg }, .bound = { .count = UINT64_MAX } };
	for (int distance = 0; reg != REG_NONE && distance < MAX_DISTANCE; distance++) {
		uint32_t previous = only_predecessor(listing, insn);
		if (previous == NO_INDEX)
			break;
		const struct insn *passed = &listing->graph->insns[previous];
		if (passed->flow == FLOW_BRANCH)
			search.guard = guard_of(passed, listing->infos[previous].target == insn);
		else if (!pass(&search, passed))
			break;
		insn = previous;
	}
	return search.bound;
}

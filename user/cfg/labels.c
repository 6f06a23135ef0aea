/* Finds the ways into a function other than a direct call of its entry. */
#include "cfg/references.h"

static bool has_open_jump(const struct listing *listing)
{
	FOR_EACH(dispatch, listing->dispatches)
		if (!dispatch->cases && !dispatch->is_nonlocal)
			return true;
	return false;
}

static void refer_to_entry(struct listing *listing, const struct reference *reference)
{
	listing->graph->address_escapes = true;
	if (reference->kind == REFERENCE_CALL || reference->kind == REFERENCE_JUMP)
		listing->graph->called_by_untraced = true;
}

/* Text and hashes often look like addresses of code, so a number needs more in its favour. */
static bool is_plausible_label(const struct listing *listing, const struct reference *reference,
			       uint32_t insn)
{
	const struct graph *graph = listing->graph;
	uint32_t user = listing_insn_at(listing, reference->from);
	if (user != NO_INDEX && graph->insns[user].action == ACTION_MOVE &&
	    graph->insns[user].source == IN_IMMEDIATE)
		return true;
	bool is_whole = user != NO_INDEX || reference->from % sizeof(uint64_t) == 0;
	return listing_is_orphan(listing, insn) || (is_whole && has_open_jump(listing));
}

static void refer_to_middle(struct listing *listing, const struct reference *reference)
{
	uint32_t insn = listing_insn_at(listing, reference->vaddr);
	switch (reference->kind) {
	case REFERENCE_CALL:
	case REFERENCE_JUMP:
		if (insn == NO_INDEX)
			listing_set_irregular(listing, "other code jumps into it");
		else
			listing->infos[insn].is_side_entry = true;
		listing->graph->called_by_untraced = true;
		listing->graph->address_escapes = true;
		break;
	case REFERENCE_STRAY:
		if (insn != NO_INDEX)
			listing->infos[insn].is_landing_pad = true;
		return;
	case REFERENCE_ACCESS:
		listing_set_irregular(listing, "its code is used as data");
		return;
	case REFERENCE_ADDRESS:
		if (insn == NO_INDEX)
			listing_set_irregular(listing, "its code is used as data");
		break;
	case REFERENCE_NUMBER:
		if (insn != NO_INDEX && !is_plausible_label(listing, reference, insn))
			return;
		break;
	}
	if (insn == NO_INDEX)
		return;
	listing->infos[insn].is_label = true;
	listing->infos[insn].is_named_by_code |=
		image_is_code(listing->program->image, reference->from);
}

static void apply_references(struct listing *listing, const struct reference *references,
			     struct range part)
{
	for (size_t i = COUNT_BELOW(references, vaddr, part.start);
	     i < arrlenu(references) && references[i].vaddr < part.end; i++) {
		if (ranges_hold(listing->switch_tables, references[i].from))
			continue;
		if (references[i].vaddr == listing->graph->function->entry)
			refer_to_entry(listing, &references[i]);
		else
			refer_to_middle(listing, &references[i]);
	}
}

static bool has_labels(const struct listing *listing)
{
	FOR_EACH(info, listing->infos)
		if (info->is_label)
			return true;
	return false;
}

/*
 * Code that nothing is known to reach may be where an open jump goes. That guess is all that tells
 * a tail call from a jump through a table of some unknown form.
 */
void listing_adopt_orphans(struct listing *listing)
{
	for (uint32_t i = 0; i < arrlenu(listing->infos); i++)
		if (listing->graph->insns[i].flow != FLOW_TRAP && listing_is_orphan(listing, i))
			listing->infos[i].is_label = true;
}

/*
 * The straight line before a non-local jump loads another frame's sp and fp. A computed goto keeps
 * fp, and a tail call pops it.
 */
static void check_nonlocal(struct listing *listing, struct dispatch *dispatch)
{
	const struct insn *insns = listing->graph->insns;
	bool sets_sp = false, sets_fp = false;
	uint32_t first = dispatch->insn;
	if (dispatch->cases)
		return;
	while (!(sets_sp && sets_fp)) {
		if (first == 0 || insns[first - 1].flow != FLOW_NEXT ||
		    listing->infos[first].last_predecessor != NO_INDEX)
			return;
		const struct insn *insn = &insns[--first];
		sets_sp |= insn->sets_sp && insn->action == ACTION_MOVE && insn->source != REG_FP;
		sets_fp |= insn->action == ACTION_MOVE && insn->destination == REG_FP;
	}
	dispatch->is_nonlocal = true;
	for (; first <= dispatch->insn; first++)
		listing->infos[first].leaves_stack = true;
}

void listing_find_labels(struct listing *listing, const struct references *references)
{
	FOR_EACH(dispatch, listing->dispatches)
		check_nonlocal(listing, dispatch);
	FOR_EACH(part, listing->graph->function->parts)
		apply_references(listing, references->to_code, *part);
	if (!has_open_jump(listing))
		return;
	listing_adopt_orphans(listing);
	bool is_goto = has_labels(listing);
	FOR_EACH(dispatch, listing->dispatches)
		dispatch->is_goto = is_goto && !dispatch->cases && !dispatch->is_nonlocal;
}

/* A garbage collector's tables list return addresses, to which nothing jumps. */
void listing_drop_return_labels(struct listing *listing)
{
	FOR_EACH(dispatch, listing->dispatches)
		if (dispatch->is_goto)
			return;
	for (uint32_t i = 1; i < arrlenu(listing->infos); i++) {
		struct insn_info *info = &listing->infos[i];
		if (info->is_label && !info->is_named_by_code && !info->is_side_entry &&
		    insn_is_call(&listing->graph->insns[i - 1]) &&
		    listing_continues(listing, i - 1))
			info->is_label = false;
	}
}

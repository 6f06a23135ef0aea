/*
 * Unwind tables can be missing, and say nothing of what inline assembly pushes, so heights are
 * carried along the paths from the entry. Where paths disagree, a height is unknown. The tables
 * give the start for code that is entered in other ways.
 */
#include "cfg/heights.h"

enum {
	FIRST_ALIGNMENT = 16 /* Of the stack with which a process begins. */
};

struct walk {
	struct listing *listing;
	struct heights *heights;
	uint32_t *pending;
	uint32_t round;
};

static int32_t lowered(int32_t height, int32_t added)
{
	int64_t result = (int64_t)height - added;
	return height == HEIGHT_UNKNOWN || result < INT32_MIN || result > INT32_MAX
		       ? HEIGHT_UNKNOWN
		       : (int32_t)result;
}

static int32_t height_of(struct heights heights, uint8_t reg)
{
	if (reg == REG_SP)
		return heights.sp;
	return reg == REG_FP ? heights.fp : HEIGHT_UNKNOWN;
}

/* The height of what the instruction puts in `reg`. */
static int32_t copied_height(struct heights before, const struct insn *insn, uint8_t reg)
{
	if (insn->destination != reg || insn->width != sizeof(uint64_t))
		return HEIGHT_UNKNOWN;
	if (insn->action == ACTION_MOVE)
		return height_of(before, insn->source);
	if (insn->action == ACTION_ADDRESS && insn->operand.index == REG_NONE)
		return lowered(height_of(before, insn->operand.base), insn->operand.displacement);
	return HEIGHT_UNKNOWN;
}

struct heights heights_after(struct heights before, const struct insn *insn)
{
	struct heights after = before;
	if (insn->action == ACTION_LEAVE)
		after.sp = lowered(before.fp, sizeof(uint64_t));
	else if (insn->sets_sp)
		after.sp = copied_height(before, insn, REG_SP);
	else
		after.sp = lowered(before.sp, insn->sp_change);
	if (insn->writes & REG_BIT(REG_FP))
		after.fp = copied_height(before, insn, REG_FP);
	return after;
}

static bool is_based_on(struct frame_rule rule, uint8_t reg)
{
	return rule.reg == reg && !rule.indirect;
}

static bool merge(int32_t *known, int32_t other)
{
	if (*known == other || *known == HEIGHT_UNKNOWN)
		return false;
	*known = HEIGHT_UNKNOWN;
	return true;
}

/* What an earlier walk found is surer, and stays. */
static void check_against(struct walk *walk, uint32_t insn, struct heights arriving)
{
	const struct heights *known = &walk->heights[insn];
	if (arriving.is_live && is_based_on(walk->listing->graph->frames[insn], REG_SP) &&
	    arriving.sp != HEIGHT_UNKNOWN && known->sp != HEIGHT_UNKNOWN &&
	    arriving.sp != known->sp)
		walk->listing->graph->is_loose = true;
}

static void arrive(struct walk *walk, uint32_t insn, struct heights arriving)
{
	struct heights *known = &walk->heights[insn];
	if (known->round == 0) {
		*known = arriving;
		arrput(walk->pending, insn);
	} else if (known->round != arriving.round) {
		check_against(walk, insn, arriving);
	} else {
		bool sp_changed = merge(&known->sp, arriving.sp);
		if (merge(&known->fp, arriving.fp) || sp_changed)
			arrput(walk->pending, insn);
	}
}

/* A call leaves the frame as it was; if the tables say otherwise, what follows is another path. */
static bool ends_path(const struct listing *listing, uint32_t call)
{
	const struct graph *graph = listing->graph;
	uint32_t next = call + 1;
	while (graph->insns[next].is_padding && !listing->infos[next].ends_part)
		next++;
	return graph->frames[next].reg != REG_NONE &&
	       (graph->frames[call].reg != graph->frames[next].reg ||
		graph->frames[call].offset != graph->frames[next].offset);
}

/* Where the tables come back to sp, or follow it through a computed change, they know best. */
static void adopt_declared(const struct graph *graph, uint32_t insn, struct heights *after)
{
	struct frame_rule from = graph->frames[insn];
	struct frame_rule to = graph->frames[insn + 1];
	if (!is_based_on(to, REG_SP) || from.reg == REG_NONE)
		return;
	bool is_told =
		from.reg != REG_SP || (graph->insns[insn].sets_sp && from.offset != to.offset);
	if (is_told && (after->sp == HEIGHT_UNKNOWN || (from.reg != REG_SP && from.reg != REG_FP)))
		after->sp = to.offset;
}

/*
 * After a loop that probes the stack, an epilogue may have no tables and count its way back to fp.
 * The height is then unknown or, while the loop has been walked only once, too low.
 */
static void adopt_popped_frame(const struct graph *graph, uint32_t index, struct heights before,
			       struct heights *after)
{
	const struct insn *insn = &graph->insns[index];
	const int32_t saved_fp = HEIGHT_EMPTY + sizeof(uint64_t);
	if (before.sp < saved_fp && before.fp == saved_fp && insn->sp_change == sizeof(uint64_t) &&
	    insn->writes & REG_BIT(REG_FP) && is_based_on(graph->frames[index], REG_FP))
		after->sp = HEIGHT_EMPTY;
}

/*
 * A process begins with an aligned stack, whose top word is argc. Once that has been popped,
 * aligning takes sp back to where it was.
 */
static void adopt_first_stack(const struct listing *listing, const struct insn *insn,
			      struct heights before, struct heights *after)
{
	if (before.sp == 0 && insn->action == ACTION_AND && insn->destination == REG_SP &&
	    insn->immediate == -FIRST_ALIGNMENT &&
	    listing->graph->function->entry == listing->program->image->entry)
		after->sp = HEIGHT_EMPTY;
}

static void visit(struct walk *walk, uint32_t index)
{
	const struct listing *listing = walk->listing;
	const struct insn_info *info = &listing->infos[index];
	const struct insn *insn = &listing->graph->insns[index];
	struct heights after = heights_after(walk->heights[index], insn);
	if (info->target != NO_INDEX)
		arrive(walk, info->target, after);
	if (info->dispatches)
		FOR_EACH(target, listing_dispatch(listing, index)->cases)
			arrive(walk, *target, after);
	if (!listing_continues(listing, index) || (insn_is_call(insn) && ends_path(listing, index)))
		return;
	adopt_declared(listing->graph, index, &after);
	adopt_popped_frame(listing->graph, index, walk->heights[index], &after);
	adopt_first_stack(listing, insn, walk->heights[index], &after);
	arrive(walk, index + 1, after);
}

/* With no rule declared, code is taken to have the frame `otherwise`. */
static void walk_from(struct walk *walk, uint32_t insn, struct heights otherwise, bool is_live)
{
	struct frame_rule rule = walk->listing->graph->frames[insn];
	struct heights start = otherwise;
	if (walk->heights[insn].round)
		return;
	if (rule.reg != REG_NONE) {
		start.sp = is_based_on(rule, REG_SP) ? rule.offset : HEIGHT_UNKNOWN;
		start.fp = is_based_on(rule, REG_FP) ? rule.offset : HEIGHT_UNKNOWN;
	}
	start.round = ++walk->round;
	start.is_live = is_live;
	arrive(walk, insn, start);
	while (arrlenu(walk->pending))
		visit(walk, arrpop(walk->pending));
}

static struct heights heights_at_goto(const struct walk *walk)
{
	FOR_EACH(dispatch, walk->listing->dispatches)
		if (dispatch->is_goto && walk->heights[dispatch->insn].round)
			return walk->heights[dispatch->insn];
	return (struct heights){ .sp = HEIGHT_UNKNOWN, .fp = HEIGHT_UNKNOWN };
}

struct heights *listing_find_heights(struct listing *listing)
{
	uint32_t count = arrlenu(listing->infos);
	struct walk walk = { .listing = listing,
			     .heights = xcalloc(count, sizeof(struct heights)) };
	walk_from(&walk, 0, (struct heights){ .sp = HEIGHT_EMPTY, .fp = HEIGHT_UNKNOWN }, true);
	struct heights at_goto = heights_at_goto(&walk);
	for (uint32_t i = 1; i < count; i++)
		if (listing->infos[i].is_label || listing->infos[i].is_landing_pad)
			walk_from(&walk, i, at_goto, true);
	for (uint32_t i = 1; i < count; i++)
		if (!listing->graph->insns[i].is_padding)
			walk_from(&walk, i,
				  walk.heights[i - 1].round ? walk.heights[i - 1] : walk.heights[0],
				  false);
	for (uint32_t i = 1; i < count; i++)
		walk_from(&walk, i, walk.heights[i - 1], false);
	arrfree(walk.pending);
	return walk.heights;
}

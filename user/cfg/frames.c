/* Settles each instruction's frame rule, and what the function does with its stack. */
#include "cfg/heights.h"
#include "cfg/values.h"

#include <sys/syscall.h>

static struct frame_rule choose_rule(struct frame_rule declared, struct heights heights)
{
	bool knows_fp = heights.fp != HEIGHT_UNKNOWN;
	if (heights.sp != HEIGHT_UNKNOWN && !(knows_fp && declared.reg == REG_FP))
		return (struct frame_rule){ .reg = REG_SP, .offset = heights.sp };
	if (knows_fp)
		return (struct frame_rule){ .reg = REG_FP, .offset = heights.fp };
	if (declared.indirect || (declared.reg != REG_SP && declared.reg != REG_FP))
		return declared;
	return (struct frame_rule){ .reg = REG_NONE };
}

/* A copy looks for its frame only where control comes from other code, or goes to it. */
static bool needs_frame(const struct listing *listing, uint32_t index)
{
	const struct insn_info *info = &listing->infos[index];
	return info->site != NO_INDEX || info->is_label || info->is_landing_pad || !index ||
	       (listing_continues(listing, index - 1) &&
		insn_is_call(&listing->graph->insns[index - 1]));
}

static void settle_rules(struct listing *listing, const struct heights *heights)
{
	struct graph *graph = listing->graph;
	for (size_t i = 0; i < arrlenu(graph->insns); i++) {
		struct frame_rule rule = choose_rule(graph->frames[i], heights[i]);
		graph->frames[i] = rule;
		if (heights[i].is_live && heights[i].sp > (int64_t)graph->frame_size)
			graph->frame_size = heights[i].sp;
		if ((graph->insns[i].is_padding && !heights[i].is_live) ||
		    listing->infos[i].leaves_stack)
			continue;
		/* Nor could the loader show a handler its true return address. */
		graph->reads_return_address |= rule.reg == REG_NONE;
		graph->is_loose |= rule.reg == REG_NONE && needs_frame(listing, i);
		/* Accesses through such a frame cannot be compared with sp. */
		graph->uses_red_zone |=
			!listing->infos[i].is_away &&
			(rule.indirect || (rule.reg != REG_SP && rule.reg != REG_FP));
	}
}

/* Aligning sp loses its height, but the constant steps that follow still add to the frame. */
static void add_aligned_frame(struct graph *graph, const struct heights *heights)
{
	int64_t size = HEIGHT_EMPTY;
	for (size_t i = 0; i < arrlenu(graph->insns) && graph->insns[i].flow == FLOW_NEXT; i++) {
		size -= graph->insns[i].sp_change;
		if (heights[i].sp == HEIGHT_UNKNOWN && size > graph->frame_size &&
		    size <= INT32_MAX)
			graph->frame_size = size;
	}
}

static void check_access(struct graph *graph, const struct insn *insn, struct heights heights)
{
	const struct operand *operand = &insn->operand;
	int64_t base = operand->base == REG_SP ? heights.sp : heights.fp;
	if (!operand->in_memory || insn->destination == REG_SP ||
	    (operand->base != REG_SP && operand->base != REG_FP))
		return;
	int64_t height = base - operand->displacement;
	int64_t bottom = heights.sp == HEIGHT_UNKNOWN ? (int64_t)graph->frame_size : heights.sp;
	bool is_below = operand->base == REG_SP ? operand->displacement < 0
						: base != HEIGHT_UNKNOWN && height > bottom;
	bool only_computes = insn->action == ACTION_ADDRESS;
	graph->uses_red_zone |= is_below && !(insn == graph->insns && graph->checks_stack);
	graph->touches_red_zone |= is_below && !only_computes;
	graph->reads_return_address |= base != HEIGHT_UNKNOWN && height > 0 &&
				       height <= HEIGHT_EMPTY && !only_computes &&
				       operand->index == REG_NONE;
}

/* alloca and arrays of variable length load sp too, but only with what came from it. */
static bool switches_stack(const struct listing *listing, uint32_t insn)
{
	struct tracker tracker = tracker_new(listing);
	tracker.follows_throws = true;
	struct values values = tracker_results(&tracker, insn);
	tracker_free(&tracker);
	for (size_t i = 0; i < values.count; i++)
		if (values.items[i].kind == VALUE_STACK)
			return false;
	return true;
}

/*
 * A realigned frame is left by way of the register that the unwind tables name. gcc may have put
 * another in its place, but the next rule still shows that sp is back.
 */
static bool returns_to_frame(const struct graph *graph, uint32_t index)
{
	const struct insn *insn = &graph->insns[index];
	const struct frame_rule *rule = &graph->frames[index];
	uint8_t source = insn->action == ACTION_ADDRESS ? insn->operand.base : insn->source;
	if (rule->indirect || rule->reg == REG_NONE)
		return false;
	return rule->reg == source ||
	       (rule->reg != REG_SP && rule->reg != REG_FP && insn->action == ACTION_ADDRESS &&
		index + 1 < arrlenu(graph->frames) && rule[1].reg == REG_SP &&
		rule[1].offset + (int64_t)insn->operand.displacement == rule->offset);
}

static bool loads_own_stack(const struct graph *graph, uint32_t index, struct heights heights)
{
	const struct insn *insn = &graph->insns[index];
	return insn->action == ACTION_LEAVE || returns_to_frame(graph, index) ||
	       heights_after(heights, insn).sp != HEIGHT_UNKNOWN;
}

/* Whether the next instruction runs after this one, and in no other way. */
static bool goes_straight_on(const struct listing *listing, uint32_t index)
{
	const struct insn_info *next = &listing->infos[index + 1];
	return listing->graph->insns[index].flow != FLOW_BRANCH &&
	       listing_continues(listing, index) && next->last_predecessor == NO_INDEX &&
	       !next->is_label && !next->is_side_entry && !next->is_landing_pad;
}

/* Where the straight line from this instruction is back on the frame's own stack; or NO_INDEX. */
static uint32_t find_way_back(const struct listing *listing, uint32_t index,
			      const struct heights *heights)
{
	while (goes_straight_on(listing, index++))
		if (listing->graph->insns[index].sets_sp)
			return loads_own_stack(listing->graph, index, heights[index]) ? index
										      : NO_INDEX;
	return NO_INDEX;
}

/* The end of the straight line from this instruction, if it resumes other code; or NO_INDEX. */
static uint32_t find_resumption(const struct listing *listing, uint32_t index)
{
	const struct insn_info *infos = listing->infos;
	while (listing->graph->insns[index].flow == FLOW_NEXT)
		if (!goes_straight_on(listing, index++))
			return NO_INDEX;
	const struct dispatch *dispatch =
		infos[index].dispatches ? listing_dispatch(listing, index) : NULL;
	return infos[index].returns || (dispatch && !dispatch->cases && !dispatch->is_goto)
		       ? index
		       : NO_INDEX;
}

/* A coroutine's switch needs no frame once it has loaded the other stack, if it only leaves. */
static void leave_stack(struct listing *listing, uint32_t first)
{
	uint32_t last = find_resumption(listing, first);
	if (last == NO_INDEX) {
		listing->graph->is_loose = listing->graph->stays_on_other_stack = true;
		return;
	}
	listing->graph->switches_stacks = true;
	if (listing->infos[last].dispatches)
		listing_dispatch(listing, last)->is_nonlocal = true;
	for (uint32_t at = first; at <= last; at++)
		listing->infos[at].leaves_stack = true;
}

/* A function that only borrows a stack, as OCaml's do to call C, keeps its frame meanwhile. */
static void find_switches_of_stack(struct listing *listing, const struct heights *heights)
{
	for (uint32_t i = 0; i < arrlenu(listing->infos); i++) {
		if (!listing->graph->insns[i].sets_sp || listing->infos[i].leaves_stack ||
		    !heights[i].is_live || loads_own_stack(listing->graph, i, heights[i]))
			continue;
		uint32_t back = find_way_back(listing, i, heights);
		if (back == NO_INDEX && switches_stack(listing, i))
			leave_stack(listing, i);
		for (uint32_t at = i; back != NO_INDEX && at <= back; at++)
			listing->infos[at].is_away = true;
	}
}

static void check_insn(struct listing *listing, uint32_t index, struct heights heights)
{
	struct graph *graph = listing->graph;
	const struct insn *insn = &graph->insns[index];
	check_access(graph, insn, heights);
	if (!heights.is_live)
		return;
	graph->is_loose |= listing->infos[index].is_side_entry && heights.sp != HEIGHT_EMPTY;
	if (listing->infos[index].leaves_stack) {
		graph->reads_return_address = graph->uses_red_zone = true;
		return;
	}
	graph->reads_return_address |= insn->sp_change > 0 && heights.sp == HEIGHT_EMPTY;
}

static void check_jump_away(struct listing *listing, struct site *site, struct heights heights)
{
	struct graph *graph = listing->graph;
	if (heights.sp == HEIGHT_EMPTY)
		return;
	if (graph->is_fragment ||
	    !function_ends_at(listing->program->image, graph->function, site->target)) {
		graph->is_loose |= heights.is_live;
		return;
	}
	site->kind = SITE_UNTRACED;
	site->callee = NO_INDEX;
}

static void check_exits(struct listing *listing, const struct heights *heights)
{
	struct graph *graph = listing->graph;
	FOR_EACH(listed, listing->sites)
		if (listed->site.is_tail && !listing->infos[listed->insn].dispatches)
			check_jump_away(
				listing, &listed->site,
				heights_after(heights[listed->insn], &graph->insns[listed->insn]));
	for (uint32_t i = 0; i < arrlenu(listing->infos); i++)
		graph->is_loose |= listing->infos[i].returns && heights[i].is_live &&
				   !listing->infos[i].leaves_stack && heights[i].sp != HEIGHT_EMPTY;
}

static bool may_have_label_without_frame(const struct listing *listing,
					 const struct heights *heights)
{
	for (uint32_t i = 0; i < arrlenu(listing->infos); i++)
		if (listing->infos[i].is_label && heights[i].sp <= HEIGHT_EMPTY)
			return true;
	return false;
}

/* A jump of a fragment leaves it, and if that is for one of its own labels, enters it again. */
static void settle_open_jumps(struct listing *listing, const struct heights *heights)
{
	const struct graph *graph = listing->graph;
	bool has_low_label = listing->dispatches && may_have_label_without_frame(listing, heights);
	FOR_EACH(dispatch, listing->dispatches) {
		int32_t height =
			heights_after(heights[dispatch->insn], &graph->insns[dispatch->insn]).sp;
		bool returns = height == 0; /* It has popped its return address. */
		if (dispatch->cases || dispatch->is_nonlocal || graph->is_fragment || returns) {
			dispatch->is_goto = false;
		} else if (graph->is_loose || height == HEIGHT_EMPTY) {
			dispatch->is_tail_call = true;
			dispatch->is_goto &= graph->is_loose || has_low_label;
		} else {
			dispatch->is_goto = true;
		}
	}
}

static void loosen(struct listing *listing)
{
	struct graph *graph = listing->graph;
	graph->reads_return_address = graph->address_escapes = true;
	if (!graph->is_fragment)
		return;
	listing_adopt_orphans(listing);
	FOR_EACH(info, listing->infos)
		info->is_side_entry |= info->is_label;
}

/* Whether a system call may go on in another task or on another stack. */
static bool may_start_thread(const struct listing *listing, uint32_t syscall)
{
	struct tracker tracker = tracker_new(listing);
	struct values numbers = tracker_register(&tracker, REG_SYSCALL_NUMBER, syscall);
	tracker_free(&tracker);
	for (size_t i = 0; i < numbers.count; i++) {
		uint64_t number = numbers.items[i].offset;
		if (numbers.items[i].kind != VALUE_CONSTANT || number == SYS_clone ||
		    number == SYS_clone3 || number == SYS_fork || number == SYS_vfork ||
		    number == SYS_rt_sigreturn)
			return true;
	}
	return numbers.count == MAX_VALUES;
}

void listing_find_frames(struct listing *listing)
{
	struct graph *graph = listing->graph;
	listing_read_frames(listing);
	AUTO(free) struct heights *heights = listing_find_heights(listing);
	graph->checks_stack = insns_check_stack(graph->insns, arrlenu(graph->insns));
	if (heights[0].sp == HEIGHT_UNKNOWN && heights[0].fp <= HEIGHT_EMPTY)
		listing_set_irregular(listing,
				      "it is entered with a frame that is not on the stack");
	graph->is_fragment = heights[0].sp != HEIGHT_EMPTY && !graph->irregular;
	graph->is_loose |= graph->is_fragment;
	find_switches_of_stack(listing, heights);
	settle_rules(listing, heights);
	add_aligned_frame(graph, heights);
	for (uint32_t i = 0; i < arrlenu(listing->infos); i++) {
		check_insn(listing, i, heights[i]);
		if (graph->insns[i].is_syscall && may_start_thread(listing, i))
			graph->may_start_thread = true;
	}
	check_exits(listing, heights);
	settle_open_jumps(listing, heights);
	if (graph->is_loose)
		loosen(listing);
}

bool block_checks_return(const struct graph *graph, const struct block *block)
{
	if (!block->follows_call || !graph->uses_red_zone)
		return false;
	for (uint32_t i = block->first_insn; i <= block_last_index(block); i++) {
		const struct operand *operand = &graph->insns[i].operand;
		if (operand->base == REG_SP && operand->displacement == -HEIGHT_EMPTY)
			return !graph->insns[i].stores;
	}
	return false;
}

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
		if (rule.reg == REG_NONE && needs_frame(listing, i))
			listing_set_irregular(listing,
					      "its frame cannot be found at a call or a label");
		/* Accesses through such a frame cannot be compared with sp. */
		graph->uses_red_zone |= rule.indirect || (rule.reg != REG_SP && rule.reg != REG_FP);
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
	graph->uses_red_zone |= operand->base == REG_SP && operand->displacement < 0;
	if (base == HEIGHT_UNKNOWN)
		return;
	int64_t height = base - operand->displacement;
	graph->uses_red_zone |=
		height > (heights.sp == HEIGHT_UNKNOWN ? (int64_t)graph->frame_size : heights.sp);
	graph->reads_return_address |= height > 0 && height <= HEIGHT_EMPTY &&
				       insn->action != ACTION_ADDRESS && operand->index == REG_NONE;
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

static bool loads_other_stack(const struct listing *listing, uint32_t index, struct heights heights)
{
	const struct insn *insn = &listing->graph->insns[index];
	return insn->sets_sp && heights.is_live && insn->action != ACTION_LEAVE &&
	       !returns_to_frame(listing->graph, index) &&
	       heights_after(heights, insn).sp == HEIGHT_UNKNOWN && switches_stack(listing, index);
}

/* The end of the straight line from this instruction, if it resumes other code; or NO_INDEX. */
static uint32_t find_resumption(const struct listing *listing, uint32_t index)
{
	const struct insn_info *infos = listing->infos;
	while (listing->graph->insns[index].flow == FLOW_NEXT) {
		if (!listing_continues(listing, index++) ||
		    infos[index].last_predecessor != NO_INDEX || infos[index].is_label ||
		    infos[index].is_side_entry || infos[index].is_landing_pad)
			return NO_INDEX;
	}
	const struct dispatch *dispatch =
		infos[index].dispatches ? listing_dispatch(listing, index) : NULL;
	return infos[index].returns || (dispatch && !dispatch->cases && !dispatch->is_goto)
		       ? index
		       : NO_INDEX;
}

/* A coroutine's switch needs no frame once it has loaded the other stack, if it only leaves. */
static void find_switches_of_stack(struct listing *listing, const struct heights *heights)
{
	for (uint32_t i = 0; i < arrlenu(listing->infos); i++) {
		if (listing->infos[i].leaves_stack || !loads_other_stack(listing, i, heights[i]))
			continue;
		uint32_t last = find_resumption(listing, i);
		if (last == NO_INDEX) {
			listing_set_irregular(listing, "it switches stacks");
			return;
		}
		listing->graph->switches_stacks = true;
		if (listing->infos[last].dispatches)
			listing_dispatch(listing, last)->is_nonlocal = true;
		for (uint32_t at = i; at <= last; at++)
			listing->infos[at].leaves_stack = true;
	}
}

static void check_insn(struct listing *listing, uint32_t index, struct heights heights)
{
	struct graph *graph = listing->graph;
	const struct insn *insn = &graph->insns[index];
	check_access(graph, insn, heights);
	if (!heights.is_live)
		return;
	if (listing->infos[index].is_side_entry && heights.sp != HEIGHT_EMPTY)
		listing_set_irregular(listing, "other code jumps into its frame");
	if (listing->infos[index].leaves_stack) {
		graph->reads_return_address = graph->uses_red_zone = true;
		return;
	}
	graph->reads_return_address |= insn->sp_change > 0 && heights.sp == HEIGHT_EMPTY;
}

static void check_site(struct listing *listing, struct listed_site *listed, struct heights heights)
{
	struct site *site = &listed->site;
	int32_t height = heights_after(heights, &listing->graph->insns[listed->insn]).sp;
	bool is_empty = height == HEIGHT_EMPTY;
	if (listing->infos[listed->insn].dispatches) {
		struct dispatch *dispatch = listing_dispatch(listing, listed->insn);
		bool is_open = !dispatch->cases && !dispatch->is_nonlocal;
		bool returns = is_open && height == 0; /* It has popped its return address. */
		dispatch->is_tail_call = is_open && is_empty;
		dispatch->is_goto = !returns && (dispatch->is_goto || (is_open && !is_empty));
	} else if (!is_empty && function_ends_at(listing->program->image, listing->graph->function,
						 site->target)) {
		site->kind = SITE_UNTRACED;
		site->callee = NO_INDEX;
	} else if (!is_empty && heights.is_live) {
		listing_set_irregular(listing, "it jumps away without leaving its frame");
	}
}

static void check_exits(struct listing *listing, const struct heights *heights)
{
	FOR_EACH(listed, listing->sites)
		if (listed->site.is_tail)
			check_site(listing, listed, heights[listed->insn]);
	for (uint32_t i = 0; i < arrlenu(listing->infos); i++)
		if (listing->infos[i].returns && heights[i].is_live &&
		    !listing->infos[i].leaves_stack && heights[i].sp != HEIGHT_EMPTY)
			listing_set_irregular(listing, "it returns without leaving its frame");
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
	listing_read_frames(listing);
	AUTO(free) struct heights *heights = listing_find_heights(listing);
	if (heights[0].sp != HEIGHT_EMPTY)
		listing_set_irregular(listing, "it is entered with a frame already made");
	find_switches_of_stack(listing, heights);
	settle_rules(listing, heights);
	add_aligned_frame(listing->graph, heights);
	for (uint32_t i = 0; i < arrlenu(listing->infos); i++) {
		check_insn(listing, i, heights[i]);
		if (listing->graph->insns[i].is_syscall && may_start_thread(listing, i))
			listing->graph->may_start_thread = true;
	}
	check_exits(listing, heights);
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

/*
 * A switch of a usual form indexes a table of the copy's own. Any other jump looks its target up in
 * a table with an entry for each byte between the first and the last target in the function's body.
 * The tables lie after the code, so the distance to a target is negative, and every other entry
 * holds its own index. Computed gotos have a quicker kind of table if a register is dead at all of
 * them. The few targets in cold parts are compared one by one, as are those of an indexed switch
 * whose checks have failed. What is left is a tail call, or a jump that the plan did not foresee:
 * then the loader moves the thread, and records a break on either side.
 */
#include "promote/jumps.h"

#include "arch/x86_64/table_jump.h"
#include "base/search.h"
#include "binary/linkage.h"
#include "promote/calls.h"
#include "promote/refusals.h"
#include "promote/tail_links.h"

#include <string.h>

struct target {
	uint64_t vaddr;
	label code;
};

struct dispatch {
	struct target *targets; /* By address. */
	struct range span;	/* Of those in the table. */
	struct scratch scratch; /* The first holds the target. */
	label table;
	bool is_fallback; /* It has no table. */
	enum reg spare;	  /* If not REG_NONE, the table is one for emit_label_lookup. */
};

static const struct site *tail_site(const struct graph *graph, const struct block *block)
{
	const struct edge *last = &graph->edges[block->first_edge + block->edge_count - 1];
	return last->kind == EDGE_CALL ? &graph->sites[last->site] : NULL;
}

static enum edge_kind first_edge_kind(const struct graph *graph, const struct block *block)
{
	return block->edge_count ? graph->edges[block->first_edge].kind : EDGE_EXIT;
}

bool ends_in_indirect_jump(const struct graph *graph, const struct block *block)
{
	enum edge_kind kind = first_edge_kind(graph, block);
	if (kind != EDGE_CALL)
		return kind == EDGE_CASE || kind == EDGE_GOTO;
	const struct site *site = tail_site(graph, block);
	return site->is_tail && site->kind == SITE_INDIRECT;
}

/* All computed gotos share one table, and so they must use the same registers. */
static regset live_after(const struct writer *writer, uint32_t index)
{
	const struct graph *graph = writer->graph;
	regset live = writer->liveness->blocks[index].at_end;
	if (first_edge_kind(graph, &graph->blocks[index]) == EDGE_GOTO)
		FOR_EACH(edge, graph->edges)
			if (edge->kind == EDGE_GOTO)
				live |= writer->liveness->blocks[edge->from].at_end;
	return live;
}

static label way_to(struct writer *writer, const struct dispatch *dispatch, uint32_t edge)
{
	uint32_t to = writer->graph->edges[edge].to;
	if (!dispatch->scratch.saved && writer->counter_of[edge] == NO_INDEX)
		return block_label(writer, to);
	label start = label_new(writer->as);
	struct detour detour = detour_begin(writer, start);
	if (writer->graph->edges[edge].from == OUTSIDE) {
		writer->now.insn = writer->graph->blocks[to].first_insn;
		note_outside(writer);
	}
	scratch_release(writer, &dispatch->scratch);
	write_edge(writer, edge, NO_INDEX);
	detour_end(writer, detour);
	return start;
}

/* False for a target in a cold part, which is in no table. */
static bool span_include(struct range *span, const struct graph *graph, uint64_t vaddr)
{
	if (!range_holds(graph->function->parts[0], vaddr))
		return false;
	if (!span->end || vaddr < span->start)
		span->start = vaddr;
	if (vaddr >= span->end)
		span->end = vaddr + 1;
	return true;
}

uint64_t lookups_size(const struct graph *graph)
{
	enum {
		COMPARISON_SIZE = 16
	};
	uint64_t entries = 0, gotos = 0, cold_labels = 0;
	struct range labels = { 0 };
	FOR_EACH(block, graph->blocks) {
		enum edge_kind kind = first_edge_kind(graph, block);
		struct range cases = { 0 };
		for (uint32_t i = 0; kind == EDGE_CASE && i < block->edge_count; i++)
			span_include(&cases, graph,
				     graph->blocks[graph->edges[block->first_edge + i].to].vaddr);
		entries += cases.end - cases.start;
		gotos += kind == EDGE_GOTO;
		cold_labels += block->is_label && !span_include(&labels, graph, block->vaddr);
	}
	return entries * sizeof(int32_t) +
	       (gotos ? labels.end - labels.start : 0) * LABEL_ENTRY_SIZE +
	       gotos * cold_labels * COMPARISON_SIZE;
}

static void add_target(struct writer *writer, struct dispatch *dispatch, uint32_t edge)
{
	uint64_t vaddr = writer->graph->blocks[writer->graph->edges[edge].to].vaddr;
	arrput(dispatch->targets, ((struct target){ vaddr, way_to(writer, dispatch, edge) }));
	if (!dispatch->is_fallback)
		span_include(&dispatch->span, writer->graph, vaddr);
}

/* Returns the section to go back to. */
static enum section begin_table(struct assembler *as, struct dispatch *dispatch)
{
	enum section section = as->section;
	ARRAY_SORT(dispatch->targets, compare_leading_address);
	as->section = SECTION_DATA;
	dispatch->table = label_new(as);
	label_bind(as, dispatch->table);
	return section;
}

static void write_table(struct writer *writer, struct dispatch *dispatch)
{
	struct assembler *as = writer->as;
	enum section section = begin_table(as, dispatch);
	int32_t index = 0;
	FOR_EACH(target, dispatch->targets) {
		if (!range_holds(dispatch->span, target->vaddr))
			continue;
		for (; dispatch->span.start + index < target->vaddr; index++)
			emit_data(as, &index, sizeof(index));
		emit_distance(as, target->code, (int32_t)sizeof(index) * index++);
	}
	as->section = section;
}

static void write_label_table(struct writer *writer, struct dispatch *dispatch)
{
	struct assembler *as = writer->as;
	enum section section = begin_table(as, dispatch);
	uint64_t next = dispatch->span.end - 1;
	for (size_t i = arrlenu(dispatch->targets); i-- > 0;) {
		const struct target *target = &dispatch->targets[i];
		if (!range_holds(dispatch->span, target->vaddr))
			continue;
		emit_zeros(as, (next - target->vaddr) * LABEL_ENTRY_SIZE);
		emit_distance_from(as, target->vaddr, target->code);
		emit_zeros(as, LABEL_ENTRY_SIZE - sizeof(int32_t));
		next = target->vaddr - 1;
	}
	emit_zeros(as, -arrlenu(as->bytes[SECTION_DATA]) % sizeof(int32_t));
	as->section = section;
}

static void find_targets(struct writer *writer, const struct block *block,
			 struct dispatch *dispatch)
{
	const struct graph *graph = writer->graph;
	enum edge_kind kind = first_edge_kind(graph, block);
	for (uint32_t i = 0; kind == EDGE_CASE && i < block->edge_count; i++)
		add_target(writer, dispatch, block->first_edge + i);
	if (kind == EDGE_GOTO)
		FOR_EACH(target, graph->blocks)
			if (target->is_label)
				add_target(writer, dispatch, target->resume_edge);
	write_table(writer, dispatch);
}

static void write_lookup(struct writer *writer, const struct dispatch *dispatch, label missing)
{
	struct range span = dispatch->span;
	emit_measure_target(writer->as, &dispatch->scratch, span.start, span.end - span.start,
			    false, missing);
	emit_translate_target(writer->as, &dispatch->scratch, dispatch->table, missing);
	writer->now.is_own = true;
	note_position(writer);
	emit_jump_to_register(writer->as, dispatch->scratch.first);
}

/* For a target that is not in the table. */
static void write_other_targets(struct writer *writer, const struct block *block,
				const struct dispatch *dispatch)
{
	struct assembler *as = writer->as;
	const struct scratch *scratch = &dispatch->scratch;
	FOR_EACH(target, dispatch->targets)
		if (!range_holds(dispatch->span, target->vaddr))
			emit_branch_if_target_is(as, scratch, target->vaddr, target->code);
	const struct site *site = tail_site(writer->graph, block);
	if (!site) {
		emit_stray_jump(as, scratch);
		return;
	}
	struct range inside = writer->graph->function->parts[0];
	label stray = label_new(as);
	inside.start++;
	emit_measure_target(as, scratch, inside.start, inside.end - inside.start, true, stray);
	struct detour detour = detour_begin(writer, stray);
	emit_recover_target(as, scratch, inside.start);
	emit_stray_jump(as, scratch);
	detour_end(writer, detour);
	emit_recover_target(as, scratch, inside.start);
	write_indirect_tail_call(writer, site, scratch);
}

static void load_target(struct writer *writer, const struct block *block, enum reg reg)
{
	const struct insn *jump = block_last_insn(writer->graph, block);
	if (insn_is_indirect(jump))
		emit_load_target(writer->as, reg, jump);
	else
		emit_move(writer->as, reg,
			  image_thunk_at(writer->promotion->request.program->image, jump->target)
				  .reg);
}

struct indexed_switch {
	const struct switch_table *table;
	struct table_jump jump;
	struct scratch scratch;
	uint32_t first_insn; /* Of those that it stands for; NO_INDEX if the switch is not indexed.
			      */
};

static struct indexed_switch plan_indexed_switch(const struct writer *writer, uint32_t index)
{
	const struct graph *graph = writer->graph;
	const struct block *block = &graph->blocks[index];
	struct indexed_switch plan = { .first_insn = NO_INDEX };
	if (first_edge_kind(graph, block) != EDGE_CASE)
		return plan;
	plan.table = block_switch_table(graph, block);
	if (!plan.table)
		return plan;
	plan.jump = table_jump_match(&graph->insns[block->first_insn], block->insn_count,
				     plan.table->vaddr, plan.table->is_absolute);
	if (!plan.jump.insn_count)
		return plan;
	uint32_t first = block->first_insn + block->insn_count - plan.jump.insn_count;
	uint32_t counter = writer->counter_of[block_arc(graph, index)];
	regset live = writer->liveness->blocks[index].at_end;
	regset used = REG_BIT(plan.jump.index) | REG_BIT(plan.jump.base) | plan.jump.skipped_writes;
	plan.scratch = scratch_choose(writer, 1, live | writer->live[first] | used, 0);
	if (!plan.scratch.saved && !(live & REGSET_FLAGS) &&
	    (counter == NO_INDEX || writer->counter_plan->counters[counter].insn <= first))
		plan.first_insn = first;
	return plan;
}

uint32_t indexed_switch_start(const struct writer *writer, uint32_t index)
{
	return plan_indexed_switch(writer, index).first_insn;
}

struct detour write_indexed_switch(struct writer *writer, uint32_t index)
{
	struct assembler *as = writer->as;
	const struct block *block = &writer->graph->blocks[index];
	struct indexed_switch plan = plan_indexed_switch(writer, index);
	uint32_t count =
		plan.table->size / (plan.table->is_absolute ? sizeof(uint64_t) : sizeof(int32_t));
	label table = label_new(as), otherwise = label_new(as);
	writer->is_cached = false;
	note_position(writer);
	emit_table_lookup(as, &plan.jump, plan.scratch.first, plan.table->vaddr, count, table,
			  otherwise);
	writer->now.is_own = true;
	note_position(writer);
	if (writer->liveness->blocks[index].at_end & plan.jump.skipped_writes)
		for (uint32_t i = plan.first_insn; i < block_last_index(block); i++)
			emit_copy(as, &writer->graph->insns[i],
				  insn_bytes(writer->promotion, &writer->graph->insns[i]));
	emit_jump_to_register(as, plan.scratch.first);

	struct dispatch cases = { .is_fallback = true };
	for (uint32_t i = 0; i < block->edge_count; i++)
		add_target(writer, &cases, block->first_edge + i);
	enum section section = as->section;
	as->section = SECTION_DATA;
	label_bind(as, table);
	for (uint32_t entry = 0; entry < count; entry++) {
		uint64_t vaddr = switch_table_target(writer->promotion->request.program->image,
						     plan.table, entry);
		const struct target *target = LAST_UP_TO(cases.targets, vaddr, vaddr);
		emit_table_entry(as, entry,
				 target && target->vaddr == vaddr ? target->code : otherwise);
	}
	as->section = section;
	arrfree(cases.targets);
	return detour_begin(writer, otherwise);
}

/* A dead register besides those that hold the gotos' targets; or REG_NONE. */
static enum reg spare_for_gotos(const struct writer *writer, regset live)
{
	const struct graph *graph = writer->graph;
	FOR_EACH(edge, graph->edges) {
		if (edge->kind != EDGE_GOTO)
			continue;
		const struct insn *jump = block_last_insn(graph, &graph->blocks[edge->from]);
		if (!insn_is_indirect(jump) || jump->operand.in_memory)
			return REG_NONE;
		live |= REG_BIT(jump->operand.base);
	}
	struct scratch scratch = scratch_choose(writer, 1, live, 0);
	return scratch.saved || live & REGSET_FLAGS ? REG_NONE : scratch.first;
}

/* Labels in the table are reached with nothing put aside, and those in cold parts as usual. */
static void find_labels(struct writer *writer, struct dispatch *dispatch)
{
	const struct graph *graph = writer->graph;
	struct dispatch direct = { 0 };
	FOR_EACH(block, graph->blocks)
		if (block->is_label && range_holds(graph->function->parts[0], block->vaddr))
			add_target(writer, &direct, block->resume_edge);
	write_label_table(writer, &direct);
	arrfree(direct.targets);
	dispatch->table = direct.table;
	dispatch->span = direct.span;
}

static void write_goto(struct writer *writer, const struct block *block, struct dispatch *dispatch)
{
	struct assembler *as = writer->as;
	const struct graph *graph = writer->graph;
	bool is_new = !dispatch->table;
	label otherwise = label_new(as);
	if (is_new)
		find_labels(writer, dispatch);
	emit_label_lookup(as, block_last_insn(graph, block)->operand.base, dispatch->spare,
			  dispatch->span.start, dispatch->span.end - 1, dispatch->table, otherwise);
	writer->now.is_own = true;
	note_position(writer);
	emit_jump_to_register(as, dispatch->spare);

	struct detour detour = detour_begin(writer, otherwise);
	scratch_take(writer, &dispatch->scratch, true);
	load_target(writer, block, dispatch->scratch.first);
	for (size_t b = 0; is_new && b < arrlenu(graph->blocks); b++)
		if (graph->blocks[b].is_label &&
		    !range_holds(dispatch->span, graph->blocks[b].vaddr))
			add_target(writer, dispatch, graph->blocks[b].resume_edge);
	write_other_targets(writer, block, dispatch);
	detour_end(writer, detour);
}

static void write_dispatch(struct writer *writer, uint32_t index)
{
	const struct block *block = &writer->graph->blocks[index];
	bool is_goto = first_edge_kind(writer->graph, block) == EDGE_GOTO;
	struct dispatch own = { .is_fallback = indexed_switch_start(writer, index) != NO_INDEX };
	if (is_goto && !writer->gotos)
		writer->gotos = xcalloc(1, sizeof(*writer->gotos));
	struct dispatch *dispatch = is_goto ? writer->gotos : &own;
	bool is_new = !dispatch->table;
	if (is_new) {
		regset live = live_after(writer, index);
		dispatch->scratch = scratch_choose(writer, 2, live, 0);
		dispatch->scratch.saved |= live & REGSET_FLAGS;
		dispatch->spare = is_goto ? spare_for_gotos(writer, live) : REG_NONE;
	}
	writer->is_cached = false;
	if (dispatch->spare != REG_NONE) {
		write_goto(writer, block, dispatch);
		return;
	}
	scratch_take(writer, &dispatch->scratch, true);
	load_target(writer, block, dispatch->scratch.first);
	if (is_new)
		find_targets(writer, block, dispatch);

	if (dispatch->span.end) {
		label missing = label_new(writer->as);
		write_lookup(writer, dispatch, missing);
		struct detour detour = detour_begin(writer, missing);
		emit_recover_target(writer->as, &dispatch->scratch, dispatch->span.start);
		write_other_targets(writer, block, dispatch);
		detour_end(writer, detour);
	} else {
		write_other_targets(writer, block, dispatch);
	}
	writer->as->stack_depth = 0;
	arrfree(own.targets);
}

void write_indirect_jump(struct writer *writer, uint32_t index)
{
	const struct site *site = tail_site(writer->graph, &writer->graph->blocks[index]);
	if (!site || !site_has_tail_links(writer, site)) {
		write_dispatch(writer, index);
		return;
	}
	struct detour detour = write_tail_link(writer, site);
	write_dispatch(writer, index);
	detour_end(writer, detour);
}

void dispatch_free(struct dispatch *dispatch)
{
	if (dispatch)
		arrfree(dispatch->targets);
	free(dispatch);
}

/*
 * The copy has the original's blocks in the original's order. A counter sits inside a block, on an
 * edge that falls through, or in a detour for an edge that jumps.
 */
#include "promote/copy.h"

#include "base/parallel.h"
#include "promote/calls.h"
#include "promote/counters.h"
#include "promote/frames.h"
#include "promote/jumps.h"
#include "promote/refusals.h"

#include <string.h>

enum {
	CODE_ALIGNMENT = 16
};

static void write_way_out(struct writer *writer, uint32_t edge_index, uint32_t next_block)
{
	const struct edge *edge = &writer->graph->edges[edge_index];
	if (edge->to != OUTSIDE) {
		write_edge(writer, edge_index, next_block);
		return;
	}
	write_counter(writer, edge_index, writer->liveness->blocks[edge->from].at_end);
	if (edge->kind == EDGE_CALL)
		write_call(writer, &writer->graph->sites[edge->site]);
	else
		emit_return(writer->as);
}

static void write_branch(struct writer *writer, uint32_t index)
{
	const struct block *block = &writer->graph->blocks[index];
	uint32_t taken = block->first_edge + 1;
	uint32_t to = writer->graph->edges[taken].to;
	bool is_plain = to != OUTSIDE && writer->counter_of[taken] == NO_INDEX;
	label target = is_plain ? block_label(writer, to) : label_new(writer->as);
	emit_branch(writer->as, block_last_insn(writer->graph, block)->condition, target);
	writer->now.is_target = true;
	if (!is_plain) {
		struct detour detour = detour_begin(writer, target);
		write_way_out(writer, taken, NO_INDEX);
		detour_end(writer, detour);
	}
	note_position(writer);
	write_way_out(writer, block->first_edge, index + 1);
}

static void copy_insn(struct writer *writer, const struct insn *insn)
{
	if (!insn->is_padding || insn->may_fault)
		emit_copy(writer->as, insn, insn_bytes(writer->promotion, insn));
	if (insn->writes & REG_BIT(writer->context_reg))
		writer->is_cached = false;
}

static void write_last_insn(struct writer *writer, uint32_t index)
{
	const struct graph *graph = writer->graph;
	const struct block *block = &graph->blocks[index];
	const struct insn *insn = block_last_insn(graph, block);
	if (insn->flow == FLOW_BRANCH) {
		write_branch(writer, index);
		return;
	}
	if (ends_in_indirect_jump(graph, block)) {
		write_indirect_jump(writer, index);
		return;
	}
	if (insn->flow == FLOW_NEXT || insn->flow == FLOW_RETURN || insn->flow == FLOW_STOP)
		copy_insn(writer, insn);
	const struct edge *edge = &graph->edges[block->first_edge];
	if (insn->flow == FLOW_NEXT && edge->to != OUTSIDE)
		note_inside(writer, graph->blocks[edge->to].first_insn, false);
	if (insn->flow == FLOW_NEXT && edge->kind == EDGE_EXIT)
		emit_far_jump(writer->as, original_label(writer, insn->vaddr + insn->size));
	else if (insn->flow != FLOW_RETURN && insn->flow != FLOW_STOP)
		write_way_out(writer, block->first_edge, index + 1);
}

static void write_region_probe(struct writer *writer, const uint64_t *probes, uint64_t vaddr,
			       enum routine routine)
{
	FOR_EACH(probe, probes) {
		if (*probe != vaddr || !writer->promotion->request.has_regions)
			continue;
		move_stack_to(writer, RED_ZONE);
		call_routine(writer, routine);
		move_stack_to(writer, 0);
	}
}

static void write_block(struct writer *writer, uint32_t index)
{
	const struct graph *graph = writer->graph;
	const struct block *block = &graph->blocks[index];
	uint32_t arc = block_arc(graph, index);
	uint32_t counter = writer->counter_of[arc];
	uint32_t last = block_last_index(block);
	if (block->vaddr % CODE_ALIGNMENT == 0 && block->loop_depth && !block->follows_call &&
	    !writer->only_marks)
		emit_align(writer->as, CODE_ALIGNMENT);
	label_bind(writer->as, block_label(writer, index));
	writer->is_cached = writer->starts_cached[index];
	if (writer->only_marks) {
		note_inside(writer, block->first_insn, false);
		emit_nop(writer->as, JUMP_SIZE); /* For a jump back, once the block is native. */
	}
	for (uint32_t i = block->first_insn; i <= last; i++) {
		bool is_counted = counter != NO_INDEX && writer->counters[counter].insn == i;
		writer->now.is_start = true;
		writer->now.is_own = !is_counted;
		writer->now.is_target = i == block->first_insn && !block->follows_call;
		note_inside(writer, i, false);
		if (is_counted) {
			write_counter(writer, arc, writer->only_marks ? 0 : writer->live[i]);
			writer->now.is_own = true;
			note_position(writer);
		}
		if (i == block->first_insn) {
			write_region_probe(writer, graph->region_starts, block->vaddr,
					   ROUTINE_START_SAMPLING);
			write_region_probe(writer, graph->region_stops, block->vaddr,
					   ROUTINE_STOP_SAMPLING);
		}
		if (i == last)
			write_last_insn(writer, index);
		else
			copy_insn(writer, &graph->insns[i]);
	}
}

/* The way in from a call comes straight after the call. Returns where it starts. */
static label write_way_in(struct writer *writer, uint32_t index)
{
	const struct block *block = &writer->graph->blocks[index];
	label start = label_new(writer->as);
	struct detour detour =
		block->follows_call ? (struct detour){ 0 } : detour_begin(writer, start);
	label_bind(writer->as, start);
	writer->now.insn = block->first_insn - block->follows_call;
	writer->now.has_returned = block->follows_call;
	note_outside(writer);
	write_resumption(writer, index);
	write_edge(writer, block->resume_edge, block->follows_call ? index : NO_INDEX);
	if (!block->follows_call)
		detour_end(writer, detour);
	return start;
}

/* With --once, native code may come in on any edge. The caller frees the labels. */
static label *write_ways_from_native(struct writer *writer)
{
	const struct graph *graph = writer->graph;
	label *targets = NULL;
	FOR_EACH(edge, graph->edges) {
		uint32_t index = edge - graph->edges;
		if (writer->counter_of[index] == NO_INDEX) {
			arrput(targets, block_label(writer, edge->to == OUTSIDE ? 0 : edge->to));
			continue;
		}
		arrput(targets, label_new(writer->as));
		writer->now =
			(struct position){ .function_index = writer->index,
					   .is_inside = true,
					   .insn = block_last_index(&graph->blocks[edge->from]) };
		struct detour detour = detour_begin(writer, arrlast(targets));
		write_way_out(writer, index, NO_INDEX);
		detour_end(writer, detour);
	}
	for (uint32_t b = 0; b < arrlenu(graph->blocks); b++)
		arrput(targets, block_label(writer, b));
	return targets;
}

static void write_descriptor(struct writer *writer)
{
	struct assembler *as = writer->as;
	struct range own_code = writer->promotion->own_code;
	as->section = SECTION_DATA;
	label_bind(as, function_label(writer->index, LABEL_DESCRIPTOR));
	emit_data(as, &writer->function->shape, sizeof(struct shape));
	emit_distance(as, original_label(writer, writer->graph->function->entry),
		      offsetof(struct descriptor, entry));
	emit_distance(as, original_label(writer, own_code.start),
		      offsetof(struct descriptor, own_start));
	emit_distance(as, original_label(writer, own_code.end),
		      offsetof(struct descriptor, own_end));
	as->section = SECTION_HOT;
}

/* `landings` is NULL if they are known already. */
static void write_function(struct writer *writer, struct landing *landings)
{
	const struct graph *graph = writer->graph;
	writer->counter_of = xcalloc(arc_count(graph), sizeof(*writer->counter_of));
	memset(writer->counter_of, 0xff, arc_count(graph) * sizeof(*writer->counter_of));
	FOR_EACH(counter, writer->counters)
		writer->counter_of[counter->arc] = counter - writer->counters;
	find_cached_blocks(writer);
	writer->first_block_label = arrlenu(writer->as->labels);
	for (uint32_t b = 0; b < arrlenu(graph->blocks); b++)
		label_new(writer->as);

	write_entry(writer);
	write_edge(writer, 0, 0);
	if (landings)
		landings++->target = function_label(writer->index, LABEL_ENTRY);
	for (uint32_t b = 0; b < arrlenu(graph->blocks); b++) {
		if (b > 0 && graph->blocks[b].resume_edge != NO_INDEX && !writer->only_marks) {
			label start = write_way_in(writer, b);
			if (landings)
				landings++->target = start;
		}
		write_block(writer, b);
	}
	AUTO(arrfree)
	label *arc_targets = writer->only_marks ? write_ways_from_native(writer) : NULL;
	if (landings)
		writer->promotion->functions[writer->index].arc_targets = TAKE(arc_targets);
	emit_align(writer->as, CODE_ALIGNMENT);
	dispatch_free(writer->gotos);
	free(writer->starts_cached);
	free(writer->counter_of);
	free(writer->live);
}

static struct writer writer_new(struct promotion *promotion, uint32_t index, struct assembler *as)
{
	const struct graph *graph = &promotion->request.program->graphs[index];
	return (struct writer){
		.promotion = promotion,
		.as = as,
		.index = index,
		.graph = graph,
		.function = &promotion->functions[index],
		.liveness = &promotion->liveness[index],
		.live = promotion->request.counting == COUNT_ONCE
				? NULL
				: liveness_by_insn(graph, &promotion->liveness[index]),
		.counters = promotion->request.counter_plans[index].counters,
		.context_reg = promotion->functions[index].context_reg,
		.only_marks = promotion->request.counting == COUNT_ONCE,
	};
}

static uint32_t in_units(size_t size)
{
	return (size + ARENA_UNIT - 1) / ARENA_UNIT;
}

struct assembler copy_assembler(const struct promotion *promotion)
{
	struct assembler as = { 0 };
	for (size_t i = 0; i < arrlenu(promotion->functions) * FUNCTION_LABELS; i++)
		label_new(&as);
	return as;
}

struct planning {
	struct promotion *promotion;
	uint32_t function_index;
};

static void plan_copy(void *argument)
{
	const struct planning *planning = argument;
	struct promotion *promotion = planning->promotion;
	struct writer writer = writer_new(promotion, planning->function_index, NULL);
	promotion->request.counter_plans[planning->function_index].counters =
		choose_counters(&writer);
	promotion->functions[planning->function_index].context_reg = writer.context_reg;
	free(writer.live);
}

void copy_plan_all(struct promotion *promotion)
{
	AUTO(arrfree) struct planning *plannings = NULL;
	for (uint32_t function_index = 0; function_index < arrlenu(promotion->functions);
	     function_index++)
		if (promotion->is_promoted[function_index])
			arrput(plannings, ((struct planning){ promotion, function_index }));
	PARALLEL_EACH(plannings, plan_copy);
}

void copy_write(struct promotion *promotion, uint32_t function_index, struct assembler *as)
{
	struct promoted_function *function = &promotion->functions[function_index];
	struct writer writer = writer_new(promotion, function_index, as);
	function->shape.function_id = promotion->request.first_function_id + function_index;
	function->shape.is_transparent = writer.graph->is_transparent;
	function->first_mark = promotion->mark_count;
	function->inner_entry = function_label(function_index, LABEL_INNER_ENTRY);
	function->quick_entry = function_label(function_index, LABEL_QUICK_ENTRY);
	write_function(&writer, &promotion->landings[function->first_landing]);
	if (writer.only_marks) {
		promotion->mark_count += arrlenu(writer.counters);
		return;
	}
	function->shape.units_before = in_units(8 * (size_t)writer.link_count);
	function->shape.units_after = in_units(CONTEXT_HEADER_SIZE + 8 * arrlenu(writer.counters));
	write_descriptor(&writer);
}

struct position *copy_positions(struct promotion *promotion, uint32_t function_index)
{
	struct assembler as = copy_assembler(promotion);
	struct position *sections[SECTION_COUNT] = { 0 };
	struct writer writer = writer_new(promotion, function_index, &as);
	writer.positions = sections;
	write_function(&writer, NULL);
	assembler_free(&as);

	struct position *positions = NULL;
	for (enum section section = 0; section < SECTION_COUNT; section++) {
		FOR_EACH(position, sections[section]) {
			position->offset +=
				promotion->code.starts[section] + writer.function->starts[section];
			arrput(positions, *position);
		}
		arrfree(sections[section]);
	}
	return positions;
}

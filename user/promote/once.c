/*
 * With --once there are no contexts and no counts. A copy sets a byte, its mark, at each of the
 * places that plan/reach.h asks for. Blocks that have nothing more to tell then go back to running
 * in place (unpatch.h), so every block and edge of the copy can be entered from the original.
 */
#include "promote/once.h"

#include "plan/reach.h"
#include "promote/copy.h"

static struct counter *choose_marks(struct writer *writer)
{
	const struct graph *graph = writer->graph;
	writer->context_reg = REG_CALL_SCRATCH;
	AUTO(free) bool *needed = reach_needed_marks(graph, NULL);
	struct counter *counters = NULL;
	for (uint32_t arc = 0; arc < arc_count(graph); arc++) {
		if (!needed[arc])
			continue;
		struct counter counter = { arc, .insn = NO_INDEX };
		if (arc >= block_arc(graph, 0))
			counter.insn = block_last_index(&graph->blocks[arc - block_arc(graph, 0)]);
		arrput(counters, counter);
	}
	return counters;
}

static void write_entry(struct writer *writer)
{
	for (enum function_label entry = LABEL_ENTRY; entry <= LABEL_QUICK_ENTRY; entry++)
		label_bind(writer->as, own_label(writer, entry));
}

/* The nop is room for a jump back to the original, once the block is unpatched. */
static void begin_block(struct writer *writer, uint32_t index)
{
	label_bind(writer->as, block_label(writer, index));
	note_inside(writer, writer->graph->blocks[index].first_insn, false);
	emit_nop(writer->as, JUMP_SIZE);
}

static void write_mark(struct writer *writer, uint32_t arc, regset live)
{
	(void)live;
	emit_mark(writer->as,
		  label_imported(writer->as, function_symbol(writer->index, LABEL_MARKS),
				 writer->counter_of[arc]));
	note_counted(writer, arc);
}

static void announce_nothing(struct writer *writer, const struct site *site)
{
	(void)writer;
	(void)site;
}

/* Unpatched code may come in on any edge. The caller frees the labels. */
static label *write_ways_from_original(struct writer *writer)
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

static void finish(struct writer *writer)
{
	AUTO(arrfree) label *arc_targets = write_ways_from_original(writer);
	if (!writer->is_rewrite)
		writer->promotion->functions[writer->index].arc_targets = TAKE(arc_targets);
}

const struct strategy mark_once = {
	.keeps_original_calls = true,
	.choose_counters = choose_marks,
	.write_entry = write_entry,
	.begin_block = begin_block,
	.write_counter = write_mark,
	.announce_call = announce_nothing,
	.finish = finish,
};

/*
 * Counters are part of the running context, which the thread's area points to. A copy finds its
 * context on entry (entries.c) and whenever it is resumed (frames.c), hands one on at each call
 * (calls.c), and keeps it in a register in between where it can (counters.c).
 */
#include "promote/contexts.h"

#include "base/search.h"
#include "binary/allocators.h"
#include "promote/bindings.h"
#include "promote/calls.h"
#include "promote/closing.h"
#include "promote/counters.h"
#include "promote/entries.h"
#include "promote/frames.h"
#include "promote/shared_jumps.h"
#include "promote/slides.h"

/* The entry's block, NO_INDEX, comes first. */
static int compare_blocks(const void *left, const void *right)
{
	const struct landing *a = left, *b = right;
	return COMPARE(a->block + 1, b->block + 1);
}

static void aim_landing(struct writer *writer, uint32_t block, label target)
{
	if (writer->is_rewrite)
		return;
	struct landing *first = &writer->promotion->landings[writer->function->first_landing];
	size_t count = count_up_to(first, writer->function->landing_count, sizeof(*first),
				   &(struct landing){ .block = block }, compare_blocks);
	first[count - 1].target = target;
}

/* Links go by the sites' order, so that all copies of a function can share its contexts. */
static void number_links(struct writer *writer)
{
	const struct site *sites = writer->graph->sites;
	writer->link_of = xcalloc(arrlenu(sites) + 1, sizeof(*writer->link_of));
	writer->link_of[0] = LINEAGE_LINKS;
	for (size_t i = 0; i < arrlenu(sites); i++)
		writer->link_of[i + 1] = writer->link_of[i] +
					 site_has_link(writer->promotion, writer->index, &sites[i]);
}

static void count_allocation(struct writer *writer)
{
	const struct plan_request *request = &writer->promotion->request;
	enum allocator allocator =
		image_allocator_at(request->program->image, writer->graph->function->entry);
	if (allocator)
		emit_routine(writer->as, ROUTINE_ALLOCATOR,
			     CONSTANT(STEP_WORD(STEP_ENTER_TRACED, allocator, request->heap_gib)),
			     DISTANCE_TO(original_label(writer, writer->graph->function->entry)),
			     REGISTER(REG_FIRST_ARGUMENT));
}

static void begin_function(struct writer *writer)
{
	number_links(writer);
	find_cached_blocks(writer);
	plan_frame(writer);
	write_entry(writer);
	if (writer->promotion->request.heap_gib)
		count_allocation(writer);
	aim_landing(writer, NO_INDEX, slide_write_way_in(writer));
}

static void note_resuming(struct writer *writer, const struct block *block)
{
	writer->now.insn = block->first_insn - block->follows_call;
	writer->now.has_returned = block->follows_call;
	writer->is_cached = false;
	note_outside(writer);
}

/* The way in from a call comes straight after the call. The original leads to `start`. */
static void write_way_in(struct writer *writer, uint32_t index, label start)
{
	const struct block *block = &writer->graph->blocks[index];
	bool has_two_ways = follows_bound_leaf(writer, index);
	bool is_inline = block->follows_call && !has_two_ways;
	struct detour detour = is_inline ? (struct detour){ 0 } : detour_begin(writer, start);
	label_bind(writer->as, start);
	note_resuming(writer, block);
	write_resumption(writer, index);
	write_edge(writer, block->resume_edge, is_inline ? index : NO_INDEX);
	if (!is_inline)
		detour_end(writer, detour);
	if (has_two_ways) {
		note_resuming(writer, block);
		write_edge(writer, block->resume_edge, index);
	}
}

/* A block that shares a jump follows a call, and so is written straight after the other. */
static void aim_way_in(struct writer *writer, uint32_t index)
{
	label own = label_new(writer->as), way_in = own;
	if (block_shares_jump(writer->promotion, writer->graph, index)) {
		note_resuming(writer, &writer->graph->blocks[index]);
		way_in = write_shared_way_in(writer, index, writer->last_way_in, own);
		aim_landing(writer, index - 1, way_in);
	}
	write_way_in(writer, index, own);
	aim_landing(writer, index, way_in);
	writer->last_way_in = own;
}

static void begin_block(struct writer *writer, uint32_t index)
{
	const struct block *block = &writer->graph->blocks[index];
	if (index > 0 && block->resume_edge != NO_INDEX)
		aim_way_in(writer, index);
	if (writer->laid.is_aligned)
		emit_align(writer->as, CODE_ALIGNMENT);
	if (!writer->laid.round)
		label_bind(writer->as, block_label(writer, index));
	if (writer->closings[index] == AT_START)
		write_closing(writer, index);
}

static void write_descriptor(struct writer *writer)
{
	struct assembler *as = writer->as;
	struct range own_code = writer->promotion->own_code;
	as->section = SECTION_DATA;
	label_bind(as, own_label(writer, LABEL_DESCRIPTOR));
	emit_data(as, &writer->function->shape, sizeof(struct shape));
	emit_distance(as, original_label(writer, writer->graph->function->entry),
		      offsetof(struct descriptor, entry));
	emit_distance(as, original_label(writer, own_code.start),
		      offsetof(struct descriptor, own_start));
	emit_distance(as, original_label(writer, own_code.end),
		      offsetof(struct descriptor, own_end));
	emit_distance(as, label_imported(as, SYMBOL_CODE_START, 0),
		      offsetof(struct descriptor, code_start));
	emit_distance(as, own_label(writer, LABEL_QUICK_ENTRY),
		      offsetof(struct descriptor, quick_entry));
	uint32_t is_adrift =
		writer->graph->is_loose || writer->promotion->request.program->checks_stack;
	emit_data(as, &is_adrift, sizeof(is_adrift));
	as->section = SECTION_HOT;
}

static uint32_t in_units(size_t size)
{
	return (size + ARENA_UNIT - 1) / ARENA_UNIT;
}

/* The first copy of a function decides the shape of its contexts. */
static void finish(struct writer *writer)
{
	struct shape *shape = &writer->promotion->functions[writer->index].shape;
	if (!shape->units_after) {
		shape->units_before =
			in_units(8 * (size_t)writer->link_of[arrlenu(writer->graph->sites)]);
		shape->units_after =
			in_units(CONTEXT_HEADER_SIZE + 8 * arrlenu(writer->counter_plan->counters));
	}
	write_descriptor(writer);
	xfree(writer->link_of);
}

const struct strategy count_in_contexts = {
	.choose_counters = choose_counters,
	.write_entry = begin_function,
	.begin_block = begin_block,
	.write_counter = write_increment,
	.announce_call = announce_call,
	.finish = finish,
};

#include "tune/rewrite.h"

#include "base/search.h"
#include "layout/stripes.h"
#include "layout/unroll.h"
#include "promote/pieces.h"

#include <sys/param.h>
#include <sys/user.h>

enum {
	/* With its spills, its detour, and the jumps there and back. */
	MOST_COUNTER_SIZE = 96,
	MOST_HISTOGRAM_SIZE = 2 * MOST_COUNTER_SIZE + BYTE_VALUES,
	MOST_BLOCK_GROWTH = 80, /* Padding, jumps, and loads of the context on its edges. */
	MOST_INSN_SIZE = 2 * MOST_COUNTER_SIZE, /* If it is a block, with counters on its edges. */
};

static uint64_t most_size(const struct promotion *promotion, uint32_t function_index)
{
	const struct copy_place *place = promotion->functions[function_index].place;
	const struct graph *graph = &promotion->request.program->graphs[function_index];
	uint64_t size = (uint64_t)MOST_BLOCK_GROWTH * graph->block_count +
			(uint64_t)MOST_COUNTER_SIZE * (graph->edge_count + 1 - graph->block_count);
	const struct counter_plan *counter_plan = &promotion->request.counter_plans[function_index];
	size += MOST_COUNTER_SIZE * arrlenu(counter_plan->selects) +
		STRIPES * MOST_HISTOGRAM_SIZE * arrlenu(counter_plan->histograms);
	for (enum section section = 0; section < SECTION_COUNT; section++)
		size += place[1].starts[section] - place->starts[section];
	return size + (STRIPES - 1) * MIN(size, MOST_UNROLLED_INSNS * MOST_INSN_SIZE);
}

/* A piece is rounded up to a page, and so are its sections to a line of the cache. */
static bool has_room(const struct promotion *promotion, const struct assembler *as,
		     uint32_t function_index)
{
	uint64_t end = promotion->code_size + most_size(promotion, function_index) + 2 * PAGE_SIZE;
	for (enum section section = 0; section < SECTION_COUNT; section++)
		end += arrlenu(as->bytes[section]);
	return end <= promotion->code_limit;
}

bool tuning_has_room(const struct promotion *promotion, uint32_t function_index)
{
	return has_room(promotion, &(struct assembler){ 0 }, function_index);
}

/* The copies that stay have these addresses in them. Each target is a symbol, until it is known. */
static void add_forwarders(const struct promotion *promotion, uint32_t function_index,
			   struct changeover *changeover)
{
	for (enum function_label entry = LABEL_ENTRY; entry <= LABEL_QUICK_ENTRY; entry++) {
		uint32_t symbol = function_symbol(function_index, entry);
		arrput(changeover->forwarders,
		       ((struct way_in){ promotion->symbols[symbol], symbol }));
	}
}

static void retire_copy(struct promotion *promotion, struct tuning tuning,
			struct changeover *changeover)
{
	struct promoted_function *function = &promotion->functions[tuning.function_index];
	struct counter_plan *counter_plan =
		&promotion->request.counter_plans[tuning.function_index];
	add_forwarders(promotion, tuning.function_index, changeover);
	arrfree(function->positions);
	free(function->runs);
	function->runs = TAKE(tuning.runs);
	function->home = tuning.home;
	tuning.earlier = *counter_plan;
	*counter_plan = (struct counter_plan){ 0 };
	arrput(changeover->tunings, tuning);
}

struct changeover promotion_tune(struct promotion *promotion, const struct tuning *wanted)
{
	struct changeover changeover = { 0 };
	struct piece piece = { .promotion = promotion };
	struct assembler as = { 0 };
	FOR_EACH(tuning, wanted) {
		if (!has_room(promotion, &as, tuning->function_index)) {
			free(tuning->runs);
			continue;
		}
		retire_copy(promotion, *tuning, &changeover);
		piece_add_copy(&piece, &as, tuning->function_index);
	}
	changeover.piece = pieces_append(piece, &as);
	FOR_EACH(forwarder, changeover.forwarders)
		forwarder->target = promotion->symbols[forwarder->target];
	FOR_EACH(tuning, changeover.tunings)
		promotion_list_ways_in(promotion, tuning->function_index, &changeover.patches);
	ARRAY_SORT(changeover.patches, compare_leading_address);
	return changeover;
}

void changeover_free(struct changeover *changeover)
{
	code_free(&changeover->piece->code);
	FOR_EACH(tuning, changeover->tunings)
		counter_plan_free(&tuning->earlier);
	arrfree(changeover->tunings);
	arrfree(changeover->patches);
	arrfree(changeover->forwarders);
}

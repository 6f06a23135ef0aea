#include "promote/tuning.h"

#include "base/search.h"
#include "promote/pieces.h"
#include "promote/stripes.h"
#include "promote/unroll.h"

#include <sys/param.h>
#include <sys/user.h>

enum {
	ROOM_FOR_CODE_BYTE = 16,
	MOST_ROOM = 4 << 20,
	/* With its spills, its detour, and the jumps there and back. */
	MOST_COUNTER_SIZE = 96,
	MOST_BLOCK_GROWTH = 80, /* Padding, jumps, and loads of the context on its edges. */
	MOST_INSN_SIZE = 2 * MOST_COUNTER_SIZE, /* If it is a block, with counters on its edges. */
};

uint64_t tuning_room(const struct promotion *promotion)
{
	if (promotion->request.counting != COUNT_DERIVED)
		return 0;
	return MIN(ROOM_FOR_CODE_BYTE * promotion->code_size, MOST_ROOM);
}

uint64_t tuning_most_size(const struct promotion *promotion, uint32_t function_index)
{
	const struct copy_place *place = promotion->functions[function_index].place;
	const struct graph *graph = &promotion->request.program->graphs[function_index];
	uint64_t size = (uint64_t)MOST_BLOCK_GROWTH * graph->block_count +
			(uint64_t)MOST_COUNTER_SIZE * (graph->edge_count + 1 - graph->block_count);
	for (enum section section = 0; section < SECTION_COUNT; section++)
		size += place[1].starts[section] - place->starts[section];
	return size + (STRIPES - 1) * MIN(size, MOST_UNROLLED_INSNS * MOST_INSN_SIZE);
}

/* A piece is rounded up to a page, and so are its sections to a line of the cache. */
uint64_t tuning_room_left(const struct promotion *promotion)
{
	uint64_t room = promotion->code_limit - promotion->code_size;
	return room - MIN(room, 2 * PAGE_SIZE);
}

/* The copies that stay have these addresses in them. */
static const enum function_label called_labels[] = { LABEL_ENTRY, LABEL_INNER_ENTRY, LABEL_QUICK_ENTRY };

struct changeover promotion_tune(struct promotion *promotion, const uint32_t *function_indices)
{
	struct changeover changeover = { 0 };
	FOR_EACH(index, function_indices) {
		for (size_t i = 0; i < COUNT_OF(called_labels); i++) {
			uint32_t symbol = function_symbol(*index, called_labels[i]);
			arrput(changeover.forwarders, ((struct way_in){ promotion->symbols[symbol], symbol }));
		}
	}
	changeover.piece = pieces_add(promotion, function_indices);
	FOR_EACH(forwarder, changeover.forwarders)
		forwarder->target = promotion->symbols[forwarder->target];
	FOR_EACH(index, function_indices)
		promotion_list_ways_in(promotion, *index, &changeover.patches);
	ARRAY_SORT(changeover.patches, compare_leading_address);
	return changeover;
}

void changeover_free(struct changeover *changeover)
{
	code_free(&changeover->piece->code);
	arrfree(changeover->patches);
	arrfree(changeover->forwarders);
}

/*
 * The stages of a promotion: refuse what cannot be copied, find room for the patches, write the
 * copies. The code is then relocated and the original patched for each place that it is loaded at.
 */
#include "promote/promotion.h"

#include "base/search.h"
#include "promote/contexts.h"
#include "promote/copy.h"
#include "promote/landings.h"
#include "promote/once.h"
#include "promote/pieces.h"
#include "promote/refusals.h"
#include "promote/summaries.h"
#include "promote/unpatch.h"

#include <string.h>

static void relieve_stuck_functions(struct promotion *promotion)
{
	uint32_t relieved = NO_INDEX;
	FOR_EACH(landing, promotion->landings) {
		if (!landing->is_stuck || landing->function_index == relieved)
			continue;
		relieved = landing->function_index;
		struct promoted_function *function = &promotion->functions[relieved];
		if (function->thrift < THRIFT_ALL_CALLS &&
		    promotion->request.program->graphs[relieved].sites)
			function->thrift++;
		else
			function->refusal = "it has no room for a jump to its copy";
	}
}

static void choose_functions(struct promotion *promotion, const struct callers *callers)
{
	refuse_functions(promotion);
	do {
		relieve_stuck_functions(promotion);
		FOR_EACH(function, promotion->functions)
			promotion->is_promoted[function - promotion->functions] =
				!function->refusal;
		summarize_functions(promotion, callers);
	} while (!landings_place(promotion));
}

struct promotion *promotion_build(const struct plan_request *request)
{
	size_t count = arrlenu(request->program->graphs);
	struct promotion *promotion = xcalloc(1, sizeof(*promotion));
	promotion->request = *request;
	promotion->strategy = request->counting == COUNT_ONCE ? &mark_once : &count_in_contexts;
	promotion->is_promoted = xcalloc(count, sizeof(bool));
	promotion->own_code = program_own_code(request->program);
	if (!count)
		return promotion;
	memset(arraddnptr(promotion->functions, count), 0, count * sizeof(*promotion->functions));
	struct callers callers = callers_find(request->program);
	promotion->liveness = liveness_analyse(request->program, &callers);
	choose_functions(promotion, &callers);
	callers_free(&callers);
	pieces_write(promotion);
	return promotion;
}

void promotion_drop_code(struct promotion *promotion)
{
	FOR_EACH(function, promotion->functions) {
		free(TAKE(function->call_styles));
		free(TAKE(function->runs));
		arrfree(function->positions);
		arrfree(function->arc_targets);
		free(TAKE(function->reached_arcs));
		free(TAKE(function->is_unpatched));
	}
	arrfree(promotion->landings);
	arrfree(promotion->waypoints);
	liveness_free(TAKE(promotion->liveness));
	FOR_EACH(piece, promotion->pieces) {
		code_free(&piece->code);
		arrfree(piece->places);
	}
	arrfree(promotion->pieces);
	free(TAKE(promotion->symbols));
}

void promotion_free(struct promotion *promotion)
{
	if (!promotion)
		return;
	promotion_drop_code(promotion);
	arrfree(promotion->functions);
	free(promotion->is_promoted);
	free(promotion);
}

uint8_t *piece_relocate(struct piece *piece, uint64_t code_vaddr)
{
	const struct promotion *promotion = piece->promotion;
	uint8_t *bytes = pieces_take_code(piece, code_vaddr + piece->start);
	for (size_t i = 0; i + 1 < arrlenu(piece->places); i++) {
		uint32_t index = piece->places[i].function_index;
		const struct promoted_function *function = &promotion->functions[index];
		if (!function->is_unpatched)
			continue;
		const struct graph *graph =
			program_graph(promotion->request.program, index, WITH_BLOCKS);
		for (uint32_t b = 0; b < arrlenu(graph->blocks); b++) {
			uint32_t start = function->arc_targets[block_arc(graph, b)];
			if (function->is_unpatched[b])
				encode_jump(bytes + (start - piece->start), code_vaddr + start,
					    graph->blocks[b].vaddr);
		}
	}
	return bytes;
}

static const struct position *positions_of(struct promotion *promotion, uint32_t function_index)
{
	struct promoted_function *function = &promotion->functions[function_index];
	if (!function->positions && !function->refusal)
		function->positions = copy_positions(promotion, function_index);
	return function->positions;
}

static int compare_offsets(const void *a, const void *b)
{
	return COMPARE(((const struct position *)a)->offset, ((const struct position *)b)->offset);
}

const struct position *promotion_locate(struct promotion *promotion, uint32_t offset)
{
	const struct copy_place *place = pieces_place_at(promotion, offset);
	if (!place)
		return NULL;
	const struct position *positions = positions_of(promotion, place->function_index);
	if (place != promotion->functions[place->function_index].place)
		return positions; /* In a replaced copy, only the entries are still used. */
	size_t low =
		COUNT_UP_TO(positions, &(struct position){ .offset = offset }, compare_offsets);
	return low ? &positions[low - 1] : NULL;
}

const struct position *promotion_find_start(struct promotion *promotion, uint32_t function_index,
					    uint32_t insn)
{
	const struct position *positions = positions_of(promotion, function_index);
	FOR_EACH(position, positions)
		if (position->is_start && position->insn == insn)
			return position;
	return NULL;
}

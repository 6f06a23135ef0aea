/*
 * The stages of a promotion: refuse what cannot be copied, find room for the patches, write the
 * copies. The code is then relocated and the original patched for each place that it is loaded at.
 */
#include "promote/promotion.h"

#include "base/search.h"
#include "promote/bindings.h"
#include "promote/contexts.h"
#include "promote/copy.h"
#include "promote/landings.h"
#include "promote/once.h"
#include "promote/pieces.h"
#include "promote/refusals.h"
#include "promote/summaries.h"
#include "promote/unpatch.h"

#include <string.h>
#include <sys/user.h>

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
		arrfree(function->positions);
		arrfree(function->arc_targets);
		free(TAKE(function->reached_arcs));
		free(TAKE(function->is_unpatched));
	}
	arrfree(promotion->landings);
	arrfree(promotion->waypoints);
	liveness_free(TAKE(promotion->liveness));
	FOR_EACH(piece, promotion->pieces)
		code_free(&piece->code);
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
	for (uint32_t i = 0; i < piece->function_count; i++) {
		uint32_t index = piece->first_function + i;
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

struct patcher {
	const struct promotion *promotion;
	uint64_t code_vaddr;
	struct range range;
	uint8_t *text;
	struct relays *relays;
};

static void put(const struct patcher *patcher, uint64_t vaddr, const uint8_t *bytes, size_t size)
{
	if (vaddr >= patcher->range.start && vaddr + size <= patcher->range.end)
		memcpy(patcher->text + (vaddr - patcher->range.start), bytes, size);
}

static uint32_t target_of(const struct promotion *promotion, const struct landing *landing)
{
	const uint32_t *arc_targets = promotion->functions[landing->function_index].arc_targets;
	const struct graph *graph = &promotion->request.program->graphs[landing->function_index];
	if (!arc_targets)
		return landing->target;
	if (landing->edge != NO_INDEX)
		return arc_targets[landing->edge];
	return arc_targets[block_arc(graph, landing->block == NO_INDEX ? 0 : landing->block)];
}

static void patch_landing(const struct patcher *patcher, const struct landing *landing)
{
	uint8_t bytes[JUMP_SIZE];
	uint64_t at = landing->vaddr + !!landing->prefix;
	size_t kept = landing->is_redirect, size = landing->size;
	if (landing->slides) {
		put(patcher, landing->vaddr, &(uint8_t){ SLIDE }, 1);
		return;
	}
	put(patcher, landing->vaddr, &landing->prefix, at - landing->vaddr);
	for (size_t hop = 0; landing->island && at != landing->island; hop++) {
		bool is_last = hop == MAX_HOPS || !landing->hops[hop];
		uint64_t next = is_last ? landing->island : landing->vaddr + landing->hops[hop];
		encode_short_jump(bytes, at, next);
		put(patcher, at + kept, bytes + kept, size - kept);
		at = next;
		kept = 0;
		size = SHORT_JUMP_SIZE;
	}
	uint64_t target = patcher->code_vaddr + target_of(patcher->promotion, landing);
	encode_jump(bytes, at, relays_route(patcher->relays, at, target));
	put(patcher, at + kept, bytes + kept, JUMP_SIZE - kept);
}

static void patch_call(const struct patcher *patcher, const struct graph *graph,
		       const struct site *site, enum call_style style)
{
	uint64_t end = site->end;
	uint8_t bytes[CALL_SIZE];
	if (style == CALL_BY_REGISTER) {
		put(patcher, end - CALL_BY_REGISTER_SIZE, bytes,
		    encode_call_by_register(
			    bytes, site_call_register(patcher->promotion, graph->index, site)));
	} else if (style == CALL_IN_ORIGINAL &&
		   site_binding(patcher->promotion, graph->index, site) == BOUND) {
		put(patcher, end - CALL_BY_REGISTER_SIZE, bytes,
		    encode_call_by_register(bytes, REG_CALL_TARGET));
	} else if (style == CALL_IN_ORIGINAL && site_is_linked(patcher->promotion, site)) {
		const struct promotion *promotion = patcher->promotion;
		enum function_label entry = site_passes_context(promotion, graph->index, site)
						    ? LABEL_QUICK_ENTRY
						    : LABEL_INNER_ENTRY;
		uint64_t callee = patcher->code_vaddr +
				  promotion->symbols[function_symbol(site->callee, entry)];
		callee = relays_route(patcher->relays, end - CALL_SIZE, callee);
		put(patcher, end - CALL_SIZE, bytes, encode_call(bytes, end - CALL_SIZE, callee));
	}
}

struct range promotion_relay_room(const struct promotion *promotion, uint64_t code_vaddr)
{
	uint64_t code_size = promotion->code_size;
	uint64_t start =
		code_vaddr + code_size + ((promotion->mark_count + PAGE_SIZE - 1) & PAGE_MASK);
	return (struct range){ start, start + relays_room_for(code_size) };
}

struct relays promotion_patch(const struct promotion *promotion, uint64_t code_vaddr,
			      struct range range, uint8_t *text)
{
	struct relays relays = { .room = promotion_relay_room(promotion, code_vaddr) };
	struct patcher patcher = { promotion, code_vaddr, range, text, &relays };
	const struct graph *graphs = promotion->request.program->graphs;
	FOR_EACH(landing, promotion->landings)
		if (landing->size)
			patch_landing(&patcher, landing);
	FOR_EACH(graph, graphs) {
		const struct promoted_function *function = &promotion->functions[graph - graphs];
		FOR_EACH(site, graph->sites)
			if (!function->refusal && !site->is_tail)
				patch_call(&patcher, graph, site,
					   function->call_styles[site - graph->sites]);
	}
	return relays;
}

struct error *promotion_check_patches(const struct promotion *promotion, uint64_t code_vaddr)
{
	struct relays relays = promotion_patch(promotion, code_vaddr, (struct range){ 0 }, NULL);
	relays_free(&relays);
	return relays.has_failed ? error_new("there is no room for the relays of its patches")
				 : NULL;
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
	uint32_t function_index = pieces_function_at(promotion, offset);
	if (function_index == NO_INDEX)
		return NULL;
	const struct position *positions = positions_of(promotion, function_index);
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

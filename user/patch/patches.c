#include "patch/patches.h"

#include "promote/bindings.h"
#include "promote/refusals.h"

#include <string.h>
#include <sys/user.h>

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

/* For CALL_IN_ORIGINAL, where the site is linked. */
static uint32_t callee_of(const struct promotion *promotion, const struct graph *graph,
			  const struct site *site)
{
	enum function_label entry = site_passes_context(promotion, graph->index, site)
					    ? LABEL_QUICK_ENTRY
					    : LABEL_INNER_ENTRY;
	return promotion->symbols[function_symbol(site->callee, entry)];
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
		uint64_t callee = patcher->code_vaddr + callee_of(patcher->promotion, graph, site);
		callee = relays_route(patcher->relays, end - CALL_SIZE, callee);
		put(patcher, end - CALL_SIZE, bytes, encode_call(bytes, end - CALL_SIZE, callee));
	}
}

struct range promotion_relay_room(const struct promotion *promotion, uint64_t code_vaddr)
{
	uint64_t limit = promotion->code_limit;
	uint64_t start = code_vaddr + limit + ((promotion->mark_count + PAGE_SIZE - 1) & PAGE_MASK);
	return (struct range){ start, start + relays_room_for(limit) };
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

void promotion_list_ways_in(const struct promotion *promotion, uint32_t function_index,
			    struct way_in **ways)
{
	const struct promoted_function *function = &promotion->functions[function_index];
	const struct graph *graph = &promotion->request.program->graphs[function_index];
	FOR_EACH_LANDING(landing, promotion, function) {
		if (landing->size && !landing->slides)
			arrput(*ways, ((struct way_in){
					      landing->island ?: landing->vaddr + !!landing->prefix,
					      landing->target }));
	}
	FOR_EACH(site, graph->sites)
		if (!site->is_tail && site_is_linked(promotion, site) &&
		    function->call_styles[site - graph->sites] == CALL_IN_ORIGINAL)
			arrput(*ways, ((struct way_in){ site->end - CALL_SIZE,
							callee_of(promotion, graph, site) }));
}

/*
 * A library calls its own exported functions through the GOT, since another file may override them.
 * Few are overridden. So a copy compares the GOT's entry with the file's own function, and if they
 * are equal, follows a link as a direct call does. Otherwise the call is an open one, and is
 * counted as a miss: the link's count is that of the site less its misses.
 */
#pragma once

#include "promote/refusals.h"
#include "promote/writer.h"

enum binding {
	UNBOUND,
	BOUND,	       /* Either way, the call in the original goes through REG_CALL_TARGET. */
	BOUND_TO_LEAF, /* The copy calls the leaf, and only a miss uses the call in the original. */
};

/* The hooks of allocators need the open call. */
static inline enum binding site_binding(const struct promotion *promotion, uint32_t function_index,
					const struct site *site)
{
	if (site->kind != SITE_IMPORT || site->callee == NO_INDEX || site->never_returns ||
	    !promotion->is_promoted[site->callee] || promotion->strategy->keeps_original_calls ||
	    promotion->request.heap_gib ||
	    !promotion->request.program->graphs[site->callee].address_escapes ||
	    promotion->liveness[function_index].blocks[site->block].at_end & REGSET_TEMPORARIES)
		return UNBOUND;
	return promotion->functions[site->callee].is_leaf && !site->is_tail ? BOUND_TO_LEAF : BOUND;
}

static inline bool site_has_link(const struct promotion *promotion, uint32_t function_index,
				 const struct site *site)
{
	return site_is_linked(promotion, site) ||
	       site_binding(promotion, function_index, site) != UNBOUND;
}

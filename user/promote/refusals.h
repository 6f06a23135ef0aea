/* Which functions can be copied, and how their calls are made. */
#pragma once

#include "promote/promotion.h"

/* Gives each function that cannot be copied its refusal. */
void refuse_functions(struct promotion *promotion);
/* The addresses that hold the functions that are not refused, with the padding after them. */
struct range promotable_span(const struct promotion *promotion);

/* Whether a call follows a cached link. Every other call is an open one. */
static inline bool site_is_linked(const struct promotion *promotion, const struct site *site)
{
	return site->kind == SITE_DIRECT && promotion->is_promoted[site->callee];
}

/* For CALL_BY_REGISTER. A linked call leaves REG_CALL_SCRATCH to the context if it can. */
static inline enum reg site_call_register(const struct promotion *promotion,
					  uint32_t function_index, const struct site *site)
{
	regset live = promotion->liveness[function_index].blocks[site->block].at_end;
	return site_is_linked(promotion, site) && !(live & REGSET_TEMPORARIES) ? REG_CALL_TARGET
									       : REG_CALL_SCRATCH;
}

/* Whether a linked call hands over the context in a register, and not in the area. */
static inline bool site_passes_context(const struct promotion *promotion, uint32_t function_index,
				       const struct site *site)
{
	uint32_t index = site - promotion->request.program->graphs[function_index].sites;
	enum call_style style = promotion->functions[function_index].call_styles[index];
	if (style == CALL_BY_REGISTER)
		return site_call_register(promotion, function_index, site) != REG_CALL_SCRATCH;
	return !(promotion->liveness[function_index].blocks[site->block].at_end &
		 REG_BIT(REG_CALL_SCRATCH)) &&
	       style != CALL_EMULATED;
}

/* Whether the thread's context stays the caller's all through the call. */
static inline bool site_calls_leaf(const struct promotion *promotion, uint32_t function_index,
				   const struct site *site)
{
	return site_is_linked(promotion, site) && promotion->functions[site->callee].is_leaf &&
	       !site->is_tail && !site->never_returns &&
	       !(promotion->liveness[function_index].blocks[site->block].at_end &
		 REG_BIT(REG_CALL_SCRATCH));
}

static inline const uint8_t *insn_bytes(const struct promotion *promotion, const struct insn *insn)
{
	return image_bytes(promotion->request.program->image, insn->vaddr, insn->size);
}

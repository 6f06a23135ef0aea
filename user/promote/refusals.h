/* Which functions can be copied, and what their callers may assume. */
#pragma once

#include "promote/promotion.h"

/* Gives each function that cannot be copied its refusal. */
void refuse_functions(struct promotion *promotion);
/* Sets leaves_call_open and is_self_contained, for the functions that are now promoted. */
void classify_functions(struct promotion *promotion);

/* Whether a call follows a cached link. Every other call is an open one. */
static inline bool site_is_linked(const struct promotion *promotion, const struct site *site)
{
	return site->kind == SITE_DIRECT && promotion->is_promoted[site->callee];
}

static inline const uint8_t *insn_bytes(const struct promotion *promotion, const struct insn *insn)
{
	return image_bytes(promotion->request.program->image, insn->vaddr, insn->size);
}

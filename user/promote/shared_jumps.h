/*
 * An interpreter such as PHP's has hundreds of labels in a row, each with only a call and a jump of
 * three bytes. That leaves room for one long jump, and both the label and the return address need a
 * way in. So the return address has a short jump back to the label's, and the copy tells them apart
 * by what a return leaves just below the stack pointer.
 */
#pragma once

#include "promote/promotion.h"

struct writer;

/* Whether the block may use the jump of the one before it. The call between them is emulated. */
bool block_shares_jump(const struct promotion *promotion, const struct graph *graph,
		       uint32_t index);
/* Where the landings of both have to lead, given the way into each. `to_return` must follow. */
label write_shared_way_in(struct writer *writer, uint32_t index, label to_label, label to_return);

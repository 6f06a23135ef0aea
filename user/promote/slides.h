/*
 * Empty functions of one byte each may stand in a row, with no room for any jump. Each but the last
 * then becomes an instruction that pushes the stack pointer, and slides on into the next. No return
 * address points just above itself, so the last function's way in can count those words, take them
 * off, and go to the copy of the function that was called.
 */
#pragma once

#include "promote/promotion.h"

struct writer;

bool slide_may_join(const struct promotion *promotion, const struct landing *landing,
		    const struct landing *next);
/* Where the landing of the function's entry has to lead. */
label slide_write_way_in(struct writer *writer);

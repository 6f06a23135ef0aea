/* Writes the copies of all functions. */
#pragma once

#include "promote/promotion.h"

/* Also fills in the counter plans, the shapes, the symbols and the landings' targets. */
void pieces_write(struct promotion *promotion);
/* The same as code_relocate, for a piece that starts there. */
uint8_t *pieces_take_code(struct piece *piece, uint64_t vaddr);
/* The function whose code holds the offset, or NO_INDEX. */
uint32_t pieces_function_at(const struct promotion *promotion, uint32_t offset);

/* Writes the copies of all functions. */
#pragma once

#include "promote/promotion.h"

/* Also fills in the counter plans, the shapes, the symbols and the landings' targets. */
void pieces_write(struct promotion *promotion);
/* The same as code_relocate, for a piece that starts there. */
uint8_t *pieces_take_code(struct piece *piece, uint64_t vaddr);
/* Writes those functions again, in a piece after the others, which lose their bytes. */
struct piece *pieces_add(struct promotion *promotion, const uint32_t *function_indices);
/* The copy whose code holds the offset, or NULL. */
const struct copy_place *pieces_place_at(const struct promotion *promotion, uint32_t offset);

/* Writes the copies of all functions. */
#pragma once

#include "promote/promotion.h"

/* Also fills in the counter plans, the shapes, the symbols and the landings' targets. */
void pieces_write(struct promotion *promotion);
/* The same as code_relocate, for a piece that starts there. */
uint8_t *pieces_take_code(struct piece *piece, uint64_t vaddr);
/* These two make a later piece. The others lose their bytes, which name the copies that it
 * replaces. */
void piece_add_copy(struct piece *piece, struct assembler *as, uint32_t function_index);
struct piece *pieces_append(struct piece later, struct assembler *as);
/* The copy whose code holds the offset, or NULL. */
const struct copy_place *pieces_place_at(const struct promotion *promotion, uint32_t offset);

/* Indirect jumps. Their tables and labels keep the original addresses, which a copy translates. */
#pragma once

#include "promote/writer.h"

/* The bytes that finding the targets of all its jumps would take in a copy. */
uint64_t lookups_size(const struct graph *graph);
/* Whether the block ends in a switch, a computed goto, or a tail call through a pointer. */
bool ends_in_indirect_jump(const struct graph *graph, const struct block *block);
/* The instruction before which the block's switch is indexed, or NO_INDEX. */
uint32_t indexed_switch_start(const struct writer *writer, uint32_t index);
/* The rest of the block goes in the detour that this begins, for when the checks fail. */
struct detour write_indexed_switch(struct writer *writer, uint32_t index);
void write_indirect_jump(struct writer *writer, uint32_t index);
void dispatch_free(struct dispatch *dispatch); /* NULL is fine. */

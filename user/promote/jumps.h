/* Indirect jumps. Their tables and labels keep the original addresses, which a copy translates. */
#pragma once

#include "promote/writer.h"

/* The bytes that finding the targets of all its jumps would take in a copy. */
uint64_t lookups_size(const struct graph *graph);
/* Whether the block ends in a switch, a computed goto, or a tail call through a pointer. */
bool ends_in_indirect_jump(const struct graph *graph, const struct block *block);
void write_indirect_jump(struct writer *writer, uint32_t index);
void dispatch_free(struct dispatch *dispatch); /* NULL is fine. */

/* Where a function puts back the open call that it found; summaries.c says which have to. */
#pragma once

#include "promote/writer.h"

/* The call from which alone the block is resumed, or NULL. */
const struct site *site_before(const struct graph *graph, uint32_t index);
/* Whether the block is resumed in the copy with nothing to do, and also from the original. */
bool follows_bound_leaf(const struct writer *writer, uint32_t index);
/* Fills in the writer's `closings`. */
void find_closings(struct writer *writer);

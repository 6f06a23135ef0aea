/* Writes the copy of one function. */
#pragma once

#include "promote/writer.h"

/* Chooses the counters and appends the copy. It fills in the shape, and labels for all targets. */
void copy_write(struct promotion *promotion, uint32_t function_index, struct assembler *as);
/* Appends the same copy again. */
void copy_rewrite(struct promotion *promotion, uint32_t function_index, struct assembler *as);
/* Writes it once more, to learn what is where. The caller frees the array. */
struct position *copy_positions(struct promotion *promotion, uint32_t function_index);

/* Counts the edge, and takes it: to a block, without a jump if that is the next, or outside. */
void write_way_out(struct writer *writer, uint32_t edge, uint32_t next_block);

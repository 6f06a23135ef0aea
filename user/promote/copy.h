/* Writes the copy of one function. */
#pragma once

#include "promote/writer.h"

/* An assembler that has the labels of every function. */
struct assembler copy_assembler(const struct promotion *promotion);
/* Chooses the counters and the context's register of every promoted function. */
void copy_plan_all(struct promotion *promotion);
/* Appends the copy, and fills in the function's shape and its landings' targets. */
void copy_write(struct promotion *promotion, uint32_t function_index, struct assembler *as);
/* Writes it once more, to learn what is where. The caller frees the array. */
struct position *copy_positions(struct promotion *promotion, uint32_t function_index);

/* Counts the edge, and takes it: to a block, without a jump if that is the next, or outside. */
void write_way_out(struct writer *writer, uint32_t edge, uint32_t next_block);

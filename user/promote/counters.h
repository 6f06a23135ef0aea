/* Where a copy counts, and where it keeps its context in a register. */
#pragma once

#include "promote/writer.h"

/* It also chooses the register for the context. The caller frees the result. */
struct counter *choose_counters(struct writer *writer);
/* For a bound site. */
uint32_t miss_counter_of(const struct writer *writer, uint32_t site);
/* Sets starts_cached, once the counters are known. */
void find_cached_blocks(struct writer *writer);
/* Counts the arc, which has a counter. */
void write_increment(struct writer *writer, uint32_t arc, regset live);
/* Just after an instruction, counts the select that it makes, if any. */
void write_select(struct writer *writer, uint32_t insn);
/* Just before its instruction. */
void write_histogram(struct writer *writer, const struct histogram *histogram);

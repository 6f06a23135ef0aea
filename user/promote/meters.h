/* Where a copy counts, and where it keeps its context in a register. */
#pragma once

#include "promote/writer.h"

/* Chooses the register for the context. The caller frees the frequencies. */
float *choose_context_register(struct writer *writer);
/* The caller frees the result. */
struct meter *choose_meters(const struct writer *writer, const float *frequency);
/* Sets starts_cached, once the meters are known. */
void find_cached_blocks(struct writer *writer);

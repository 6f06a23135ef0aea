/*
 * Where a call enters a copy: it finds its context, unless it is handed one, and notes its frame.
 */
#pragma once

#include "promote/writer.h"

/* Both entries, up to the first block. */
void write_entry(struct writer *writer);
/* Where other code calls or jumps into the middle of the function. */
void write_side_entry(struct writer *writer, uint32_t insn);

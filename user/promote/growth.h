/*
 * A function that checks its stack against a limit may find it moved when it has asked for more.
 * The runtime is told before and after that call, so that the slots follow.
 */
#pragma once

#include "promote/writer.h"

/* Each writes nothing unless the block ends in that call, or follows it. */
void write_before_growth(struct writer *writer, uint32_t block);
void write_after_growth(struct writer *writer, uint32_t block);

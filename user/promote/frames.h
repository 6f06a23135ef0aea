/*
 * A function that makes calls notes its context under the address of its frame (slots.h), and finds
 * it again whenever it is resumed. So frames that are left by longjmp, an exception or a switch of
 * stacks need no event.
 */
#pragma once

#include "promote/writer.h"

/* Fills in the writer's `need` and `closings`. */
void plan_frame(struct writer *writer);
/* The way in at a return address, a landing pad or a label, up to the edge's counter. */
void write_resumption(struct writer *writer, uint32_t block);
/* Before a call that is no tail call. */
void write_suspension(struct writer *writer, const struct site *site);
/* For a block that closes a call at its start. */
void write_closing(struct writer *writer, uint32_t block);

/* Before a leaf's call: its context becomes the thread's, and its return address the original. */
void write_leaving_leaf(struct writer *writer, const struct site *site);

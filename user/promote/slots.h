/*
 * A frame's slot holds its context. The copy looks for it in the thread's window and in the side
 * window, the likelier one first, and leaves the rest to the runtime.
 */
#pragma once

#include "promote/writer.h"

/* The frame as it is at a call, and as it is where the function is entered. */
struct frame_base frame_at(const struct writer *writer, uint32_t insn);
struct frame_base entered_frame(const struct writer *writer, uint32_t insn);
struct argument own_descriptor(const struct writer *writer);

/* The first register is the one in which callers hand over the context, if that is dead. */
struct scratch entry_scratch(const struct writer *writer, uint32_t insn);
/* At the function's entry or a side entry, with the registers that emit_save_frame takes. */
void save_frame(struct writer *writer, uint32_t insn, const struct scratch *scratch,
		bool has_open_call);
void load_and_save_frame(struct writer *writer, uint32_t insn);
/* A loose function notes its context before each call, under the stack pointer. */
void save_loose_frame(struct writer *writer, uint32_t insn);
/* With a second register, it puts the outer call back too. */
void restore_frame(struct writer *writer, uint32_t insn, const struct scratch *scratch);

/* The areas of a promoted process's threads. */
#pragma once

#include "inject/syscalls.h"

/* Once the space's memory is mapped. */
void areas_begin(struct space *space);
/* For a program whose own stacks have no room for the runtime. */
void areas_give_spare_stacks(struct space *space);

/* The injection, into any task of the space, is opened if more must be mapped. It may get none. */
void area_take(struct injection *injection, struct task *task);
/* The bytes of stack that the task's window covers; before it has an area, the usual number. */
uint64_t window_size(const struct task *task);
/* Fills in the task's area for its state and tree, and returns what its gs must point to. */
uint64_t area_assign(const struct tracer *tracer, struct task *task);
/* The same in a forked child, which has a copy of its parent's area and frames. */
uint64_t area_inherit(const struct tracer *tracer, struct task *task, uint64_t sp);
/* The task has another tree. With `moves_frames`, those on its stack follow it there. */
void area_change_tree(struct task *task, const struct registers *regs, bool moves_frames);
/* From now on, all that the task counts goes to the sink. */
void area_blank(const struct task *task, uint64_t thread_pointer);
/* The task may be running. */
void area_close_side_window(const struct task *task);
/* Whether the stack pointer is on the task's spare stack. */
bool area_has_stack_at(const struct task *task, uint64_t sp);
void area_release(struct task *task);

/* The context of a promoted frame, as a pointer in the process; or 0. */
uint64_t area_frame_context(const struct task *task, uint64_t frame, uint32_t function_id);
/*
 * Gives the task's tree larger tables of links, if it has outgrown its own. The task must be at a
 * trap and in no handler, under which other code might be half-way into the old ones.
 */
void area_grow_tables(struct tracer *tracer, struct task *task);

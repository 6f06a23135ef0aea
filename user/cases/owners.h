/* Which test a task works for, from its start to its end. */
#pragma once

#include "tracee/tracer.h"

/* Before a new task takes its tree: it works for whatever its parent is running. */
void owners_inherit(struct tracer *tracer, struct task *child, const struct task *parent);
/* After exec, before the task takes its tree: a runner may have started it as a test. */
void owners_note_exec(struct tracer *tracer, struct task *task);
/* After files have been mapped: they may make it a program with cases. */
void owners_note_files(struct tracer *tracer, struct task *task);

void owners_take_tree(struct tracer *tracer, struct task *task);
void owners_give_back_trees(struct tracer *tracer, struct task *task);

/* The innermost test that the task is running now. */
uint32_t owners_current_test(struct tracer *tracer, const struct task *task);
/*
 * The stopped task counts in this tree from now on. With `moves_frames`, so does each function on
 * its stack, once a call has returned to it.
 */
void owners_use_tree(struct tracer *tracer, struct task *task, struct tree tree, bool moves_frames);

/* Keeps up with the files that a process has mapped, and sets each traced one counting. */
#pragma once

#include "inject/syscalls.h"

/* At the first instruction after exec. */
void mappings_begin(struct tracer *tracer, struct task *task);
/* Gives the task's space its private memory, if it has none yet. True if it now has. */
bool mappings_reserve_memory(struct injection *injection);
/* Maps more of it, if the space has some and needs more. A failure is a warning. */
void mappings_keep_up(struct injection *injection);
/* In a process that was running already, or cannot be stopped. Nothing in it is promoted. */
void mappings_adopt(struct tracer *tracer, struct task *task);
/* When the dynamic linker has changed its list. */
void mappings_update(struct tracer *tracer, struct task *task);
/*
 * In a child whose parent's other threads have opened files. They run on during a fork, so its
 * memory may be from before those files were mapped, or before they were patched.
 */
void mappings_settle_fork(struct tracer *tracer, struct task *child);
/* When the runtime has come to the end of what is mapped. */
void mappings_give_memory(struct tracer *tracer, struct task *task);

/* The traced mapping whose code or copy holds the address, or NULL. */
const struct mapping *mapping_at(const struct space *space, uint64_t address);

/* Puts the hooks of heap/hooks.h into a process, for each file of it that has an allocator. */
#pragma once

#include "tracee/tracer.h"

/* Maps the stubs of the files that are new in the task's process, and unmaps those of lost ones. */
void hooks_map_stubs(struct tracer *tracer, struct task *task);
/* Whether some stubs have no patches leading to them yet. */
bool hooks_are_waiting(const struct space *space);
/* Where a thread at `ip` must go on once the waiting patches are written. */
uint64_t hooks_step_aside(const struct space *space, uint64_t ip);
/* Writes them. No task of the space may be running. */
void hooks_patch(struct space *space);

/* The file among whose stubs the address is, or NULL. */
const struct hooked_file *hooks_with_stub_at(const struct space *space, uint64_t ip);
/* For a thread in a stub, changes these to what they would be without it. */
void hooks_leave_stub(const struct space *space, uint64_t *ip, uint64_t *sp);

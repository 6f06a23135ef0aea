/*
 * A link finds its process through the main thread. Once that has ended, the kernel takes the
 * process's probes away as soon as any other link to them is closed, and says nothing.
 */
#pragma once

#include "tracee/tracer.h"

/* Marks what has lost its probes in the process as unmeasured. */
void lost_uprobes_check(struct tracer *tracer, const struct process *process);
/* At a task's last stop. */
void lost_uprobes_note_exit(struct tracer *tracer, const struct task *task);

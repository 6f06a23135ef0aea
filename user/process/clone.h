/* New threads and processes. */
#pragma once

#include "tracee/tracer.h"

/* The parent is stopped at its event. The child's first status is queued for the event loop. */
void clone_follow(struct tracer *tracer, struct task *parent);
/* The same, but the child is detached unseen. */
void clone_let_go(struct tracer *tracer, const struct task *parent);

/* At the last stop of a task, which may have been killed before it could report a child. */
void clone_follow_unreported(struct tracer *tracer, struct task *parent);
/* For the stop of a task that no parent has reported yet. */
void clone_note_early_stop(struct tracer *tracer, int tid, int status);
/* Detaches such tasks, if their parent has ended or `all` is set. */
void clone_detach_orphans(struct tracer *tracer, bool all);

/*
 * Whether a signal is caught. Asking the kernel costs half as much as the stop itself. So once a
 * handler has run often, the C library's sigaction is made to leave a mark, and the answer is kept
 * until then. It is used only where a wrong one could not change what the program does.
 */
#pragma once

#include "tracee/tracer.h"

/* At the signal's stop. The result is sure only of that signal. */
struct dispositions dispositions_of(struct tracer *tracer, struct task *task, int signal);
/* When the signal's handler has not been seen to return. It warns if none may have run. */
void dispositions_check(struct tracer *tracer, struct task *task, int signal);
/* When something else than the task may come to change them. */
static inline void dispositions_forget(struct task *task)
{
	task->handlers = (struct known_handlers){ 0 };
}

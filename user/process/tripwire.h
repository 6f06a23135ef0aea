/*
 * A task that is shown an original address before its signal is delivered must never go on there.
 * It would if the handler had been taken away, as another thread can do at any moment. So the task
 * is also given a stack segment that is not valid. The kernel replaces that for a handler, and
 * otherwise faults before any instruction runs. Then the signal starts over, the slow way.
 */
#pragma once

#include "tracee/task.h"

/* At a signal's stop, with the task's own registers. False if the fault could not be hidden. */
bool tripwire_prepare(struct task *task, const struct registers *regs);
/* At the next stop. If no handler has been entered, it puts those registers back and is true. */
bool tripwire_undo(struct task *task);
/* At a signal's stop. Gives that signal or, in place of the fault, the one that led to it. */
int tripwire_take_fault(struct task *task, int signal);

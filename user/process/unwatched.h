/*
 * A stop costs far more than all that is done at it. So a task's only signal frame goes unwatched
 * where the runtime can put everything back by itself, and the loader learns of the return at the
 * next stop. Once a signal's handler has simply returned many times, it is not stepped into either,
 * which leaves the one stop that ptrace itself makes.
 */
#pragma once

#include "process/signals.h"

/* For a frame that the task is about to get. False if it has to be watched. */
bool unwatched_begin(const struct tracer *tracer, const struct task *task,
		     const struct signal_frame *frame);
/* At a signal's stop: whether unwatched_deliver would set a tripwire, and so need not be sure. */
bool unwatched_is_guarded(const struct task *task);
/* At the stop of a caught signal that is no fault. True if it needs no step into its handler. */
bool unwatched_deliver(struct tracer *tracer, struct task *task, int signal);
/* What the signal's handler returns to, if it has simply done so many times; or else 0. */
uint64_t unwatched_trusted_restorer(struct task *task, int signal);
/* At each stop. An unwatched frame has been returned from by then, or is watched from then on. */
void unwatched_catch_up(struct tracer *tracer, struct task *task);
/* A frame that came to be watched has simply been returned from, so its streak goes on. */
void unwatched_note_return(struct task *task, const struct signal_frame *frame);

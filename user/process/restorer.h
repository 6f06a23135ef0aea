/*
 * A handler is shown the original address, at which the program cannot go on. So that it needs no
 * loader to get back, the loader leaves a note in the signal frame, and makes the C library's
 * restorer, to which handlers return, call the runtime first.
 *
 * An unwinder knows a restorer by its unwind table or, if there is none, by its code. One without a
 * table, such as musl's, is therefore left alone.
 */
#pragma once

#include "process/signals.h"

struct return_note restorer_note(const struct task *task, const struct signal_frame *frame);
/* The task is at the handler's first instruction. False if nothing would read the note. */
bool restorer_leave_note(const struct task *task, const struct signal_frame *frame);
/* Whether the task is between the end of the runtime's work for that frame and sigreturn. */
bool restorer_is_running(const struct task *task, const struct signal_frame *frame);
/* After the code around it may have been written anew. */
void restorer_renew(const struct space *space);

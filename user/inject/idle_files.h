/* Lets go of the analyses of files that no process has mapped any more. */
#pragma once

#include "tracee/tracer.h"

/* Those that have been idle for long enough. It is cheap unless a file has just been analysed. */
void idle_files_release(struct tracer *tracer);
/* At the end: all of them, if no process is left. Draining may then use up what it reads. */
void idle_files_release_all(struct tracer *tracer);

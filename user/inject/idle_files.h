/* Lets go of the analyses of files that no process has mapped any more. */
#pragma once

#include "tracee/tracer.h"

/* Those that have been idle for long enough. It is cheap unless a file has just been analysed. */
void idle_files_release(struct tracer *tracer);

/* A socket between covtrace and a process, over which descriptors can be sent. */
#pragma once

#include "inject/syscalls.h"

/*
 * The process reads from theirs[0], and the caller owns *ours. `theirs` has what must be closed in
 * the process, also after an error; the rest stays as it was. `scratch` is room for an address.
 */
struct error *channel_open(struct injection *injection, uint64_t scratch, int theirs[2], int *ours);

/* Turns the maps and the arena into a profile. No traced thread may be running. */
#pragma once

#include "tracee/tracer.h"

/* The caller owns *out, which is finished. */
struct error *drain(struct tracer *tracer, struct profile **out);

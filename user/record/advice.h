/* Tells the user when a run was slow because of what could not be promoted. */
#pragma once

#include "tracee/tracer.h"

/* NULL unless traps took most of the time. The caller frees it. */
char *advise_on_traps(const struct tracer *tracer, const double *trap_costs);

/* Tells the user when traps take most of the time, and what would help. */
#pragma once

#include "tracee/tracer.h"

#define SECONDS_BETWEEN_LOOKS 2.0

/* All zeros at first. */
struct trap_watch {
	double user_seconds; /* As of the last look. */
};

/* Warns at once if they have since the last look. Returns the time at which to look again. */
double advise_while_running(const struct tracer *tracer, struct trap_watch *watch);
/* The same of a whole run, for its summary; or NULL. The caller frees it. */
char *advise_on_traps(const struct tracer *tracer, const double *trap_costs);

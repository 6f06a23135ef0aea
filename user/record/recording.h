/* Records a program and its descendants, or a running process. */
#pragma once

#include "job/options.h"

enum {
	EXIT_FAILED = 125,
	EXIT_CANNOT_RUN = 126,
	EXIT_NOT_FOUND = 127,
};

struct recording_result {
	struct profile *profile; /* The caller owns it. */
	int exit_status;	 /* Also after an error. */
	char *advice;	 /* Where traps took most of the time, or NULL. The caller owns it. */
	char **left_out; /* The names of the tools that were not traced. The caller owns them. */
};

struct error *recording_run(const struct trace_options *options, struct recording_result *result);
/* Waits until the last probe is gone. */
void recording_settle(void);

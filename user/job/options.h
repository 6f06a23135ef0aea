/* What to record, and how. */
#pragma once

#include "base/invoker.h"
#include "sourcemap/describe.h"

struct trace_options {
	char **argv; /* What to launch; or NULL, with a pid. */
	int pid;
	struct invoker user; /* Whom to launch it as, if not covtrace's own user. */
	struct selection selection;
	const char **objects; /* Globs. */
	const char **test_functions;
	enum coverage coverage;
	enum point_set points;
	const char **events; /* Lists of perf's names; NULL for the default. */
	bool paused;
	bool allocations;
	const char *label; /* Or NULL. */
	uint64_t max_memory;
	double interval; /* In seconds; 0 for never. */
	double duration;
	const char *backend; /* Its name, or NULL for the best that works. */
	bool promote;
	bool wait_for_all;
	bool shows_progress;
	/* Told how each file is traced, a line at a time; or NULL. */
	void (*explain)(const char *line);
	/* Given each snapshot, which it borrows. */
	void (*save)(const struct profile *profile, void *argument);
	void *save_argument;
};

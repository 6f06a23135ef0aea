/* The settings of a recording: the options, and what was decided from them before it began. */
#pragma once

#include "job/options.h"
#include "job/strategy.h"

#include <sys/stat.h>

struct job {
	const struct trace_options *options;
	const struct strategy *strategy;
	enum counting counting;
	uint32_t heap_gib; /* The machine's memory if allocations are counted; otherwise 0. */
	char *program_path;
	struct stat program;
	int own_filters;    /* Seccomp filters that every descendant has from covtrace. */
	bool tunes_eagerly; /* Every function that has run, as soon as can be: to test that. */
	bool has_foreign_children; /* Left to covtrace by a shell that called exec. */
};

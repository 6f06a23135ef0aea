/* Code that nothing ran, from programs, libraries, archives and objects. */
#pragma once

#include "profile/merge.h"
#include "sourcemap/describe.h"

struct baseline_options {
	const char **paths; /* Files, or folders to search. */
	struct selection selection;
	enum point_set points;
	enum coverage coverage;
	const struct profile *recorded;		 /* Or NULL. What it holds is not added again. */
	void (*warn)(const struct error *error); /* Of a file in a folder that is passed over. */
};

/* Adds a profile in which nothing has run for each file. It is an error if there is none. */
struct error *baseline_add(struct merger *merger, const struct baseline_options *options);

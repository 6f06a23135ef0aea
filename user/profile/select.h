/* Narrows a profile to some of its contexts, so that every view shows only those. */
#pragma once

#include "profile/profile.h"

/* All are stb_ds arrays of globs; an empty one keeps everything. */
struct context_selection {
	const char **labels;
	const char **functions; /* Keeps what runs in or under these, inlined or not. */
	const char **tests;
};

/*
 * The callers of what is kept remain, with no calls and no counts. A static profile cannot split
 * its counts: that is an error if `needs_counts`, and otherwise the profile loses its points.
 */
struct error *profile_select(struct profile *profile, const struct context_selection *selection,
			     bool needs_counts);

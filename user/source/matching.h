/* Finds in this checkout the sources of a build that was made somewhere else. */
#pragma once

#include "source/content.h"

/* A source that is missing, or lies outside the checkout. */
struct moved_source {
	uint32_t file;
	const char *recorded;
	char *found; /* The result, which the caller frees; or NULL. */
};

/*
 * Looks for the sources below `top`: through all its folders if it is a checkout, and otherwise
 * only where the ends of their paths lead. Returns the maps that it used, as OLD=NEW; the caller
 * frees them all.
 */
char **moved_sources_find(struct moved_source *sources, const struct profile *profile,
			  const struct source_overlay *overlay, const char *top, bool is_checkout);

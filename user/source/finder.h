/*
 * Where a profile's sources are on this machine, and which of them are the project's. Once the
 * finder in the options has learned a profile, source_path_of answers from what it found.
 */
#pragma once

#include "source/paths.h"

struct found_source {
	char *path;	 /* One for all spellings of a file. */
	bool is_foreign; /* It belongs to a toolchain or a test runner. */
};

struct source_finder *source_finder_new(void);
void source_finder_free(struct source_finder *finder); /* NULL is fine. */
DEFINE_AUTO(source_finder_free, struct source_finder *)

/* The finder borrows nothing from the profile. */
void source_finder_learn(struct source_finder *finder, const struct profile *profile,
			 const struct source_options *options);
/* NULL for a path that is in none of the profiles. */
const struct found_source *source_finder_get(struct source_finder *finder, const char *recorded);

/* The maps that it chose, as OLD=NEW, and the names of what is foreign. It owns both arrays. */
char *const *source_finder_maps(const struct source_finder *finder);
char *const *source_finder_foreign(const struct source_finder *finder);

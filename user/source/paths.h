/* Which source files a view covers, where they are, and what it calls them. */
#pragma once

#include "profile/profile.h"

/* All zeros gives the defaults. The lists are stb_ds arrays. */
struct source_options {
	const char *root; /* NULL is the current folder. */
	const char **includes;
	const char **excludes;
	const char **path_maps;	     /* OLD=NEW */
	const char **excluded_lines; /* Regular expressions. */
	const char **excluded_branches;
	const char **excluded_functions;      /* Globs. */
	struct source_finder *finder;	      /* Or NULL; see finder.h. */
	const struct source_overlay *overlay; /* Or NULL; see text.h. */
	struct syntax_reader **read_ahead; /* Or NULL. The next tally takes over what is there. */
	bool keep_system_headers;	   /* And all else that is not the project's. */
	bool keep_exceptional;
	bool exclude_tests;
	bool machine_branches;
	bool ignore_exclusion_markers;
	bool only_totals; /* A tally need not keep what each procedure adds to its lines. */
};

/* The caller frees the result: absolute, with no "." or ".." and no symbolic link resolved. */
char *path_absolute(const char *path, const char *folder);
/* Cuts the last part off an absolute path. False for the root folder. */
bool path_go_up(char *path);
/* The rest of the path if it is in or at the folder, or NULL. */
const char *path_within(const char *path, const char *folder);
bool path_exists(const char *path);
/* The caller frees the result: an absolute path, resolved as far as it exists. */
char *path_real(const char *path);
/* The caller frees the result, which is absolute. The first of the maps that fits wins. */
char *path_mapped(const char *recorded, const char *root, const char **maps);
/* The caller frees the result, which is absolute. */
char *source_root(const struct source_options *options);

struct source_location {
	char *path;	  /* Absolute, after the maps. */
	const char *name; /* The end of `path`: relative to the root, if it is under it. */
	bool selected;
};

/* `root` is from source_root. The caller frees the result's path. */
struct source_location source_path_of(const char *recorded, const char *root,
				      const struct source_options *options);
/* One for each of the profile's files. */
struct source_location *source_paths_new(const struct profile *profile,
					 const struct source_options *options);
void source_paths_free(struct source_location *paths);
DEFINE_AUTO(source_paths_free, struct source_location *)
/* The caller frees the result, which marks those of the profile's files that map to the path. */
bool *source_files_at(const struct profile *profile, const struct source_options *options,
		      const char *path);

/* Tells by its content whether a text is the one that a profile's code was compiled from. */
#pragma once

#include "source/text.h"

/* What a profile says of its sources' text, for a source that has no checksum. */
struct signposts;

/* The caller owns the result, which borrows both. The overlay may be NULL. */
struct signposts *signposts_new(const struct profile *profile,
				const struct source_overlay *overlay);
void signposts_free(struct signposts *signposts); /* NULL is fine. */
DEFINE_AUTO(signposts_free, struct signposts *)

/* Whether the text at the path has the file's checksum, or else fits its signposts. */
bool content_fits(struct signposts *signposts, uint32_t file, const char *path);

/*
 * gcc and rustc record no checksums. This takes them from the sources, for those that are no newer
 * than the binaries and so are what was compiled.
 */
void content_take_checksums(struct profile *profile);

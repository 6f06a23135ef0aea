/* What a profile holds beyond Mercury's format. It follows the 0 tag, where Mercury stops. */
#pragma once

#include "base/cursor.h"
#include "profile/encoder.h"
#include "profile/profile.h"

struct extension_section {
	uint64_t id;
	struct cursor content;
};

/* Fills in SECTION_LIMIT empty encoders, in memory. */
void extension_make(const struct profile *profile, struct encoder *sections);
/* Appends them and the footer to the Mercury part, and releases them. */
void extension_write(struct encoder *sections, struct encoder *encoder);

/*
 * Checks the version and the checksum of a whole file, and lists its sections; the caller frees the
 * array. It is NULL for a file with no footer.
 */
struct error *extension_find(const uint8_t *bytes, size_t size, struct extension_section **out);
/* The same without the checksum. */
struct error *extension_find_unchecked(const uint8_t *bytes, size_t size,
				       struct extension_section **out);
/* Completes a profile that holds the Mercury part, before its contexts are summed. */
struct error *extension_read(const struct extension_section *sections, struct profile *profile);
/* Gives a bare profile the source files. */
struct error *extension_read_files(const struct extension_section *sections,
				   struct profile *profile);
/* NULL for a section that this version does not know. */
const char *extension_section_name(uint64_t id);

/* Profiles for tests: made up from a seed, and turned into bytes and back. */
#pragma once

#include "profile/deep.h"

/*
 * A finished run of a made-up program. Runs of one `program` share their code, as runs of one
 * binary do; all programs share their source files.
 */
struct profile *random_profile(unsigned program, unsigned run, enum coverage coverage);

uint32_t random_below(unsigned *seed, size_t limit);

/* The caller frees the array. */
uint8_t *profile_bytes(const struct profile *profile);
/* The same as Mercury would write it: with no extension, and a root that is not covtrace's. */
uint8_t *profile_bytes_as_mercury(const struct profile *profile);
/* Fails the test if the bytes are refused. */
struct profile *profile_from_bytes(const uint8_t *bytes);
void assert_bytes_refused(const uint8_t *bytes, size_t size, const char *words);
uint8_t *extension_version_in(uint8_t *bytes);
/* Compares field by field, so that it does not rest on the writer. */
void assert_profiles_equal(const struct profile *a, const struct profile *b);

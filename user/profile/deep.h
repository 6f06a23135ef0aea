/* Profiles as files: Mercury's Deep.data, followed by covtrace's extension. See docs/format.md. */
#pragma once

#include "profile/profile.h"

#include <stdio.h>

/* The profile must be finished. */
struct error *deep_write(const struct profile *profile, FILE *out);
/* Reads covtrace's files and Mercury's. The caller owns *out, which is finished. */
struct error *deep_read(const char *path, struct profile **out);
/* The same for a file's bytes; errors do not name the file. */
struct error *deep_decode(const uint8_t *bytes, size_t size, struct profile **out);
/* Quickly: a profile with the source files and no code, or NULL. The caller owns it. */
struct profile *deep_decode_files(const uint8_t *bytes, size_t size);
/* A file's bytes, if it starts as a profile does. The caller frees the array. */
struct error *deep_load(const char *path, uint8_t **bytes);

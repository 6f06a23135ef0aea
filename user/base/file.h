/* Whole files in memory, and their descriptors. */
#pragma once

#include "base/array.h"
#include "base/error.h"

#include <sys/stat.h>

/*
 * Reads a file or a pipe into an array that the caller frees. A 0 follows the array's last byte.
 * Reading stops early if the bytes do not start with `magic`, so the wrong file costs little.
 */
struct error *file_load(const char *path, const char *magic, uint8_t **bytes);

/* Whether both are of one file, which has not been written to in between. */
bool file_is_same(const struct stat *a, const struct stat *b);

/* Compression, for the formats that ask for it. */
#pragma once

#include "base/array.h"
#include "base/error.h"

/* The caller frees *out, an array that holds a gzip file. Equal input gives equal bytes. */
struct error *gzip_compress(const void *bytes, size_t size, uint8_t **out);

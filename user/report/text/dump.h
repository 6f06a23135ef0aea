/* Every record of a file, one to a line. */
#pragma once

#include "base/error.h"

#include <stdint.h>
#include <stdio.h>

/* Writes nothing if the file is damaged. */
struct error *dump_write(const uint8_t *bytes, size_t size, FILE *out);

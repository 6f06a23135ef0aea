/* Links a relocatable object on its own, so that it can be read as a program is. */
#pragma once

#include "base/array.h"
#include "base/error.h"

bool is_relocatable(const uint8_t *bytes, size_t size);
/* Only for such bytes. The caller frees the array, which is an ELF program that could never run. */
struct error *relocatable_link(const uint8_t *bytes, size_t size, uint8_t **out);

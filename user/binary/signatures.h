/* What the debug information says of functions' parameters. */
#pragma once

#include "binary/image.h"

/* The entries of the functions whose one parameter is a `void **`. The caller frees the array. */
uint64_t *image_functions_of_void_pointer_pointer(const struct image *image);

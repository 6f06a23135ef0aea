/* Tells toolchains and test runners, which are not traced, from the project. */
#pragma once

#include "binary/image.h"

/* Whether it is a well-known runner, such as cargo or ninja, from outside the project. */
bool path_is_runner(const char *path);
/* For a file with lines that is not the program itself. In doubt, it is the project's. */
bool image_is_tool(const struct image *image, const char *program_path);

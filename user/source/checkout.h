/* The working tree that holds the project, and the folders that are no part of any project. */
#pragma once

#include <stdbool.h>

/* The caller frees the result: the nearest repository at or above a real path, or NULL. */
char *repository_top(const char *folder);

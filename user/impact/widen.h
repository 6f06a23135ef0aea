/* An edit that is tied to no code reaches all code that could see it. */
#pragma once

#include "impact/suspects.h"

/*
 * Adds the code of the file, of all that include it, and of all that name their variables. False if
 * that cannot be told, and so any test may see the file.
 */
bool widen_to_readers(struct suspects *suspects, struct project_file *file);

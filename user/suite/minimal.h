/* A small set of tests that reaches all that the whole suite does. */
#pragma once

#include "suite/reach.h"

/* The caller frees the result, which marks them. None of them can be left out. */
bool *suite_minimal(const struct suite_reach *reach);

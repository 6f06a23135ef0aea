/* covtrace diff --lines: compares two profiles by their sources, through the edit between them. */
#pragma once

#include "cli/command.h"

struct error *diff_lines_run(const struct arguments *arguments, int *status);

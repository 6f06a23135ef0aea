/* Counts the lines, arms and functions of a procedure; docs/lines.md tells how. */
#pragma once

#include "statements/counts.h"

struct proc_counts proc_counts_find(struct catalog *catalog, const struct proc *proc,
				    struct count_options options);

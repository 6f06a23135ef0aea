/*
 * What the line table alone says: for copies whose source is not known, and for the machine's arms.
 */
#pragma once

#include "statements/copies.h"

/*
 * Within a copy, a line counts as its busiest row, and the arms of a line are told apart by their
 * order. Copies that have a function get only arms, and only with `machine_branches`.
 */
void rows_count(struct catalog *catalog, const struct copies *copies, struct count_options options,
		struct proc_counts *counts);

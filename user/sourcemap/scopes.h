/*
 * Tells which inlined copy a row belongs to. The debug information says so only for instructions,
 * and an optimised function has many rows with none: at the border of a copy, the rows of the
 * caller and the callee share one address. A line that was put in the wrong copy would be counted
 * there as well as in the right one, so such a row goes by the function that holds its line.
 */
#pragma once

#include "sourcemap/places.h"

struct scope_finder {
	const struct graph *graph;
	const struct function_source *function;
	const struct place *insns;
	struct opening *openings; /* Of the body and the copies, sorted. */
};

/* Sets the scope of each instruction's place. */
void places_set_scopes(struct place *insns, const struct graph *graph,
		       const struct debug_info *debug_info, const struct function_source *function);

/* `insns` must be complete, and outlive the finder. */
struct scope_finder scope_finder_new(const struct graph *graph,
				     const struct function_source *function,
				     const struct place *insns);
void scope_finder_free(struct scope_finder *finder);
/* For a row at an instruction's address, which has `view` rows before it there. */
uint32_t scope_finder_find(const struct scope_finder *finder, const struct line_row *row,
			   uint32_t insn, uint32_t view);

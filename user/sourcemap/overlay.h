/* Lays the rows of the line table over a graph's instructions. */
#pragma once

#include "binary/debug_info.h"
#include "cfg/graph.h"

/* The rows that bear on one instruction. */
struct overlay {
	const struct line_row *current; /* The one that covers it, or NULL. */
	const struct line_row *first;	/* From here to `current` they start at it; or NULL. */
};

/* The caller frees the result, which has one for each instruction. */
struct overlay *overlay_rows(const struct graph *graph, const struct debug_info *debug_info);
struct overlay overlay_at(const struct debug_info *debug_info, uint64_t vaddr);
/* With no padding in between, the empty rows that end one function are at the next one's entry. */
const struct line_row *overlay_first_own_row(struct overlay entry,
					     const struct declaration *function);

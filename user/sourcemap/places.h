/* A graph's places in the source. Their files are indices in the source's paths. */
#pragma once

#include "binary/debug_info.h"
#include "cfg/graph.h"
#include "profile/profile.h"

struct places {
	struct declaration function;
	struct place *insns; /* One for each instruction; its scope is an inlined copy. */
	struct row *rows;    /* As in a procedure, but with a block's index for a point's. */
	struct evidence evidence;
};

static inline bool block_has_arms(const struct graph *graph, const struct block *block)
{
	return block->flow == FLOW_BRANCH ||
	       (block->edge_count && graph->edges[block->first_edge].kind == EDGE_CASE);
}

struct places places_find(const struct graph *graph, const struct debug_info *debug_info,
			  const struct function_source *function);
/* Drops the rows that the compiler kept for statements that can never run. */
void places_drop_dead_rows(struct places *places, const struct graph *graph);
void places_free(struct places *places);

/* Picks the instructions and rows of a graph that say where in the source its flow is. */
#pragma once

#include "sourcemap/overlay.h"
#include "sourcemap/scopes.h"

/* Each block has its own index for a point. Files are indices in the debug information's paths. */
struct evidence evidence_find(const struct graph *graph, const struct overlay *overlays,
			      const struct scope_finder *scopes);
void evidence_mark_handlers(struct evidence *evidence, const struct graph *graph,
			    const struct image *image);
/* The caller frees the result. */
struct table_entry *tables_read(const struct graph *graph, const struct image *image);

/* How the pieces of a source differ between two versions. */
#pragma once

#include "source/pieces/pieces.h"

/* With both, only a function's body has changed. Otherwise the piece has gone, or is new. */
struct edit {
	const struct piece *old;
	const struct piece *new;
};

/* A piece that has moved has gone and is new. The caller frees the array. */
struct edit *edits_find(const struct pieces *old, const struct pieces *new);

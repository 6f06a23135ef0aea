#pragma once

#include "cfg/graph.h"
#include "profile/evidence.h"

/* What the jump at the block's end asks. RELATION_UNKNOWN if that is no jump on the flags. */
struct condition condition_of_jump(const struct graph *graph, const struct block *block);

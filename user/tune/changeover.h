/* Leads a process that stands still from its older copies to the tuned ones. */
#pragma once

#include "tracee/space.h"
#include "tune/rewrite.h"

/* False if the function's code cannot be written, as when the program has mapped it anew. */
bool changeover_is_possible(const struct space *space, const struct mapping *mapping,
			    uint32_t function_index);
/* If it fails, the program still runs as it should, but older copies may count. */
bool changeover_install(const struct space *space, struct mapping *mapping,
			const struct changeover *changeover);

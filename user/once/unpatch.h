/* With --once: makes what has been reached cost nothing from then on. */
#pragma once

#include "tracee/tracer.h"

/* Putting the original byte back removes a uprobe from this process alone. */
void unpatch_probe(const struct space *space, uint64_t address);

/* Looks at the promoted marks. True if some process should now get new patches. */
bool find_new_marks(struct tracer *tracer);
bool space_has_old_patches(const struct space *space);
/* Every task of such a space must be stopped. */
void unpatch_blocks(struct tracer *tracer);

/* Functions that were folded into one because their code is the same. */
#pragma once

#include "statements/catalog.h"

/* Sets `has_twin` and `is_folded`, once the functions have been claimed and listed. */
void catalog_find_folded(struct catalog *catalog);
/* The function without code that an inlined copy may stand for, or NULL. */
struct known_function *folded_twin_of_scope(struct catalog *catalog, const struct proc *proc,
					    uint32_t scope);

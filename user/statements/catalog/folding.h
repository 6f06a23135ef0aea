/* Functions that were folded into one because their code is the same. */
#pragma once

#include "statements/catalog/catalog.h"

/* Marks the functions and their copies, once the functions have been claimed and listed. */
void catalog_find_folded(struct catalog *catalog);
/* Whether an inlined copy may also stand for another function. */
bool scope_is_folded(const struct catalog *catalog, const struct proc *proc, uint32_t scope);

/*
 * Where it merges code of two inlined copies of one function, clang from version 17 puts that code
 * in a third copy, whose call has no position. That is no call of its own. Earlier versions give
 * such code no position at all, which is what the deduction expects.
 */
#pragma once

#include "statements/catalog/catalog.h"

/* A view of the procedure in which such code has no position, or NULL if it has none. */
struct proc *merged_view_new(const struct catalog *catalog, const struct proc *proc);
void merged_view_free(struct proc *view); /* NULL is fine. */
DEFINE_AUTO(merged_view_free, struct proc *)

/* The order of a finished profile, which depends on its content alone. */
#pragma once

#include "profile/profile.h"

/* Sorts objects, files, procedures, labels, events and warnings, and mends what refers to them. */
void order_tables(struct profile *profile);
/* Within one object, 0 means the same function. */
int proc_compare_identity(const struct proc *a, const struct proc *b);
/* For one function, 0 means the same points and sites, so that counts can be added. */
int proc_compare_shape(const struct proc *a, const struct proc *b);
/* Replaces each file index in the procedure with its entry in `files`. */
void proc_map_files(struct proc *proc, const uint32_t *files);

static inline uint32_t index_map(const uint32_t *map, uint32_t index)
{
	return index == NO_INDEX ? NO_INDEX : map[index];
}

/* The parts of building a profile that only this folder, descriptions and the drain need. */
#pragma once

#include "base/cursor.h"
#include "profile/profile.h"

/* A profile without even the root, for a reader to fill. */
struct profile *profile_new_bare(void);
/* Frees the memory behind profile_child, which indexes all contexts anew if it is called again. */
void profile_drop_child_index(struct profile *profile);
/* Adds up each context's calls, from 0, and adds its calls, counts and cuts to its procedure's. */
void profile_sum_contexts(struct profile *profile);
/* profile_string for bytes from a file. */
const char *profile_slice(struct profile *profile, struct slice slice);
/* What Mercury's part gives as the procedure's file: its source, or else its object. */
const char *proc_file_name(const struct profile *profile, const struct proc *proc);
/* A procedure with the same code and no counts. It shares the strings. */
struct proc proc_copy_code(const struct proc *proc);
/* Sets all of a procedure's counts to 0. */
void proc_clear_counts(struct proc *proc);

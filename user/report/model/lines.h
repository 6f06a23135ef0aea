/*
 * How often each line ran in each copy of the code in one procedure. A copy is the procedure's own
 * body or one of its inlined scopes. Within a copy, a line's count is that of its busiest row.
 */
#pragma once

#include "profile/profile.h"

struct copy_line {
	uint32_t file;
	uint32_t line;
	uint64_t count;	  /* At least this, if part of the line is unmeasured. */
	bool unmeasured;  /* Some row is. */
	bool exceptional; /* Every row is. */
};

struct copy {
	uint32_t first_line; /* In proc_lines.lines, where its lines are by file, then line. */
	uint32_t line_count;
	uint64_t entries; /* How often its opening line ran; above 0 if any of its lines did. */
	bool unmeasured;  /* It may have run, although `entries` is 0. */
	bool exceptional;
};

/* Start from zeros. One of these can serve many procedures in turn. */
struct proc_lines {
	struct copy *copies; /* See copy_index. */
	struct copy_line *lines;
	struct line_scratch *scratch;
};

/* The body comes first, as NO_INDEX wraps to 0. */
static inline uint32_t copy_index(uint32_t scope)
{
	return scope + 1;
}

/* Counts for one context of the procedure, or for all of them if `context` is NULL. */
void proc_lines_count(struct proc_lines *result, const struct proc *proc,
		      const struct context *context);
void proc_lines_release(struct proc_lines *lines);
/* The copy's last line in that file at or before the place, else its first one there, or NULL. */
const struct copy_line *proc_lines_near(const struct proc_lines *lines, struct place place);
/* These count in the context, or in all of them if `context` is NULL. */
uint64_t point_count_in(const struct proc *proc, const struct context *context, uint32_t point);
uint64_t row_count_in(const struct proc *proc, const struct context *context,
		      const struct row *row);

/* GCC splits a function, and calls or inlines the second part; that is no call of its own. */
bool proc_is_split_part(const struct proc *proc);
bool scope_is_split_part(const struct proc *proc, const struct scope *scope);

/* The lines, branches and functions that gained or lost coverage between two tallies. */
#pragma once

#include "report/model/tally.h"
#include "source/changes.h"

/* In the order in which they are shown. */
enum shift_kind {
	SHIFT_LOST,
	SHIFT_NEW_MISSED, /* The base has no such code, so nothing was lost. */
	SHIFT_GAINED,
	SHIFT_NEW_REACHED,
	SHIFT_KINDS,
};

enum shift_subject {
	SHIFT_FUNCTION,
	SHIFT_LINE,
	SHIFT_BRANCH,
	SHIFT_SUBJECTS,
};

struct shift {
	enum shift_kind kind;
	enum shift_subject subject;
	const char *file;
	uint32_t line;		    /* As it is now. */
	uint32_t order;		    /* Lines with no other between them have consecutive numbers. */
	const char *function;	    /* Mangled, for a function. */
	uint32_t arms;		    /* How many shifted, for a branch. */
	struct ratio before, after; /* The line's branches, for a branch. */
};

/*
 * `changes`, which may be NULL, lead from the base to the head. The caller frees the array, which
 * is by kind, subject, file and line, and borrows from all three.
 */
struct shift *shifts_find(const struct tally *base, const struct tally *head,
			  struct changes *changes);

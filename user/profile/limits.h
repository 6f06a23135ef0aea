/* The most that a profile holds. The reader refuses more, and so the writer does too. */
#pragma once

#include "base/cursor.h"
#include "profile/profile.h"

enum limit {
	LIMIT_FILE_SIZE,
	LIMIT_STRING_SIZE,
	LIMIT_PROCS,
	LIMIT_SITES,
	LIMIT_CONTEXTS,
	LIMIT_CALLS,
	LIMIT_EVENTS,
	LIMIT_INLINING,
	LIMIT_SECTIONS,
};

/*
 * A name takes a byte or two, however long its string is. Spelled out, all of them may come to
 * TEXT_PER_BYTE for each byte of the file, and SPARE_TEXT besides.
 */
enum {
	TEXT_PER_BYTE = 128,
	SPARE_TEXT = 64 << 20,
};

uint64_t limit_of(enum limit limit);
/* NULL if the amount is within the limit. */
struct error *limit_check(enum limit limit, uint64_t amount);
/* Gives the amount back, or fails the cursor and gives 0. */
uint64_t limit_apply(enum limit limit, uint64_t amount, struct cursor *cursor);
/* How many scopes lie one within another. */
uint32_t proc_inlining_depth(const struct proc *proc);

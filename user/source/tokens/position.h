#pragma once

#include "base/array.h"

/* As in a line table: both count from 1, and a column is in bytes. */
struct position {
	uint32_t line;
	uint32_t column;
};

/*
 * A function may #include some of its text. Those lines are numbered as in their own file, with
 * that file's place among the syntax's inserts, from 1, in the upper bits.
 */
enum {
	LINE_BITS = 26,
	MOST_INSERTS = 62,
};

static inline uint32_t line_insert(uint32_t line)
{
	return line >> LINE_BITS;
}

static inline uint32_t line_number(uint32_t line)
{
	return line & ((1U << LINE_BITS) - 1);
}

static inline int position_compare(struct position a, struct position b)
{
	return COMPARE((uint64_t)a.line << 32 | a.column, (uint64_t)b.line << 32 | b.column);
}

/*
 * Reads outside bytes without ever passing their end. The first failure is kept, and every read
 * after it gives 0, so a parser may check once for each record.
 */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

struct cursor {
	const uint8_t *start; /* Of the file, for offsets in messages. */
	const uint8_t *at;
	const uint8_t *end;
	const char *problem; /* NULL until something fails. */
	size_t problem_offset;
};

/* Borrowed bytes, with no terminator. */
struct slice {
	const char *text;
	size_t size;
};

struct cursor cursor_over(const uint8_t *bytes, size_t size);
/* `problem` must outlive the cursor. */
void cursor_fail(struct cursor *cursor, const char *problem);
/* The first failure and its offset, or NULL. */
struct error *cursor_error(const struct cursor *cursor);

static inline size_t cursor_left(const struct cursor *cursor)
{
	return cursor->end - cursor->at;
}

static inline uint8_t cursor_byte(struct cursor *cursor)
{
	if (cursor->at != cursor->end)
		return *cursor->at++;
	cursor_fail(cursor, "the data ends inside a record");
	return 0;
}

struct slice cursor_take(struct cursor *cursor, size_t size);
/* Steps over the text if it comes next. */
bool cursor_accept(struct cursor *cursor, const char *text);
/* Eight bytes, the least significant first. */
uint64_t cursor_fixed(struct cursor *cursor);
/* Seven bits in each byte, the most significant first; fails above `most`. */
uint64_t cursor_long_num(struct cursor *cursor, uint64_t most);

static inline uint64_t cursor_num(struct cursor *cursor, uint64_t most)
{
	if (cursor->at != cursor->end && *cursor->at < 0x80 && *cursor->at <= most)
		return *cursor->at++;
	if (cursor_left(cursor) < 2 || cursor->at[0] < 0x80 || cursor->at[1] >= 0x80)
		return cursor_long_num(cursor, most);
	uint64_t number = (cursor->at[0] & 0x7f) << 7 | cursor->at[1];
	if (number > most)
		return cursor_long_num(cursor, most);
	cursor->at += 2;
	return number;
}

/* A number whose lowest bit is its sign, as two's complement. */
static inline uint64_t cursor_signed(struct cursor *cursor)
{
	uint64_t number = cursor_num(cursor, UINT64_MAX);
	return number >> 1 ^ -(number & 1);
}

/* The length of a list, which cannot have more items than there are bytes left. */
uint32_t cursor_count(struct cursor *cursor);

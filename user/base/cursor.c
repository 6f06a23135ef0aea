#include "base/cursor.h"

#include <string.h>

struct cursor cursor_over(const uint8_t *bytes, size_t size)
{
	return (struct cursor){ .start = bytes, .at = bytes, .end = size ? bytes + size : bytes };
}

void cursor_fail(struct cursor *cursor, const char *problem)
{
	if (!cursor->problem) {
		cursor->problem = problem;
		cursor->problem_offset = cursor->at - cursor->start;
	}
	cursor->at = cursor->end;
}

struct error *cursor_error(const struct cursor *cursor)
{
	return cursor->problem
		       ? error_new("%s at byte %zu", cursor->problem, cursor->problem_offset)
		       : NULL;
}

struct slice cursor_take(struct cursor *cursor, size_t size)
{
	if (size > cursor_left(cursor)) {
		cursor_fail(cursor, "the data ends inside a record");
		return (struct slice){ "", 0 };
	}
	cursor->at += size;
	return (struct slice){ (const char *)cursor->at - size, size };
}

bool cursor_accept(struct cursor *cursor, const char *text)
{
	size_t size = strlen(text);
	if (size > cursor_left(cursor) || memcmp(cursor->at, text, size) != 0)
		return false;
	cursor->at += size;
	return true;
}

uint64_t cursor_fixed(struct cursor *cursor)
{
	uint64_t number = 0;
	for (int shift = 0; shift < 64; shift += 8)
		number |= (uint64_t)cursor_byte(cursor) << shift;
	return cursor->problem ? 0 : number;
}

uint64_t cursor_long_num(struct cursor *cursor, uint64_t most)
{
	uint64_t number = 0;
	uint8_t byte = 0x80;
	while (byte & 0x80 && !(number >> 57)) {
		byte = cursor_byte(cursor);
		number = number << 7 | (byte & 0x7f);
	}
	if (byte & 0x80 || number > most)
		cursor_fail(cursor, "a number is out of range");
	return cursor->problem ? 0 : number;
}

uint32_t cursor_count(struct cursor *cursor)
{
	uint64_t count = cursor_num(cursor, UINT32_MAX - 1);
	if (count <= cursor_left(cursor))
		return count;
	cursor_fail(cursor, "the data ends inside a list");
	return 0;
}

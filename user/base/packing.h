/*
 * Numbers in few bytes, for what is kept in memory in bulk and read seldom. The bytes are always
 * covtrace's own, so reading checks nothing.
 */
#pragma once

#include "base/array.h"

/* Makes room in an array for so many more numbers, and returns where they go. pack_end follows. */
static inline uint8_t *pack_begin(uint8_t **bytes, size_t most_numbers)
{
	enum {
		LONGEST = 10
	};
	stbds_arrmaybegrow(*bytes, LONGEST * most_numbers);
	return *bytes + arrlenu(*bytes);
}

static inline void pack_end(uint8_t *bytes, const uint8_t *end)
{
	stbds_header(bytes)->length = end - bytes;
}

/* Seven bits in each byte, the least significant first. */
static inline void pack_number(uint8_t **at, uint64_t number)
{
	uint8_t *next = *at;
	for (; number >= 0x80; number >>= 7)
		*next++ = number | 0x80;
	*next = number;
	*at = next + 1;
}

static inline uint64_t unpack_number(const uint8_t **at)
{
	uint64_t number = *(*at)++;
	if (number < 0x80)
		return number;
	number &= 0x7f;
	for (int shift = 7; (*at)[-1] & 0x80; shift += 7)
		number |= (uint64_t)(*(*at)++ & 0x7f) << shift;
	return number;
}

/* A number that is near one that the reader will know. */
static inline void pack_near(uint8_t **at, uint64_t number, uint64_t known)
{
	uint64_t change = number - known;
	pack_number(at, change << 1 ^ -(change >> 63));
}

static inline uint64_t unpack_near(const uint8_t **at, uint64_t known)
{
	uint64_t number = unpack_number(at);
	return known + (number >> 1 ^ -(number & 1));
}

/* NO_INDEX takes one byte. */
static inline void pack_index(uint8_t **at, uint32_t index)
{
	pack_number(at, (uint32_t)(index + 1));
}

static inline uint32_t unpack_index(const uint8_t **at)
{
	return unpack_number(at) - 1;
}

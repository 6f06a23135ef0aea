/*
 * Bounded reads of an untrusted ELF file. A read past the end gives 0 and leaves the cursor failed
 * and empty, so a parser reads a whole record and checks once.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct bytes {
	const uint8_t *at;
	size_t left;
	uint64_t vaddr; /* Of `at`; an offset, in a section that is not loaded. */
	bool failed;
};

static inline void bytes_fail(struct bytes *bytes)
{
	bytes->left = 0;
	bytes->failed = true;
}

/* Splits off the next `size` bytes. */
static inline struct bytes bytes_take(struct bytes *bytes, uint64_t size)
{
	if (size > bytes->left)
		bytes_fail(bytes);
	struct bytes taken = *bytes;
	taken.left = bytes->failed ? 0 : size;
	if (taken.left) {
		bytes->at += size;
		bytes->left -= size;
		bytes->vaddr += size;
	}
	return taken;
}

/* What is left after `offset` bytes. */
static inline struct bytes bytes_from(struct bytes bytes, uint64_t offset)
{
	bytes_take(&bytes, offset);
	return bytes;
}

/* A little-endian number of at most 8 bytes. */
static inline uint64_t bytes_unsigned(struct bytes *bytes, size_t size)
{
	uint64_t value = 0;
	struct bytes field = bytes_take(bytes, size);
	if (field.left && size <= sizeof(value))
		memcpy(&value, field.at, size);
	return value;
}

int64_t bytes_signed(struct bytes *bytes, size_t size);
uint64_t bytes_uleb(struct bytes *bytes);
int64_t bytes_sleb(struct bytes *bytes);
/* "" if it has no end. */
const char *bytes_string(struct bytes *bytes);
/* Splits off a DWARF record that starts with its length, and says how wide its offsets are. */
struct bytes bytes_record(struct bytes *bytes, size_t *offset_size);
/* A pointer in one of the DW_EH_PE_* encodings. A null pointer stays 0 in all of them. */
uint64_t bytes_pointer(struct bytes *bytes, uint8_t encoding);

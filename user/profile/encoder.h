/* Writes the numbers and strings of Deep.data through a buffer, keeping the file's checksum. */
#pragma once

#include "base/array.h"

#include <stdio.h>
#include <string.h>

struct encoder {
	FILE *out;
	uint8_t *buffer;
	size_t used;
	size_t capacity;
	uint64_t flushed;  /* Bytes that came before the buffer. */
	uint32_t checksum; /* Of those bytes. */
	int os_error;	   /* Of the first write that failed. */
};

void encoder_release(struct encoder *encoder);
void encoder_flush(struct encoder *encoder);
/* Flushes, and writes the bytes without a copy. */
void encoder_write(struct encoder *encoder, const uint8_t *bytes, size_t size);
void encoder_grow(struct encoder *encoder, size_t size);

/* Appends `size` bytes for the caller to fill. */
static inline uint8_t *put_space(struct encoder *encoder, size_t size)
{
	if (encoder->capacity - encoder->used <= size)
		encoder_grow(encoder, size);
	encoder->used += size;
	return encoder->buffer + encoder->used - size;
}

static inline void put_byte(struct encoder *encoder, uint8_t byte)
{
	*put_space(encoder, 1) = byte;
}

#define LONGEST_NUM 10

/* Makes room for at most `size` more bytes, and returns where they go. encoder_end_at follows. */
static inline uint8_t *encoder_begin(struct encoder *encoder, size_t size)
{
	if (encoder->capacity - encoder->used <= size)
		encoder_grow(encoder, size);
	return encoder->buffer + encoder->used;
}

static inline void encoder_end_at(struct encoder *encoder, const uint8_t *end)
{
	encoder->used = end - encoder->buffer;
}

/* Both return the end. The first takes any 64 bits, the most significant seven first. */
uint8_t *encode_long_number(uint8_t *at, uint64_t number);

static inline uint8_t *encode_number(uint8_t *at, uint64_t number)
{
	if (number >> 21)
		return encode_long_number(at, number);
	if (number >> 7) {
		*at = number >> 14 | 0x80;
		at += number >> 14 != 0;
		*at++ = number >> 7 | 0x80;
	}
	*at = number & 0x7f;
	return at + 1;
}

/* A number above 2^63-1 is written as 2^63-1. */
static inline void put_num(struct encoder *encoder, uint64_t number)
{
	encoder_end_at(encoder, encode_number(encoder_begin(encoder, LONGEST_NUM),
					      number > INT64_MAX ? INT64_MAX : number));
}

/* Any 64 bits, taken as signed; small magnitudes are short. */
static inline uint8_t *encode_signed(uint8_t *at, uint64_t bits)
{
	return encode_number(at, bits << 1 ^ -(bits >> 63));
}

static inline void put_signed(struct encoder *encoder, uint64_t bits)
{
	encoder_end_at(encoder, encode_signed(encoder_begin(encoder, LONGEST_NUM), bits));
}

void put_fixed(struct encoder *encoder, uint64_t number);
void put_bytes(struct encoder *encoder, const void *bytes, size_t size);
static inline void put_zeros(struct encoder *encoder, size_t count)
{
	if (count)
		memset(put_space(encoder, count), 0, count);
}
void put_text(struct encoder *encoder, const char *text, size_t size);
void put_string(struct encoder *encoder, const char *text); /* NULL is written as empty. */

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

void put_long_num(struct encoder *encoder, uint64_t number);

/* A number above 2^63-1 is written as 2^63-1. */
static inline void put_num(struct encoder *encoder, uint64_t number)
{
	if (number < 0x80)
		put_byte(encoder, number);
	else
		put_long_num(encoder, number);
}

/* Any 64 bits, taken as signed; small magnitudes are short. */
void put_signed(struct encoder *encoder, uint64_t bits);
void put_fixed(struct encoder *encoder, uint64_t number);
void put_bytes(struct encoder *encoder, const void *bytes, size_t size);
static inline void put_zeros(struct encoder *encoder, size_t count)
{
	if (count)
		memset(put_space(encoder, count), 0, count);
}
void put_text(struct encoder *encoder, const char *text, size_t size);
void put_string(struct encoder *encoder, const char *text); /* NULL is written as empty. */

#include "profile/encoder.h"

#include <endian.h>
#include <errno.h>
#include <string.h>
#include <zlib.h>

void encoder_release(struct encoder *encoder)
{
	free(encoder->buffer);
}

static void send(struct encoder *encoder, const uint8_t *bytes, size_t size)
{
	if (!size)
		return;
	encoder->checksum = crc32_z(encoder->checksum, bytes, size);
	if (!encoder->os_error && fwrite(bytes, size, 1, encoder->out) != 1)
		encoder->os_error = errno ?: EIO;
	encoder->flushed += size;
}

void encoder_flush(struct encoder *encoder)
{
	send(encoder, encoder->buffer, encoder->used);
	encoder->used = 0;
}

void encoder_write(struct encoder *encoder, const uint8_t *bytes, size_t size)
{
	encoder_flush(encoder);
	send(encoder, bytes, size);
}

void encoder_grow(struct encoder *encoder, size_t size)
{
	encoder->capacity = 2 * (encoder->used + size) + BUFSIZ;
	encoder->buffer = xrealloc(encoder->buffer, encoder->capacity);
}

uint8_t *encode_long_number(uint8_t *at, uint64_t number)
{
	for (int shift = (63 - __builtin_clzll(number | 1)) / 7 * 7; shift; shift -= 7)
		*at++ = number >> shift | 0x80;
	*at = number & 0x7f;
	return at + 1;
}

void put_fixed(struct encoder *encoder, uint64_t number)
{
	uint64_t little_endian = htole64(number);
	put_bytes(encoder, &little_endian, sizeof(little_endian));
}

void put_bytes(struct encoder *encoder, const void *bytes, size_t size)
{
	if (size)
		memcpy(put_space(encoder, size), bytes, size);
}

void put_text(struct encoder *encoder, const char *text, size_t size)
{
	put_num(encoder, size);
	put_bytes(encoder, text, size);
}

void put_string(struct encoder *encoder, const char *text)
{
	put_text(encoder, text, text ? strlen(text) : 0);
}

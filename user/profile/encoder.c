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

static void put_groups_of_seven(struct encoder *encoder, uint64_t number)
{
	int size = (64 - __builtin_clzll(number | 1) + 6) / 7;
	uint8_t *bytes = put_space(encoder, size);
	bytes[--size] = number & 0x7f;
	while (size-- > 0) {
		number >>= 7;
		bytes[size] = number | 0x80;
	}
}

void put_long_num(struct encoder *encoder, uint64_t number)
{
	put_groups_of_seven(encoder, number > INT64_MAX ? INT64_MAX : number);
}

void put_signed(struct encoder *encoder, uint64_t bits)
{
	put_groups_of_seven(encoder, bits << 1 ^ -(bits >> 63));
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

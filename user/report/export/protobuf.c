#include "report/export/protobuf.h"

#include <string.h>

enum {
	WIRE_VARINT = 0,
	WIRE_BYTES = 2,
};

void protobuf_put_varint(uint8_t **message, uint64_t number)
{
	for (; number >= 0x80; number >>= 7)
		arrput(*message, number | 0x80);
	arrput(*message, number);
}

void protobuf_put_number(uint8_t **message, unsigned field, uint64_t number)
{
	protobuf_put_varint(message, field << 3 | WIRE_VARINT);
	protobuf_put_varint(message, number);
}

static void put_bytes(uint8_t **message, unsigned field, const void *bytes, size_t size)
{
	protobuf_put_varint(message, field << 3 | WIRE_BYTES);
	protobuf_put_varint(message, size);
	if (size)
		memcpy(arraddnptr(*message, size), bytes, size);
}

void protobuf_put_text(uint8_t **message, unsigned field, const char *text)
{
	put_bytes(message, field, text, strlen(text));
}

void protobuf_put_message(uint8_t **message, unsigned field, uint8_t *inner)
{
	put_bytes(message, field, inner, arrlenu(inner));
	arrfree(inner);
}

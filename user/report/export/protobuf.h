/* Writes Protocol Buffers. A message is an array of bytes; NULL is an empty one. */
#pragma once

#include "base/array.h"

/* One element of a packed list, which is then added like a message. */
void protobuf_put_varint(uint8_t **message, uint64_t number);
void protobuf_put_number(uint8_t **message, unsigned field, uint64_t number);
void protobuf_put_text(uint8_t **message, unsigned field, const char *text);
/* Frees `inner`. */
void protobuf_put_message(uint8_t **message, unsigned field, uint8_t *inner);

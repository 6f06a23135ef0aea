/*
 * Streams one JSON document, through yajl. Each value takes its name in the enclosing object, or
 * NULL in an array and at the top.
 */
#pragma once

#include "base/alloc.h"

#include <stdbool.h>
#include <stdint.h>

enum json_spacing {
	JSON_COMPACT,
	JSON_SPACED, /* After each colon and comma, except between the numbers of an array. */
};

struct json;

/* The caller owns the result. */
struct json *json_new(FILE *out, enum json_spacing spacing);
void json_free(struct json *json);
DEFINE_AUTO(json_free, struct json *)

void json_begin_object(struct json *json, const char *name);
void json_end_object(struct json *json);
void json_begin_array(struct json *json, const char *name);
void json_end_array(struct json *json);

/* Any bytes will do: those that are no part of UTF-8 are taken as Latin-1. */
void json_string(struct json *json, const char *name, const char *text);
void json_unsigned(struct json *json, const char *name, uint64_t number);
void json_signed(struct json *json, const char *name, int64_t number);
void json_boolean(struct json *json, const char *name, bool value);
void json_null(struct json *json, const char *name);

/* Puts the next value on a line of its own. */
void json_new_line(struct json *json, int indent);

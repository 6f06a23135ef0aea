/*
 * yajl keeps the syntax right, and hands over its text in pieces: a comma or colon first, if one
 * is due, and then the token. Its own layout is all or nothing, so white space is added here,
 * between those two.
 */
#include "base/json.h"

#include "base/text.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <yajl/yajl_gen.h>

struct json {
	yajl_gen generator;
	FILE *out;
	enum json_spacing spacing;
	bool token_is_due; /* The next piece is a separator, or the start of a token. */
	bool wants_space;
	int indent; /* Of the next token, or -1 if it stays on this line. */
};

/* JSON allows these as they are, but they could steer a terminal or end an HTML script element. */
static void write_defused(const unsigned char *text, size_t size, FILE *out)
{
	for (const unsigned char *at = text, *end = text + size; at < end; at++) {
		unsigned char next = at + 1 < end ? at[1] : 0xff;
		if (*at == 0xc2 && next < 0xa0)
			fprintf(out, "\\u%04x", *++at);
		else if (*at == 0x7f || (*at == '<' && (next == '/' || next == '!')))
			fprintf(out, "\\u%04x", *at);
		else
			fputc_unlocked(*at, out);
	}
}

static void write_piece(void *context, const char *text, size_t size)
{
	struct json *json = context;
	if (json->token_is_due && (*text == ',' || *text == ':')) {
		fputc_unlocked(*text, json->out);
		if (json->wants_space && json->indent < 0)
			fputc_unlocked(' ', json->out);
		return;
	}
	json->token_is_due = false;
	if (json->indent >= 0)
		fprintf(json->out, "\n%*s", json->indent, "");
	json->indent = -1;
	write_defused((const unsigned char *)text, size, json->out);
}

struct json *json_new(FILE *out, enum json_spacing spacing)
{
	struct json *json = xmalloc(sizeof(*json));
	*json = (struct json){ yajl_gen_alloc(NULL), out, spacing, .indent = -1 };
	if (!json->generator)
		alloc_fail();
	yajl_gen_config(json->generator, yajl_gen_print_callback, write_piece, json);
	return json;
}

void json_free(struct json *json)
{
	yajl_gen_free(json->generator);
	free(json);
}

/* yajl fails only if the calls do not make a document. */
static void check(yajl_gen_status status)
{
	assert(status == yajl_gen_status_ok);
	(void)status;
}

static yajl_gen next_token(struct json *json)
{
	json->token_is_due = true;
	json->wants_space = json->spacing == JSON_SPACED;
	return json->generator;
}

static void write_string(yajl_gen generator, const char *text)
{
	AUTO(free) char *recoded = text_is_ascii(text) ? NULL : text_as_utf8(text);
	text = recoded ?: text;
	check(yajl_gen_string(generator, (const unsigned char *)text, strlen(text)));
}

static yajl_gen next_value(struct json *json, const char *name)
{
	if (name)
		write_string(next_token(json), name);
	return next_token(json);
}

static yajl_gen next_number(struct json *json, const char *name)
{
	yajl_gen generator = next_value(json, name);
	json->wants_space &= name != NULL;
	return generator;
}

void json_begin_object(struct json *json, const char *name)
{
	check(yajl_gen_map_open(next_value(json, name)));
}

void json_end_object(struct json *json)
{
	check(yajl_gen_map_close(json->generator));
}

void json_begin_array(struct json *json, const char *name)
{
	check(yajl_gen_array_open(next_value(json, name)));
}

void json_end_array(struct json *json)
{
	check(yajl_gen_array_close(json->generator));
}

void json_string(struct json *json, const char *name, const char *text)
{
	write_string(next_value(json, name), text);
}

/* yajl's own integers are signed, and go through sprintf, which is several times slower. */
static void write_integer(yajl_gen generator, uint64_t magnitude, bool is_negative)
{
	char digits[24], *end = digits + sizeof(digits), *first = end;
	do
		*--first = (char)('0' + magnitude % 10);
	while (magnitude /= 10);
	if (is_negative)
		*--first = '-';
	check(yajl_gen_number(generator, first, end - first));
}

void json_unsigned(struct json *json, const char *name, uint64_t number)
{
	write_integer(next_number(json, name), number, false);
}

void json_signed(struct json *json, const char *name, int64_t number)
{
	write_integer(next_number(json, name), number < 0 ? -(uint64_t)number : (uint64_t)number,
		      number < 0);
}

void json_boolean(struct json *json, const char *name, bool value)
{
	check(yajl_gen_bool(next_value(json, name), value));
}

void json_null(struct json *json, const char *name)
{
	check(yajl_gen_null(next_number(json, name)));
}

void json_new_line(struct json *json, int indent)
{
	json->indent = indent;
}

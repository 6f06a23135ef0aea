#include "base/text.h"

#include "base/array.h"

#include <inttypes.h>
#include <string.h>

int text_compare(const char *a, const char *b)
{
	if (!a || !b)
		return COMPARE(a != NULL, b != NULL);
	return a == b ? 0 : strcmp(a, b);
}

int text_compare_at(const void *a, const void *b)
{
	return text_compare(*(const char *const *)a, *(const char *const *)b);
}

bool text_starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* The length of the UTF-8 sequence at `bytes`, or 0 if there is no valid one. */
static int decode_utf8(const unsigned char *bytes, uint32_t *code)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	*code = bytes[0];
	if (*code < 0x80)
		return 1;
	if (*code < 0xc0 || *code >= 0xf8)
		return 0;
	int length = 2 + (*code >= 0xe0) + (*code >= 0xf0);
	uint32_t value = *code & (0x7fU >> length);
	for (int i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		value = value << 6 | (bytes[i] & 0x3fU);
	}
	if (value < smallest[length] || value > 0x10ffff || (value >= 0xd800 && value < 0xe000))
		return 0;
	*code = value;
	return length;
}

/* Controls, line separators, changes of writing direction, and what XML forbids. */
static bool is_control(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069) || code == 0xfffe || code == 0xffff;
}

static char *recode(const char *text, bool escape_controls)
{
	enum {
		MOST_GROWTH = 4
	};
	char *result = xrealloc(NULL, strlen(text) * MOST_GROWTH + 1), *end = result;
	for (const unsigned char *at = (const unsigned char *)text; *at;) {
		uint32_t code;
		int length = decode_utf8(at, &code);
		if (escape_controls && is_control(code)) {
			end += sprintf(end, code < 0x100 ? "\\x%02x" : "\\u%04x", code);
		} else if (length) {
			end = mempcpy(end, at, length);
		} else {
			*end++ = (char)(0xc0 | code >> 6);
			*end++ = (char)(0x80 | (code & 0x3f));
		}
		at += length ?: 1;
	}
	*end++ = '\0';
	return xrealloc(result, end - result);
}

char *text_printable(const char *text)
{
	return recode(text, true);
}

void text_write(const char *text, FILE *out)
{
	AUTO(free) char *printable = text_printable(text);
	fputs(printable, out);
}

char *text_as_utf8(const char *text)
{
	return recode(text, false);
}

bool text_is_ascii(const char *text)
{
	while (*text && !(*text & 0x80))
		text++;
	return !*text;
}

int text_width(const char *text)
{
	int width = 0;
	for (; *text; text++)
		width += (*text & 0xc0) != 0x80;
	return width;
}

struct brief text_grouped(uint64_t number)
{
	char digits[24];
	int count = snprintf(digits, sizeof(digits), "%" PRIu64, number);
	struct brief result = { 0 };
	char *end = result.text;
	for (int i = 0; i < count; i++) {
		if (i && (count - i) % 3 == 0)
			*end++ = ',';
		*end++ = digits[i];
	}
	return result;
}

struct brief text_percent(uint64_t part, uint64_t whole)
{
	struct brief result = { "-" };
	if (!whole)
		return result;
	unsigned tenths = (unsigned)((unsigned __int128)part * 1000 / whole);
	if (part && !tenths)
		tenths = 1;
	snprintf(result.text, sizeof(result.text), "%u.%u%%", tenths / 10, tenths % 10);
	return result;
}

char *text_as_glob(const char *text)
{
	char *glob = xcalloc(strlen(text) + 1, 2);
	for (char *end = glob; *text; *end++ = *text++)
		if (strchr("*?[\\", *text))
			*end++ = '\\';
	return glob;
}

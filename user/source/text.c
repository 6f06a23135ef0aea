#include "source/text.h"

#include "base/file.h"
#include "base/text.h"

#include <string.h>
#include <sys/stat.h>

/* From libiberty, whose Debian package lacks md5.h. */
void *md5_buffer(const char *buffer, size_t size, void *digest);

enum {
	LARGEST_SOURCE = 256 << 20,
	MD5_SIZE = 16,
	TAB_WIDTH = 8,
};

struct error *source_open(const char *path, struct source_text **out)
{
	struct stat status;
	if (stat(path, &status) != 0)
		return error_from_errno("%s", path);
	if (!S_ISREG(status.st_mode) || status.st_size > LARGEST_SOURCE)
		return error_new("%s: not a regular file of at most 256 MiB", path);
	AUTO(source_close) struct source_text *source = xcalloc(1, sizeof(*source));
	source->modified_at = status.st_mtime;
	/* The kernel's own files claim to be empty, and reading some of them never ends. */
	if (status.st_size)
		TRY(file_load(path, "", &source->bytes));
	*out = TAKE(source);
	return NULL;
}

void source_close(struct source_text *source)
{
	if (!source)
		return;
	arrfree(source->bytes);
	arrfree(source->lines);
	free(source);
}

bool source_has_changed(const struct source_text *source, const struct source_file *built)
{
	if (!built->md5)
		return built->built_at && source->modified_at > built->built_at;
	_Alignas(uint32_t) uint8_t digest[MD5_SIZE];
	md5_buffer((const char *)source->bytes ?: "", arrlenu(source->bytes), digest);
	char hex[2 * MD5_SIZE + 1];
	for (size_t i = 0; i < MD5_SIZE; i++)
		sprintf(hex + 2 * i, "%02x", digest[i]);
	return strcasecmp(hex, built->md5) != 0;
}

void source_split(struct source_text *source)
{
	static const char byte_order_mark[] = "\xef\xbb\xbf";
	if (source->lines || !source->bytes)
		return;
	char *at = (char *)source->bytes, *end = at + arrlenu(source->bytes);
	if (text_starts_with(at, byte_order_mark))
		at += sizeof(byte_order_mark) - 1;
	while (at < end) {
		arrput(source->lines, at);
		while (at < end && *at != '\n' && *at != '\r')
			at++;
		bool is_crlf = at[0] == '\r' && at[1] == '\n';
		*at = '\0';
		at += 1 + is_crlf;
	}
}

const char *source_line(struct source_text *source, uint32_t number)
{
	source_split(source);
	return number && number <= arrlenu(source->lines) ? source->lines[number - 1] : NULL;
}

bool source_line_has_words(const char *line)
{
	line += strspn(line, " \t{}();");
	return *line && !text_starts_with(line, "//") && !text_starts_with(line, "/*");
}

char *source_line_printable(const char *line)
{
	AUTO(free) char *spaced = xcalloc(strlen(line) + 1, TAB_WIDTH);
	char *end = spaced;
	for (size_t column = 0; *line; line++) {
		size_t width = *line == '\t' ? TAB_WIDTH - column % TAB_WIDTH : 1;
		memset(end, *line == '\t' ? ' ' : *line, width);
		end += width;
		column += (*line & 0xc0) == 0x80 ? 0 : width;
	}
	return text_printable(spaced);
}

/* As in lcov, the line that stops a region is not part of it. */
static uint8_t apply_markers(const char *line, uint8_t *region)
{
	static const struct {
		const char *start, *stop, *line;
		enum exclusion what;
	} markers[] = {
		{ "LCOV_EXCL_START", "LCOV_EXCL_STOP", "LCOV_EXCL_LINE", EXCLUDE_LINE },
		{ "LCOV_EXCL_BR_START", "LCOV_EXCL_BR_STOP", "LCOV_EXCL_BR_LINE",
		  EXCLUDE_BRANCHES },
	};
	uint8_t here = 0;
	for (size_t i = 0; i < COUNT_OF(markers); i++) {
		if (strstr(line, markers[i].stop))
			*region &= ~markers[i].what;
		else if (strstr(line, markers[i].start))
			*region |= markers[i].what;
		if (strstr(line, markers[i].line))
			here |= markers[i].what;
	}
	return here | *region;
}

uint8_t *source_exclusions(struct source_text *source)
{
	static const char prefix[] = "LCOV_EXCL_";
	if (!source->bytes ||
	    !memmem(source->bytes, arrlenu(source->bytes), prefix, strlen(prefix)))
		return NULL;
	source_split(source);
	uint8_t *exclusions = NULL, region = 0;
	FOR_EACH(line, source->lines)
		arrput(exclusions, strstr(*line, prefix) ? apply_markers(*line, &region) : region);
	return exclusions;
}

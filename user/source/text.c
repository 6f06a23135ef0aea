#include "source/text.h"

#include "base/file.h"
#include "base/text.h"
#include "source/paths.h"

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

struct source_text *source_from_bytes(const void *bytes, size_t size)
{
	struct source_text *source = xcalloc(1, sizeof(*source));
	memcpy(arraddnptr(source->bytes, size + 1), bytes ?: "", size);
	source->bytes[size] = '\0';
	arrtruncate(source->bytes, size);
	return source;
}

struct source_text *source_copy(const struct source_text *source)
{
	struct source_text *copy = source_from_bytes(source->bytes, arrlenu(source->bytes));
	copy->modified_at = source->modified_at;
	return copy;
}

const struct source_text *source_overlay_find(const struct source_overlay *overlay,
					      const char *path)
{
	AUTO(free) char *real = overlay ? path_real(path) : NULL;
	for (; overlay && overlay->path; overlay++)
		if (strcmp(overlay->path, path) == 0 || strcmp(overlay->path, real) == 0)
			return &overlay->text;
	return NULL;
}

struct error *source_open_from(const struct source_overlay *overlay, const char *path,
			       struct source_text **out)
{
	const struct source_text *text = source_overlay_find(overlay, path);
	if (!text)
		return source_open(path, out);
	*out = source_copy(text);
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

static struct checksum checksum_of(const uint8_t *bytes)
{
	_Alignas(uint32_t) uint8_t digest[MD5_SIZE];
	md5_buffer((const char *)bytes ?: "", arrlenu(bytes), digest);
	struct checksum checksum;
	for (size_t i = 0; i < MD5_SIZE; i++)
		sprintf(checksum.text + 2 * i, "%02x", digest[i]);
	return checksum;
}

struct checksum source_checksum(const struct source_text *source)
{
	return checksum_of(source->bytes);
}

/* git gives each checkout the line endings that it asks for. */
static struct checksum checksum_with_other_endings(const uint8_t *bytes)
{
	bool has_crlf = bytes && memmem(bytes, arrlenu(bytes), "\r\n", 2);
	AUTO(arrfree) uint8_t *other = NULL;
	FOR_EACH(byte, bytes) {
		if (*byte == '\n' && !has_crlf)
			arrput(other, '\r');
		if (*byte != '\r' || byte[1] != '\n')
			arrput(other, *byte);
	}
	return checksum_of(other);
}

bool source_has_changed(const struct source_text *source, const struct source_file *built)
{
	if (!built->md5)
		return built->built_at && source->modified_at > built->built_at;
	return strcasecmp(checksum_of(source->bytes).text, built->md5) != 0 &&
	       strcasecmp(checksum_with_other_endings(source->bytes).text, built->md5) != 0;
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

/* Gets from a file's footer to the sections of its extension. */
#include "profile/extension.h"
#include "profile/limits.h"
#include "profile/records.h"

#include <inttypes.h>
#include <zlib.h>

static struct error *list_sections(struct cursor *cursor, struct extension_section **out)
{
	AUTO(arrfree) struct extension_section *sections = NULL;
	do {
		struct extension_section section = { .id = cursor_num(cursor, COUNT_MAX) };
		size_t size = cursor_take(cursor, cursor_num(cursor, COUNT_MAX)).size;
		section.content = *cursor;
		section.content.end = cursor->at;
		section.content.at -= size;
		arrput(sections, section);
		limit_apply(LIMIT_SECTIONS, arrlenu(sections), cursor);
	} while (cursor_left(cursor));
	TRY(cursor_error(cursor));
	*out = TAKE(sections);
	return NULL;
}

static struct error *find(const uint8_t *bytes, size_t size, bool checks_sum,
			  struct extension_section **out)
{
	if (size < FOOTER_SIZE)
		return NULL;
	size_t end = size - FOOTER_SIZE;
	struct cursor footer = cursor_over(bytes + end, FOOTER_SIZE);
	uint64_t offset = cursor_fixed(&footer), checksum = cursor_fixed(&footer);
	if (!cursor_accept(&footer, FOOTER_MAGIC))
		return NULL;

	struct cursor cursor = cursor_over(bytes, end);
	cursor_take(&cursor, offset);
	bool has_magic = cursor_accept(&cursor, EXTENSION_MAGIC);
	uint64_t version = cursor_num(&cursor, COUNT_MAX);
	bool is_whole = !checks_sum || checksum == crc32_z(0, bytes, end + sizeof(offset));
	if (has_magic && version != EXTENSION_VERSION)
		return error_new("%sextension version %" PRIu64
				 " is unknown, and this covtrace reads "
				 "version %d; use the covtrace that wrote it",
				 is_whole ? "" : "damaged, or its ", version, EXTENSION_VERSION);
	if (!is_whole)
		return error_damaged(error_new("its checksum does not match"));
	if (!has_magic)
		return error_damaged(error_new("its footer points at no extension"));
	return error_damaged(list_sections(&cursor, out));
}

struct error *extension_find(const uint8_t *bytes, size_t size, struct extension_section **out)
{
	return find(bytes, size, true, out);
}

struct error *extension_find_unchecked(const uint8_t *bytes, size_t size,
				       struct extension_section **out)
{
	return find(bytes, size, false, out);
}

/* Opens the DWARF, and tells from its units' address ranges which functions have lines. */
#include "base/file.h"
#include "binary/unit.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/user.h>
#include <unistd.h>

/* Why the DWARF cannot be used, or NULL. libdw opens the shared file as soon as it needs it. */
static const char *begin_dwarf(struct image *image, Elf *elf)
{
	const char *shared;
	const void *build_id;
	Dwarf *dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
	if (!dwarf)
		return dwarf_errmsg(-1);
	if (dwelf_dwarf_gnu_debugaltlink(dwarf, &shared, &build_id) > 0 &&
	    !image_part_is_harmless(image, NULL, shared)) {
		dwarf_end(dwarf);
		return "what it shares with other files is in no ordinary file";
	}
	dwarf_new_oom_handler(dwarf, alloc_fail);
	image->internal->dwarf = dwarf;
	return NULL;
}

void image_open_dwarf(struct image *image)
{
	struct image_internal *internal = image->internal;
	if (!section_find_debug(internal->elf, "line"))
		internal->debug = debug_file_find(internal->elf, image->path, &image->warnings);
	Elf *elf = internal->debug.elf ? internal->debug.elf : internal->elf;
	if (!section_find_debug(elf, "line") && !section_find_debug(elf, "frame"))
		return;
	const char *problem = begin_dwarf(image, elf);
	if (problem)
		image_warn(image,
			   "cannot read the debug information in %s (%s); rebuild with -g, and "
			   "with -gz=zlib if it is compressed",
			   internal->debug.elf ? internal->debug.path : image->path, problem);
}

static struct bytes whole_pages(struct bytes bytes)
{
	size_t skipped = MIN(-(uintptr_t)bytes.at % PAGE_SIZE, bytes.left);
	return (struct bytes){ .at = bytes.at + skipped,
			       .left = (bytes.left - skipped) & PAGE_MASK };
}

static void drop_pages(struct bytes bytes)
{
	madvise((void *)whole_pages(bytes).at, whole_pages(bytes).left, MADV_DONTNEED);
}

/* A damaged file may have a section that lies over something else. */
static bool is_only_debug_info(const struct image *image, Elf *elf, const GElf_Shdr *header)
{
	const char *name = section_name(elf, header);
	struct range own = { header->sh_offset, header->sh_offset + header->sh_size };
	GElf_Shdr other;
	size_t overlaps = 0;
	if (!strstr(name, "debug_") || strstr(name, "frame") || header->sh_size < PAGE_SIZE)
		return false;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		overlaps += gelf_getshdr(section, &other) && other.sh_type != SHT_NOBITS &&
			    other.sh_offset < own.end &&
			    other.sh_offset + other.sh_size > own.start;
	FOR_EACH(segment, image->segments)
		overlaps += elf == image->internal->elf && segment->file_offset < own.end &&
			    segment->file_offset + segment->file_size > own.start;
	return overlaps == 1;
}

void image_drop_line_tables(const struct image *image)
{
	Elf *elf = image->internal->dwarf ? dwarf_getelf(image->internal->dwarf) : NULL;
	Elf_Scn *section = elf ? section_find_debug(elf, "line") : NULL;
	GElf_Shdr header;
	if (section && gelf_getshdr(section, &header) && is_only_debug_info(image, elf, &header))
		drop_pages(section_bytes(section));
}

void image_drop_debug_info(struct image *image)
{
	if (!image->internal->dwarf)
		return;
	Elf *elf = dwarf_getelf(image->internal->dwarf);
	GElf_Shdr header;
	dwarf_end(TAKE(image->internal->dwarf));
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && is_only_debug_info(image, elf, &header))
			drop_pages(section_bytes(section));
}

void image_set_debug_info_aside(const struct image *image)
{
	struct image_internal *internal = image->internal;
	GElf_Shdr header;
	if (!internal->dwarf || internal->file.left > MOST_COPIED_FILE ||
	    fstat(image->fd, &internal->status_when_aside))
		return;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(internal->elf, section));) {
		struct bytes pages = whole_pages(section_bytes(section));
		if ((uintptr_t)pages.at - (uintptr_t)internal->file.at < internal->file.left &&
		    gelf_getshdr(section, &header) &&
		    is_only_debug_info(image, internal->elf, &header)) {
			drop_pages(pages);
			arrput(internal->aside, pages);
		}
	}
}

bool image_take_debug_info_back(const struct image *image)
{
	struct image_internal *internal = image->internal;
	AUTO(arrfree) struct bytes *aside = TAKE(internal->aside);
	FOR_EACH(pages, aside)
		if (pread(image->fd, (void *)pages->at, pages->left,
			  pages->at - internal->file.at) != (ssize_t)pages->left)
			return false;
	struct stat now;
	return !aside ||
	       (!fstat(image->fd, &now) && file_is_same(&now, &internal->status_when_aside));
}

static void mark_range(struct image *image, struct range range)
{
	/* The linker moves what it discards to 0, from where it can reach into live code. */
	if (!image_is_code(image, range.start))
		return;
	struct function *functions = image->functions;
	for (size_t i = COUNT_BELOW(functions, entry, range.start);
	     i < arrlenu(functions) && functions[i].entry < range.end; i++) {
		functions[i].has_lines = !strstr(functions[i].name, TEST_MARK_FUNCTION);
		image->has_lines = true;
	}
}

/* Some toolchains ship it with line tables. */
static bool is_sanitizer_runtime(struct unit *reader, Dwarf_Die *unit)
{
	Dwarf_Attribute attribute;
	const char *name = unit_string(reader, dwarf_attr(unit, DW_AT_name, &attribute));
	return name && (strstr(name, "libsanitizer/") || strstr(name, "compiler-rt/lib/"));
}

static void mark_unit(struct image *image, Dwarf_Die *unit)
{
	Dwarf_Addr base;
	struct range range;
	if (!dwarf_hasattr(unit, DW_AT_stmt_list))
		return;
	for (ptrdiff_t at = 0; (at = dwarf_ranges(unit, at, &base, &range.start, &range.end)) > 0;)
		mark_range(image, range);
}

void image_find_lined_functions(struct image *image)
{
	Dwarf *dwarf = image->internal->dwarf;
	Dwarf_Die die;
	struct unit reader = { 0 };
	bool has_sanitizer = dwarf && image_symbol(image, "__sanitizer_set_report_path");
	if (has_sanitizer)
		unit_add_sections(&reader, dwarf);
	for (Dwarf_CU *unit = NULL;
	     dwarf && dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0;)
		if (die.addr && !(has_sanitizer && is_sanitizer_runtime(&reader, &die)))
			mark_unit(image, &die);
	arrfree(reader.open_ends);
	if (!image->has_lines)
		image_warn(
			image,
			"%s has no line table, so its counts have no source lines; rebuild with -g",
			image->path);
}

char **image_main_sources(const struct image *image)
{
	Dwarf *dwarf = image->internal->dwarf;
	if (!dwarf)
		return NULL;
	char **sources = NULL;
	struct unit reader = { 0 };
	unit_add_sections(&reader, dwarf);
	Dwarf_Die die;
	Dwarf_Attribute attribute;
	for (Dwarf_CU *unit = NULL;
	     dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0;) {
		if (!die.addr)
			continue;
		const char *folder =
			unit_string(&reader, dwarf_attr(&die, DW_AT_comp_dir, &attribute));
		const char *name = unit_string(&reader, dwarf_attr(&die, DW_AT_name, &attribute));
		/* rustc appends the name of the unit, and gcc calls what LTO made "<artificial>".
		 */
		char *source = xstrdup(name && *name != '<' ? name : ".");
		*(strstr(source, "/@/") ?: strchr(source, '\0')) = '\0';
		if (folder || name)
			arrput(sources, path_under(folder, source));
		else
			free(source);
	}
	arrfree(reader.open_ends);
	return sources;
}

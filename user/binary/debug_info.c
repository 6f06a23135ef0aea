/* Goes through the units of the debug information, wherever their parts are kept. */
#include "base/hash.h"
#include "base/parallel.h"
#include "base/text.h"
#include "binary/unit.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <string.h>

#define WHOLE_UNIT "(unit)"

enum {
	SPARE_STEPS = 1 << 18
};

/* dwz moves what several files share to one more, which libdw finds but does not check. */
static bool check_shared_file(struct unit *unit)
{
	Dwarf *dwarf = unit->image->internal->dwarf;
	const char *name;
	const void *wanted;
	const void *found;
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(dwarf, &name, &wanted);
	if (size <= 0)
		return true;
	Dwarf *shared = dwarf_getalt(dwarf);
	if (shared)
		unit_add_sections(unit, shared);
	if (shared && dwelf_elf_gnu_build_id(dwarf_getelf(shared), &found) == size &&
	    memcmp(found, wanted, size) == 0)
		return true;
	arrput(unit->debug_info->warnings,
	       xasprintf("%s, which %s needs, is missing or stale, so inlined "
			 "calls are not known; make both files again",
			 name, unit->image->path));
	return false;
}

static enum producer read_producer(struct unit *unit, Dwarf_Die *root)
{
	Dwarf_Attribute attribute;
	const char *text = unit_string(unit, dwarf_attr(root, DW_AT_producer, &attribute));
	if (!text || !text_starts_with(text, "GNU"))
		return text ? PRODUCER_OTHER : PRODUCER_UNKNOWN;
	if (strstr(text, " -O") && !strstr(text, " -O0"))
		return PRODUCER_GCC_OPTIMISING;
	return strstr(text, " -g") ? PRODUCER_GCC_PLAIN : PRODUCER_UNKNOWN;
}

/* With -gsplit-dwarf, all but the line table is in another file. libdw checks that it matches. */
static void read_split_unit(struct unit *unit, Dwarf_Die *skeleton)
{
	Dwarf_Die root = { 0 };
	Dwarf_Attribute attribute;
	const char *name =
		unit_string(unit, dwarf_attr(skeleton, DW_AT_dwo_name, &attribute)
					  ?: dwarf_attr(skeleton, DW_AT_GNU_dwo_name, &attribute));
	const char *folder = unit_string(unit, dwarf_attr(skeleton, DW_AT_comp_dir, &attribute));
	if (name && (folder || !dwarf_hasattr(skeleton, DW_AT_comp_dir)) &&
	    image_part_is_harmless(unit->image, NULL, name) &&
	    image_part_is_harmless(unit->image, folder, name))
		dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, &root, NULL, NULL, NULL);
	if (!root.addr) {
		if (unit->missing_split_count++ == 0)
			unit->missing_split_name = name ? name : "a .dwo file";
		return;
	}
	size_t lasting = arrlenu(unit->open_ends);
	unit_add_sections(unit, dwarf_cu_getdwarf(root.cu));
	unit->producer = read_producer(unit, &root);
	unit_read_functions(unit, &root);
	arrtruncate(unit->open_ends, lasting);
}

/* With LTO, clang describes no function that it has dropped, and so perhaps none of a unit's. */
static void note_unit(struct unit *unit, Dwarf_Die *root)
{
	Dwarf_Attribute attribute;
	const char *name = unit_string(unit, dwarf_attr(root, DW_AT_name, &attribute));
	int language = dwarf_srclang(root);
	if (!name || unit->producer != PRODUCER_OTHER || language == DW_LANG_Rust ||
	    language == DW_LANG_Mips_Assembler)
		return;
	uint32_t file = unit_path(unit, 0);
	if (file == NO_INDEX)
		file = unit_add_path(unit, unit->folder,
				     &(struct unit_file){ .folder = "", .name = name });
	arrput(unit->debug_info->dropped,
	       ((struct declaration){ .name = WHOLE_UNIT, .file = file }));
}

static void read_unit(struct unit *unit, Dwarf_Die *root, bool is_split, bool reads_functions)
{
	Dwarf_Attribute attribute;
	Dwarf_Word offset;
	if (dwarf_formudata(dwarf_attr(root, DW_AT_stmt_list, &attribute), &offset) != 0)
		return;
	parallel_give_way();
	unit->folder = unit_string(unit, dwarf_attr(root, DW_AT_comp_dir, &attribute));
	unit->producer = read_producer(unit, root);
	unit->damaged_count += !unit_read_lines(unit, offset);
	/* A unit without code still tells what was dropped, as with LTO. */
	if (reads_functions)
		(is_split ? read_split_unit : unit_read_functions)(unit, root);
	note_unit(unit, root);
	arrfree(unit->files);
}

static void warn_of_losses(const struct unit *unit)
{
	const char *path = unit->image->path;
	if (unit->is_cut_short)
		arrput(unit->debug_info->warnings,
		       xasprintf(
			       "%s has debug information that repeats itself beyond the limit of 4 "
			       "steps for each byte, so some lines are missing; build it again",
			       path));
	if (unit->is_too_deep)
		arrput(unit->debug_info->warnings,
		       xasprintf(
			       "%s has debug information that nests beyond the limit of 1,000, so "
			       "the innermost inlined calls are not known",
			       path));
	if (unit->damaged_count)
		arrput(unit->debug_info->warnings, xasprintf("%s has a damaged line table, so some "
							     "lines are missing; build it again",
							     path));
	if (unit->missing_split_count)
		arrput(unit->debug_info->warnings,
		       xasprintf("%s%s, which %s needs, is missing or stale, so some inlined calls "
				 "are not known; build it again",
				 unit->missing_split_name,
				 unit->missing_split_count > 1 ? " (among others)" : "", path));
}

static void read_units(const struct image *image, struct debug_info *debug_info)
{
	Dwarf *dwarf = image->internal->dwarf;
	Elf *elf = dwarf_getelf(dwarf);
	struct unit unit = {
		.image = image,
		.debug_info = debug_info,
		.line_section = section_bytes(section_find_debug(elf, "line")),
		.line_strings = section_bytes(section_find_debug(elf, "line_str")),
		.strings = section_bytes(section_find_debug(elf, "str")),
		.allowed_steps = SPARE_STEPS,
	};
	unit_add_sections(&unit, dwarf);
	bool reads_functions = check_shared_file(&unit);
	Dwarf_CU *cu = NULL;
	uint8_t type;
	Dwarf_Die root;
	int status;
	while ((status = dwarf_get_units(dwarf, cu, &cu, NULL, &type, &root, NULL)) == 0)
		if (root.addr && (type == DW_UT_compile || type == DW_UT_skeleton))
			read_unit(&unit, &root, type == DW_UT_skeleton, reads_functions);
	unit.damaged_count += status < 0;
	warn_of_losses(&unit);
	arrfree(unit.open_ends);
	known_paths_free(unit.known_paths);
}

static int compare_sequences(const void *a, const void *b)
{
	const struct line_sequence *left = a;
	const struct line_sequence *right = b;
	return left->range.start != right->range.start
		       ? COMPARE(left->range.start, right->range.start)
		       : COMPARE(left->first_row, right->first_row);
}

static uint64_t place_key(const struct declaration *function)
{
	return line_key(function->file, function->line);
}

/* Until now the list has had every definition that no function of the image belongs to. */
static void keep_dropped(struct debug_info *debug_info)
{
	struct {
		uint64_t key;
	} *seen = NULL, entry;
	FOR_EACH(function, debug_info->functions) {
		entry.key = place_key(&function->function);
		hmputs(seen, entry);
		entry.key = line_key(function->function.file, 0);
		hmputs(seen, entry);
		FOR_EACH(copy, function->copies) {
			entry.key = place_key(&copy->function);
			hmputs(seen, entry);
		}
	}
	size_t kept = 0;
	FOR_EACH(function, debug_info->dropped) {
		entry.key = place_key(function);
		bool has_place = function->line || strcmp(function->name, WHOLE_UNIT) == 0;
		if (has_place && function->file != NO_INDEX && !function->is_artificial &&
		    hmgeti(seen, entry.key) < 0) {
			debug_info->dropped[kept++] = *function;
			hmputs(seen, entry);
		}
	}
	arrtruncate(debug_info->dropped, kept);
	hmfree(seen);
}

static void *read_all(void *argument)
{
	const struct image *image = argument;
	alloc_prepare_heap();
	struct debug_info *debug_info = xcalloc(1, sizeof(*debug_info));
	for (size_t i = 0; i < arrlenu(image->functions); i++)
		arrput(debug_info->functions,
		       ((struct function_source){ .function.file = NO_INDEX }));
	if (!image_take_debug_info_back(image))
		arrput(debug_info->warnings,
		       xasprintf("%s was overwritten while it was analysed, so its counts have no "
				 "source lines; record it again",
				 image->path));
	else if (image->has_lines)
		read_units(image, debug_info);
	/* Each unit that had a copy of an inline function describes the one that was kept. */
	DROP_OVERLAPS(debug_info->sequences, compare_sequences);
	keep_dropped(debug_info);
	return debug_info;
}

void debug_info_read_ahead(const struct image *image)
{
	struct image_internal *internal = image->internal;
	internal->has_reader = !pthread_create(&internal->reader, NULL, read_all, (void *)image);
}

struct debug_info *debug_info_take_from_reader(struct image_internal *internal)
{
	void *debug_info = NULL;
	if (internal->has_reader) {
		parallel_begin_waiting();
		pthread_join(internal->reader, &debug_info);
		parallel_end_waiting();
	}
	internal->has_reader = false;
	return debug_info;
}

struct debug_info *debug_info_read(const struct image *image)
{
	return debug_info_take_from_reader(image->internal) ?: read_all((void *)image);
}

void debug_info_free(struct debug_info *debug_info)
{
	if (!debug_info)
		return;
	FOR_EACH(path, debug_info->paths) {
		free(path->path);
		free(path->md5);
	}
	FOR_EACH(function, debug_info->functions)
		arrfree(function->copies);
	arrfree(debug_info->paths);
	arrfree(debug_info->rows);
	arrfree(debug_info->sequences);
	arrfree(debug_info->functions);
	arrfree(debug_info->dropped);
	arrfree(debug_info->ranges);
	strings_free(debug_info->warnings);
	free(debug_info);
}

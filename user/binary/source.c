/* Goes through the units of the debug information, wherever their parts are kept. */
#include "binary/unit.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>

/* dwz moves what several files share to one more, which libdw finds but does not check. */
static bool check_shared_file(const struct image *image, struct source *source)
{
	Dwarf *dwarf = image->internal->dwarf;
	const char *name;
	const void *wanted;
	const void *found;
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(dwarf, &name, &wanted);
	if (size <= 0)
		return true;
	Dwarf *shared = dwarf_getalt(dwarf);
	if (shared && dwelf_elf_gnu_build_id(dwarf_getelf(shared), &found) == size &&
	    memcmp(found, wanted, size) == 0)
		return true;
	arrput(source->warnings, xasprintf("%s, which %s needs, is missing or stale, so inlined "
					   "calls are not known; make both files again",
					   name, image->path));
	return false;
}

/* With -gsplit-dwarf, all but the line table is in another file. libdw checks that it matches. */
static bool find_split_unit(struct unit *unit, Dwarf_Die *root)
{
	uint8_t type;
	Dwarf_Die split;
	Dwarf_Attribute attribute;
	if (dwarf_cu_info(root->cu, NULL, &type, NULL, &split, NULL, NULL, NULL) != 0 ||
	    type != DW_UT_skeleton)
		return true;
	if (split.addr) {
		*root = split;
		return true;
	}
	const char *name = dwarf_formstring(dwarf_attr(root, DW_AT_dwo_name, &attribute));
	if (!name)
		name = dwarf_formstring(dwarf_attr(root, DW_AT_GNU_dwo_name, &attribute));
	if (unit->missing_split_count++ == 0)
		unit->missing_split_name = name ? name : "a .dwo file";
	return false;
}

static void read_unit(struct unit *unit, Dwarf_Die *root, bool reads_functions)
{
	Dwarf_Attribute attribute;
	Dwarf_Word offset;
	if (dwarf_formudata(dwarf_attr(root, DW_AT_stmt_list, &attribute), &offset) != 0)
		return;
	size_t sequence_count = arrlenu(unit->source->sequences);
	unit->folder = dwarf_formstring(dwarf_attr(root, DW_AT_comp_dir, &attribute));
	unit->damaged_count += !unit_read_lines(unit, offset);
	if (reads_functions && arrlenu(unit->source->sequences) > sequence_count &&
	    find_split_unit(unit, root))
		unit_read_functions(unit, root);
	arrfree(unit->files);
}

static void warn_of_losses(const struct unit *unit)
{
	const char *path = unit->image->path;
	if (unit->damaged_count)
		arrput(unit->source->warnings, xasprintf("%s has a damaged line table, so some "
							 "lines are missing; build it again",
							 path));
	if (unit->missing_split_count)
		arrput(unit->source->warnings,
		       xasprintf("%s%s, which %s needs, is missing or stale, so some inlined calls "
				 "are not known; build it again",
				 unit->missing_split_name,
				 unit->missing_split_count > 1 ? " (among others)" : "", path));
}

static void read_units(const struct image *image, struct source *source)
{
	Dwarf *dwarf = image->internal->dwarf;
	Elf *elf = dwarf_getelf(dwarf);
	struct unit unit = {
		.image = image,
		.source = source,
		.line_section = section_bytes(section_find_debug(elf, "line")),
		.line_strings = section_bytes(section_find_debug(elf, "line_str")),
		.strings = section_bytes(section_find_debug(elf, "str")),
	};
	bool reads_functions = check_shared_file(image, source);
	uint8_t type;
	Dwarf_Die root;
	for (Dwarf_CU *cu = NULL; dwarf_get_units(dwarf, cu, &cu, NULL, &type, &root, NULL) == 0;)
		if (type == DW_UT_compile || type == DW_UT_skeleton)
			read_unit(&unit, &root, reads_functions);
	warn_of_losses(&unit);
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

/* Each unit that had a copy of an inline function describes the one that the linker kept. */
static void drop_repeats(struct line_sequence *sequences)
{
	size_t kept = 0;
	ARRAY_SORT(sequences, compare_sequences);
	FOR_EACH(sequence, sequences)
		if (kept == 0 || sequence->range.start >= sequences[kept - 1].range.end)
			sequences[kept++] = *sequence;
	arrtruncate(sequences, kept);
}

struct source *source_read(const struct image *image)
{
	struct source *source = xcalloc(1, sizeof(*source));
	for (size_t i = 0; i < arrlenu(image->functions); i++)
		arrput(source->functions, ((struct function_source){ .function.file = NO_INDEX }));
	if (image->has_lines)
		read_units(image, source);
	drop_repeats(source->sequences);
	return source;
}

void source_free(struct source *source)
{
	if (!source)
		return;
	FOR_EACH(path, source->paths) {
		free(path->path);
		free(path->md5);
	}
	FOR_EACH(function, source->functions)
		arrfree(function->copies);
	FOR_EACH(warning, source->warnings)
		free(*warning);
	arrfree(source->paths);
	arrfree(source->rows);
	arrfree(source->sequences);
	arrfree(source->functions);
	arrfree(source->ranges);
	arrfree(source->warnings);
	free(source);
}

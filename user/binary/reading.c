/*
 * Keeps the reading of DWARF within its sections, and in proportion to them. libdw does not check
 * that a string ends. And entries may share a table, a list or a name, so that a small file could
 * describe without end: each byte of the sections allows a few steps.
 */
#include "binary/unit.h"

enum {
	STEPS_PER_BYTE = 4,
	TEXT_PER_STEP = 128,
};

static bool holds_strings(const char *name)
{
	return strstr(name, "debug_str") || strstr(name, "debug_line_str") ||
	       strstr(name, "debug_info") || strstr(name, "debug_types");
}

static struct bytes after_last_string(struct bytes section)
{
	const uint8_t *end = memrchr(section.at, 0, section.left);
	return bytes_from(section, end ? end + 1 - section.at : 0);
}

void unit_add_sections(struct unit *unit, Dwarf *dwarf)
{
	Elf *elf = dwarf_getelf(dwarf);
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const char *name = gelf_getshdr(section, &header) ? section_name(elf, &header) : "";
		struct bytes contents =
			strstr(name, "debug_") ? section_bytes(section) : (struct bytes){ 0 };
		unit->allowed_steps += STEPS_PER_BYTE * contents.left;
		if (contents.left && holds_strings(name))
			arrput(unit->open_ends, after_last_string(contents));
	}
}

bool unit_take_steps(struct unit *unit, size_t count)
{
	unit->is_cut_short |= (unit->steps += count) > unit->allowed_steps;
	return !unit->is_cut_short;
}

bool unit_take_text(struct unit *unit, const char *text)
{
	return !unit->is_cut_short && unit_take_steps(unit, strlen(text) / TEXT_PER_STEP);
}

const char *unit_string(struct unit *unit, Dwarf_Attribute *attribute)
{
	const char *text = dwarf_formstring(attribute);
	FOR_EACH(end, unit->open_ends)
		if ((uintptr_t)text - (uintptr_t)end->at < end->left)
			return NULL;
	return text && unit_take_text(unit, text) ? text : NULL;
}

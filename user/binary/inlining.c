/* Walks a unit's entries for where its functions are declared, and what was inlined into them. */
#include "base/text.h"
#include "binary/unit.h"

#include <dwarf.h>
#include <string.h>

/* Deeper than any real program, and no deeper than a profile's inlined calls may nest. */
#define MAX_NESTING 1000

/* What an entry lies within. */
struct nest {
	struct function_source *function; /* NULL outside the code of a live function. */
	uint32_t copy;
};

/* The next entry to visit among the children of one. */
struct level {
	Dwarf_Die die;
	struct nest nest;
};

struct origin_entry {
	const void *key; /* The bytes of the abstract origin. */
	struct declaration value;
};

struct walker {
	struct unit *unit;
	Dwarf_CU *cu;
	bool types_hold_code;
	struct origin_entry *origins;
};

static uint64_t number_of(Dwarf_Attribute *attribute)
{
	Dwarf_Word number;
	return dwarf_formudata(attribute, &number) == 0 ? number : 0;
}

/* After link-time optimisation or dwz, an entry may take its file from another unit's table. */
static uint32_t foreign_file(struct unit *unit, Dwarf_Attribute *attribute)
{
	Dwarf_Die root;
	Dwarf_Files *files;
	Dwarf_Attribute folder;
	size_t count;
	if (unit->is_cut_short ||
	    !dwarf_cu_die(attribute->cu, &root, NULL, NULL, NULL, NULL, NULL, NULL) ||
	    dwarf_getsrcfiles(&root, &files, &count) != 0)
		return NO_INDEX;
	struct unit_file file = { .name = dwarf_filesrc(files, number_of(attribute), NULL, NULL) };
	const char *base = unit_string(unit, dwarf_attr(&root, DW_AT_comp_dir, &folder));
	base = base ? base : unit->folder;
	/* libdw has put the unit's folder in front of some names already. */
	if (file.name && base && text_starts_with(file.name, base) &&
	    file.name[strlen(base)] == '/')
		base = NULL;
	return file.name ? unit_add_path(unit, base, &file) : NO_INDEX;
}

static uint32_t file_of(const struct walker *walker, Dwarf_Attribute *attribute)
{
	if (!attribute)
		return NO_INDEX;
	if (attribute->cu != walker->cu)
		return foreign_file(walker->unit, attribute);
	return unit_path(walker->unit, number_of(attribute));
}

static struct declaration read_declaration(const struct walker *walker, Dwarf_Die *die)
{
	static const unsigned names[] = { DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name };
	Dwarf_Attribute attribute;
	const char *name = NULL;
	for (size_t i = 0; !name && i < COUNT_OF(names); i++)
		name = unit_string(walker->unit, dwarf_attr_integrate(die, names[i], &attribute));
	struct declaration declaration = { .name = name ? name : "(unnamed)" };
	declaration.file = file_of(walker, dwarf_attr_integrate(die, DW_AT_decl_file, &attribute));
	declaration.line = number_of(dwarf_attr_integrate(die, DW_AT_decl_line, &attribute));
	declaration.is_artificial = dwarf_hasattr_integrate(die, DW_AT_artificial);
	return declaration;
}

/* An inlined call's, found in one pass. The code of one that it lacks is 0. */
struct call_attributes {
	Dwarf_Attribute origin, file, line, column, view;
	bool declares_something;
};

static int note_attribute(Dwarf_Attribute *attribute, void *argument)
{
	struct call_attributes *found = argument;
	switch (attribute->code) {
	case DW_AT_abstract_origin:
		found->origin = *attribute;
		break;
	case DW_AT_call_file:
		found->file = *attribute;
		break;
	case DW_AT_call_line:
		found->line = *attribute;
		break;
	case DW_AT_call_column:
		found->column = *attribute;
		break;
	case DW_AT_GNU_entry_view:
		found->view = *attribute;
		break;
	case DW_AT_linkage_name:
	case DW_AT_MIPS_linkage_name:
	case DW_AT_name:
	case DW_AT_decl_file:
	case DW_AT_decl_line:
	case DW_AT_artificial:
		found->declares_something = true;
		break;
	default:
		break;
	}
	return DWARF_CB_OK;
}

static Dwarf_Attribute *if_present(Dwarf_Attribute *attribute)
{
	return attribute->code ? attribute : NULL;
}

/* A function is inlined many times, and nearly all its copies only point to it. */
static struct declaration declaration_of_copy(struct walker *walker, Dwarf_Die *die,
					      struct call_attributes *call)
{
	Dwarf_Die origin;
	if (call->declares_something || !dwarf_formref_die(if_present(&call->origin), &origin))
		return read_declaration(walker, die);
	const void *key = origin.addr;
	const struct origin_entry *known = hmgetp_null(walker->origins, key);
	if (known && unit_take_text(walker->unit, known->value.name))
		return known->value;
	struct declaration declaration = read_declaration(walker, die);
	hmput(walker->origins, key, declaration);
	return declaration;
}

static bool next_range(const struct walker *walker, Dwarf_Die *die, ptrdiff_t *at, Dwarf_Addr *base,
		       struct range *range)
{
	*at = dwarf_ranges(die, *at, base, &range->start, &range->end);
	return *at > 0 && unit_take_steps(walker->unit, 1);
}

/* gcc records its options, and clang describes every call only when it optimises. */
static bool is_unoptimised(const struct walker *walker, Dwarf_Die *die)
{
	if (walker->unit->producer != PRODUCER_OTHER)
		return walker->unit->producer == PRODUCER_GCC_PLAIN;
	return !dwarf_hasattr(die, DW_AT_call_all_calls) &&
	       !dwarf_hasattr(die, DW_AT_GNU_all_call_sites);
}

/* Several entries may describe one function, if the linker merged copies; the first one wins. */
static struct function_source *claim_function(const struct walker *walker, Dwarf_Die *die)
{
	const struct image *image = walker->unit->image;
	Dwarf_Addr base;
	struct range range;
	for (ptrdiff_t at = 0; next_range(walker, die, &at, &base, &range);) {
		const struct function *function = image_function_at(image, range.start);
		if (!function || function->entry != range.start || range.start == range.end)
			continue;
		struct function_source *source =
			&walker->unit->debug_info->functions[function - image->functions];
		if (source->function.name)
			return NULL;
		source->function = read_declaration(walker, die);
		source->function.is_unoptimised = is_unoptimised(walker, die);
		return source;
	}
	return NULL;
}

static uint32_t add_copy(struct walker *walker, Dwarf_Die *die, struct nest nest)
{
	struct debug_info *debug_info = walker->unit->debug_info;
	struct call_attributes call = { 0 };
	dwarf_getattrs(die, note_attribute, &call, 0);
	struct inlined_copy copy = { .function = declaration_of_copy(walker, die, &call),
				     .parent = nest.copy,
				     .first_range = arrlenu(debug_info->ranges) };
	copy.call_file = file_of(walker, if_present(&call.file));
	copy.call_line = number_of(if_present(&call.line));
	copy.call_column = number_of(if_present(&call.column));
	copy.entry_view = number_of(if_present(&call.view));
	nest.function->has_views |= call.view.code != 0;
	Dwarf_Addr base;
	struct range range;
	for (ptrdiff_t at = 0; next_range(walker, die, &at, &base, &range);)
		arrput(debug_info->ranges, range);
	copy.range_count = arrlenu(debug_info->ranges) - copy.first_range;
	if (dwarf_entrypc(die, &copy.entry) != 0)
		copy.entry = copy.range_count ? debug_info->ranges[copy.first_range].start : 0;
	arrput(nest.function->copies, copy);
	return arrlenu(nest.function->copies) - 1;
}

/* Moves `nest` inside the entry; false if no code can be described there. */
static bool enter(struct walker *walker, Dwarf_Die *die, struct nest *nest)
{
	switch (dwarf_tag(die)) {
	case DW_TAG_subprogram:
		if (dwarf_hasattr(die, DW_AT_declaration) && !walker->types_hold_code)
			return false;
		nest->function = claim_function(walker, die);
		nest->copy = NO_INDEX;
		if (!nest->function && !dwarf_hasattr(die, DW_AT_declaration))
			arrput(walker->unit->debug_info->dropped, read_declaration(walker, die));
		return true;
	case DW_TAG_inlined_subroutine:
		if (nest->function)
			nest->copy = add_copy(walker, die, *nest);
		return nest->function;
	case DW_TAG_lexical_block:
	case DW_TAG_try_block:
	case DW_TAG_catch_block:
	case DW_TAG_namespace:
	case DW_TAG_module:
		return true;
	case DW_TAG_class_type:
	case DW_TAG_structure_type:
	case DW_TAG_union_type:
	case DW_TAG_enumeration_type:
		return walker->types_hold_code;
	default:
		return false;
	}
}

static void descend(const struct walker *walker, struct level **levels, struct level parent)
{
	struct level child = { .nest = parent.nest };
	if (dwarf_child(&parent.die, &child.die) != 0)
		return;
	if (arrlenu(*levels) < MAX_NESTING)
		arrput(*levels, child);
	else
		walker->unit->is_too_deep = true;
}

static void walk(struct walker *walker, Dwarf_Die *root)
{
	AUTO(arrfree) struct level *levels = NULL;
	descend(walker, &levels, (struct level){ *root, { .copy = NO_INDEX } });
	while (arrlenu(levels) && unit_take_steps(walker->unit, 1)) {
		size_t depth = arrlenu(levels);
		/* Not on a copy: libdw keeps what it has looked up in the entry. */
		struct nest nest = arrlast(levels).nest;
		if (enter(walker, &arrlast(levels).die, &nest))
			descend(walker, &levels, (struct level){ arrlast(levels).die, nest });
		if (arrlenu(levels) > depth)
			continue;
		while (arrlenu(levels) &&
		       dwarf_siblingof(&arrlast(levels).die, &arrlast(levels).die) != 0)
			arrtruncate(levels, arrlenu(levels) - 1);
	}
}

void unit_read_functions(struct unit *unit, Dwarf_Die *root)
{
	int language = dwarf_srclang(root);
	struct walker walker = {
		.unit = unit,
		.cu = root->cu,
		.types_hold_code = language != DW_LANG_C && language != DW_LANG_C89 &&
				   language != DW_LANG_C99 && language != DW_LANG_C11,
	};
	walk(&walker, root);
	hmfree(walker.origins);
}

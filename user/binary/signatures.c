#include "binary/signatures.h"

#include "binary/internal.h"

#include <dwarf.h>

/* Without qualifiers and typedefs. False for void. */
static bool move_to_type(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), die) &&
	       dwarf_peel_type(die, die) == 0;
}

static bool is_void_pointer_pointer(Dwarf_Die die)
{
	for (int level = 0; level < 2; level++)
		if (!move_to_type(&die) || dwarf_tag(&die) != DW_TAG_pointer_type)
			return false;
	return !move_to_type(&die);
}

static bool has_that_parameter(Dwarf_Die *function)
{
	Dwarf_Die child;
	int parameters = 0;
	for (int end = dwarf_child(function, &child); !end; end = dwarf_siblingof(&child, &child))
		if (dwarf_tag(&child) == DW_TAG_formal_parameter &&
		    (parameters++ || !is_void_pointer_pointer(child)))
			return false;
	return parameters;
}

struct search {
	const struct image *image;
	uint64_t *entries;
};

static int visit_function(Dwarf_Die *die, void *argument)
{
	struct search *search = argument;
	Dwarf_Addr base, start, end;
	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
		const struct function *function = image_function_at(search->image, start);
		if (function && function->entry == start && has_that_parameter(die))
			arrput(search->entries, start);
	}
	return DWARF_CB_OK;
}

uint64_t *image_functions_of_void_pointer_pointer(const struct image *image)
{
	struct search search = { image, NULL };
	Dwarf *dwarf = image->internal->dwarf;
	Dwarf_Die root;
	for (Dwarf_CU *unit = NULL;
	     dwarf && !dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &root, NULL);)
		dwarf_getfuncs(&root, visit_function, &search, 0);
	return search.entries;
}

#include "inject/leak_checker.h"

#include <fnmatch.h>
#include <string.h>

bool leak_checker_may_be_in(const char *path)
{
	return !fnmatch("lib*san[.-]*", basename(path), 0);
}

/* A traced function may run from a copy, or from a probe's slot. */
static bool is_traced(const struct mapping *mapping, uint64_t address)
{
	return mapping->plan &&
	       program_graph_at(mapping->plan->file->program, address - mapping->bias) != NO_INDEX;
}

static bool take_flag_out(struct space *space, uint64_t address)
{
	const uint32_t flags = LEAK_CHECKER_FLAGS;
	if (!space_write(space, address, &flags, sizeof(flags)))
		return false;
	arrput(space->edits, ((struct range){ address, address + sizeof(flags) }));
	return true;
}

void leak_checker_note(struct space *space, const struct file *file,
		       const struct code_mapping *code, const struct mapping *mapping)
{
	uint64_t address = code->start + file->summary.untraced_clone - code->offset;
	if (file->summary.untraced_clone && address >= code->start && address < code->end &&
	    !is_traced(mapping, address) && take_flag_out(space, address))
		space->leak_checker = LEAK_CHECKER_REPORTS;
	if (space->leak_checker == LEAK_CHECKER_NONE &&
	    (file->summary.checks_leaks || (file->image && file->image->is_sanitized)))
		space->leak_checker = LEAK_CHECKER_SILENT;
}

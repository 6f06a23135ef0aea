/*
 * rustc records no flags, so whether an object was optimised is told from its code. A program's
 * start shows it. A doctest's start has no lines and a library has no start, so those are taken to
 * be built as the profile's programs were, unless one of their functions was inlined unasked.
 */
#include "base/demangle.h"
#include "statements/catalog/rust_catalog.h"

#include <string.h>

struct signs {
	bool has_start;
	bool has_plain_start;
	bool has_inlining;
};

static bool is_start(const struct proc *proc)
{
	return proc->file != NO_INDEX && strstr(proc->name, "lang_start") &&
	       !strstr(proc->name, "lang_start_internal");
}

/* Any optimisation inlines this function of every program's start. */
static bool is_plain_start(const struct proc *proc)
{
	return strstr(proc->name, "Termination") &&
	       symbol_matches(proc->name, "<() as std::process::Termination>::report");
}

static bool has_unasked_inlining(const struct rust_catalog *rust, const struct proc *proc)
{
	FOR_EACH(scope, proc->scopes) {
		uint32_t index = scope - proc->scopes;
		const struct rust_file *file = rust_file_of(rust, scope->file);
		if (!file || copy_is_outside(proc, index))
			continue;
		uint32_t function = rust_function_of(rust, proc, index);
		if (function != NO_INDEX && file->source->functions[function].name &&
		    !file->source->functions[function].is_always_inlined)
			return true;
	}
	return false;
}

void rust_find_unoptimised(struct rust_catalog *rust)
{
	const struct profile *profile = rust->catalog->profile;
	size_t count = arrlenu(profile->objects);
	AUTO(free) struct signs *signs = xcalloc(count, sizeof(*signs));
	FOR_EACH(proc, profile->procs) {
		if (proc->object == NO_INDEX)
			continue;
		struct signs *object = &signs[proc->object];
		object->has_start |= is_start(proc);
		object->has_plain_start |= is_plain_start(proc);
		object->has_inlining = object->has_inlining || has_unasked_inlining(rust, proc);
	}
	bool has_plain = false, has_optimised = false;
	for (size_t i = 0; i < count; i++) {
		has_plain |= signs[i].has_plain_start;
		has_optimised |= signs[i].has_start && !signs[i].has_plain_start;
	}
	for (size_t i = 0; i < count; i++)
		rust->is_unoptimised[i] = signs[i].has_plain_start ||
					  (has_plain && !has_optimised && !signs[i].has_inlining);
}

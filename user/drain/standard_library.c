#include "drain/standard_library.h"

#include "base/text.h"

#include <string.h>

static bool is_library_source(const struct profile *profile, uint32_t file)
{
	static const char *const rust_folders[] = { "/rustc/", "/rust/deps/", "/usr/src/rustc-" };
	if (file == NO_INDEX)
		return false;
	const char *path = profile->files[file].path;
	for (size_t i = 0; i < COUNT_OF(rust_folders); i++)
		if (text_starts_with(path, rust_folders[i]))
			return true;
	return strstr(path, "/include/c++/") || strstr(path, "/lib/rustlib/src/");
}

/* The program's own code may have been inlined into the library's, as a lambda is. */
static bool is_library_call(const struct profile *profile, struct context_site call)
{
	const struct proc *proc = &profile->procs[profile->contexts[call.context].proc];
	if (call.site >= arrlenu(proc->sites) || !is_library_source(profile, proc->file))
		return false;
	for (uint32_t scope = proc->sites[call.site].place.scope; scope != NO_INDEX;
	     scope = proc->scopes[scope].call.scope)
		if (!is_library_source(profile, proc->scopes[scope].file))
			return false;
	return true;
}

struct context_site call_into_standard_library(const struct profile *profile,
					       struct context_site call)
{
	struct context_site outer = call;
	while (is_library_call(profile, outer)) {
		const struct context *context = &profile->contexts[outer.context];
		outer = (struct context_site){ context->parent, context->site };
	}
	return profile->procs[profile->contexts[outer.context].proc].object == NO_INDEX ? call
											: outer;
}

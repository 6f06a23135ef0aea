/*
 * A suite runs one program after another, and memory should follow those that are running. But an
 * idle file may be run again, as a library is by the next test. So a file goes once as much other
 * code has been analysed as it has itself, and one that comes back after that stays. No file is
 * analysed more than twice.
 */
#include "inject/idle_files.h"

#include "job/release.h"

/* False if it has to stay on the list. */
static bool settle(struct tracer *tracer, struct file *file)
{
	if (file->mappings || !file->has_run || file->is_released || file->earlier_program)
		return true;
	uint64_t idle_for = tracer->files.analysed_bytes - file->used_at;
	if (!idle_for || idle_for < image_code_size(file->image))
		return false;
	file_release_plans(&tracer->observed, file);
	file_release_code(file);
	return true;
}

void idle_files_release(struct tracer *tracer)
{
	struct file_cache *files = &tracer->files;
	if (files->swept_at == files->analysed_bytes)
		return;
	files->swept_at = files->analysed_bytes;
	for (size_t i = arrlenu(files->idle); i-- > 0;) {
		if (settle(tracer, files->idle[i])) {
			files->idle[i]->is_listed_as_idle = false;
			arrdelswap(files->idle, i);
		}
	}
}

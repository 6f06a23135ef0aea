/*
 * A suite runs one program after another, and memory should follow those that are running. But an
 * idle file may be run again, as a library is by the next test. So a file goes once as much other
 * code has been analysed as it has itself, and one that comes back after that stays. No file is
 * analysed more than twice.
 */
#include "inject/idle_files.h"

#include "job/release.h"

#include <malloc.h>

static void note_use(struct file_cache *files, const struct space *space)
{
	FOR_EACH(mapping, space->mappings)
		if (mapping->plan)
			mapping->plan->file->used_at = files->analysed_bytes;
}

void idle_files_release(struct tracer *tracer)
{
	struct file_cache *files = &tracer->files;
	if (files->swept_at == files->analysed_bytes)
		return;
	files->swept_at = files->analysed_bytes;
	for (size_t i = 0; i < hmlenu(tracer->tasks.by_id); i++)
		note_use(files, tracer->tasks.by_id[i].value->process->space);
	FOR_EACH(task, tracer->tasks.detached)
		note_use(files, (*task)->process->space);
	FOR_EACH(entry, files->all) {
		struct file *file = *entry;
		uint64_t idle_for = files->analysed_bytes - file->used_at;
		if (idle_for && file->has_run && !file->is_released && !file->earlier_program &&
		    idle_for >= image_code_size(file->image))
			file_release(&tracer->observed, file);
	}
}

void idle_files_release_all(struct tracer *tracer)
{
	if (hmlenu(tracer->tasks.by_id) || arrlenu(tracer->tasks.detached))
		return;
	FOR_EACH(file, tracer->files.all)
		if ((*file)->has_run && !(*file)->is_released)
			file_release(&tracer->observed, *file);
	tracer->observed.is_over = true;
	malloc_trim(0);
}

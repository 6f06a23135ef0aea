#include "tracee/tracer.h"

#include "job/files.h"
#include "process/sampling.h"
#include "process/tasks.h"

#include <string.h>

void tracer_warn(struct tracer *tracer, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	AUTO(free) char *warning = xvasprintf(format, args);
	va_end(args);
	FOR_EACH(known, tracer->warnings)
		if (!strcmp(*known, warning))
			return;
	arrput(tracer->warnings, TAKE(warning));
}

void tracer_free(struct tracer *tracer)
{
	while (hmlenu(tracer->tasks))
		task_remove(tracer, tracer->tasks[0].value);
	tasks_reap_detached(tracer, true);
	sampling_free(tracer);
	arena_close(tracer->arena);
	kernel_close(tracer->kernel);
	files_free(tracer);
	FOR_EACH(label, tracer->labels)
		free(*label);
	FOR_EACH(warning, tracer->warnings)
		free(*warning);
	hmfree(tracer->tasks);
	hmfree(tracer->breaks);
	hmfree(tracer->lasting_breaks);
	arrfree(tracer->detached);
	arrfree(tracer->free_threads);
	arrfree(tracer->trees);
	arrfree(tracer->free_trees);
	arrfree(tracer->labels);
	arrfree(tracer->crashes);
	arrfree(tracer->trap_costs);
	arrfree(tracer->warnings);
	free(tracer->program_path);
}

#include "inject/probes.h"

struct error *probes_try_plan(struct tracer *tracer, struct process *process, struct plan *plan)
{
	TRY(plan_publish(tracer->backend, tracer->tasks.thread_count, plan));
	plan->file->has_run = true;
	return tracer->backend->ops->probe_file(tracer, process, plan);
}

void probes_add_linker(struct tracer *tracer, struct process *process)
{
	if (!process->space->probed_linker)
		return;
	AUTO(error_free) struct error *error = tracer->backend->ops->probe_linker(tracer, process);
	if (error)
		tracer_warn(tracer, "libraries were not measured: %s", error->message);
}

void probes_add_plan(struct tracer *tracer, struct process *process, struct plan *plan)
{
	AUTO(error_free) struct error *error = probes_try_plan(tracer, process, plan);
	if (!error)
		return;
	plan->file->has_run = plan->file->is_incomplete = true;
	tracer_warn(tracer, "%s was not measured: %s", plan->file->image->path, error->message);
}

void probes_inherit(struct tracer *tracer, struct process *process)
{
	FOR_EACH(mapping, process->space->mappings)
		probes_add_plan(tracer, process, mapping->plan);
	probes_add_linker(tracer, process);
}

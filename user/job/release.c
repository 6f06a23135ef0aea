#include "job/release.h"

static void keep_graph(const struct plan *plan, uint32_t index)
{
	if (index < plan->function_count)
		program_graph(plan->request.program, index, WITH_BLOCKS);
}

/* Those on probes have been unpacked already, and so have those with a break. */
static void keep_graphs_that_ran(const struct observations *observed, const struct plan *plan)
{
	const struct backend *backend = observed->backend;
	for (uint32_t id = plan->first_context, end = backend_context_count(backend); id < end;
	     id++)
		keep_graph(plan, backend_context(backend, id)->function_id -
					 plan->request.first_function_id);
	for (uint32_t index = 0; plan->marks && index < plan->function_count; index++)
		if (plan_has_marked(plan, backend->arena, index))
			keep_graph(plan, index);
}

static void shrink_plan(struct plan *plan)
{
	for (uint32_t index = 0; index < plan->function_count; index++)
		if (!plan->request.program->unpacked[index])
			counter_plan_free(&plan->request.counter_plans[index]);
	if (plan->promotion)
		promotion_drop_code(plan->promotion);
}

void file_release_plans(const struct observations *observed, struct file *file)
{
	alloc_prepare_to_free();
	for (enum engine engine = 0; engine < ENGINE_COUNT; engine++)
		if (file->plans[engine] && file->plans[engine]->is_published)
			keep_graphs_that_ran(observed, file->plans[engine]);
	for (enum engine engine = 0; engine < ENGINE_COUNT; engine++)
		if (file->plans[engine])
			shrink_plan(TAKE(file->plans[engine]));
	/* Its lines may still be being read, which takes as much memory as has just been freed. */
	if (image_code_size(file->image) >= LARGE_FILE_CODE)
		alloc_give_back();
}

void file_release_code(struct file *file)
{
	file_description(file);
	program_drop_packed(file->program);
	image_drop_contents(file->image);
	file->is_released = true;
}

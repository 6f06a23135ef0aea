/*
 * Draining has four stages. The functions of each file that ran are added to the profile. The
 * contexts of all trees are merged by their chains of calls. For each context, its few counters and
 * its breaks are solved for the count of every arc, and so of every point. Last, crashes and losses
 * are added.
 */
#include "drain/drain.h"

#include "base/parallel.h"
#include "drain/counts.h"
#include "drain/drainer.h"
#include "job/files.h"
#include "job/release.h"
#include "profile/index.h"
#include "profile/packed.h"

static void number_functions(struct drainer *drainer, struct plan *plan, uint32_t first_proc)
{
	for (uint32_t i = 0; i < plan->function_count; i++)
		if (!drainer->profile->procs[first_proc + i].unmeasured)
			drainer->functions[plan->request.first_function_id + i] =
				(struct function_entry){ .plan = plan,
							 .index = i,
							 .proc = first_proc + i };
}

static void describe_file(struct drainer *drainer, struct file *file)
{
	struct profile *profile = drainer->profile;
	uint32_t first = drainer->observed->is_over
				 ? description_move_to(file_description(file), profile)
				 : description_add_to(file_description(file), profile);
	if (drainer->observed->is_over && !drainer->observed->crashes)
		description_drop_places(file_description(file));
	arrlast(profile->objects).is_named = file->is_named;
	FOR_EACH(plan, drainer->observed->files->plans)
		if ((*plan)->file == file && (*plan)->is_published)
			number_functions(drainer, *plan, first);
	for (size_t i = first; i < arrlenu(profile->procs); i++)
		profile->procs[i].unmeasured |= file->is_incomplete;
	FOR_EACH(index, file->bare_hooks)
		arrput(drainer->hook_procs, first + *index);
}

struct counted_function drain_begin_function(struct drainer *drainer,
					     struct function_entry *function)
{
	struct proc *proc = &drainer->profile->procs[function->proc];
	if (!function->graph) {
		function->graph = program_graph(function->plan->request.program, function->index,
						WITH_BLOCKS);
		if (function->graph)
			function->origins = graph_points(function->graph,
							 drainer->observed->job->options->points);
		proc_unpack(proc);
	}
	return (struct counted_function){ function->graph, function->origins, proc };
}

static void merge(void *state)
{
	struct drainer *drainer = state;
	contexts_merge(drainer);
	profile_drop_child_index(drainer->profile);
}

/* Once the recording is over, its analyses make way for the profile. */
static bool is_spent(const struct drainer *drainer, const struct file *file)
{
	return drainer->observed->is_over && file->has_run && !file->is_released;
}

static void add_files(void *state)
{
	struct drainer *drainer = state;
	FOR_EACH(file, drainer->observed->files->all)
		if (is_spent(drainer, *file))
			file_release_plans(drainer->observed, *file);
	FOR_EACH(file, drainer->observed->files->all)
		if ((*file)->has_run)
			describe_file(drainer, *file);
}

static void group_readings(void *state)
{
	readings_group(&((struct drainer *)state)->readings);
}

static void prepare_solving(void *state)
{
	struct drainer *drainer = state;
	FOR_EACH(file, drainer->observed->files->all)
		if (is_spent(drainer, *file))
			file_release_code(*file);
	if (drainer->observed->is_over)
		alloc_give_back();
	solving_prepare(drainer);
}

void drain_contexts(struct drainer *drainer)
{
	struct profile *profile = drainer->profile;
	/* Merging and solving may add the overflow procedure, and the others must not move
	 * meanwhile. */
	arrsetcap(profile->procs, arrlenu(profile->procs) + 1);
	parallel_both(merge, prepare_solving, drainer);
	solving_run(drainer);
	contexts_fill(drainer);
	costs_add_samples(drainer);
	if (drainer->observed->job->heap_gib)
		allocations_add(drainer);
}

static struct crash describe_crash(struct drainer *drainer, const struct crash_record *record)
{
	struct crash crash = { record->signal, ROOT_CONTEXT, 0, NO_PLACE };
	uint32_t function_id = record->function_id;
	if (drainer->contexts && context_is_merged(drainer, record->context)) {
		crash.context = drainer->contexts[record->context].context;
		function_id = drainer->readings.contexts[record->context].function_id;
	}
	const struct function_entry *function = function_numbered(drainer, function_id);
	if (!function)
		return crash;
	const struct call_site *sites = drainer->profile->procs[function->proc].sites;
	crash.vaddr = record->site < arrlenu(sites) ? sites[record->site].vaddr : record->vaddr;
	crash.place = description_place_at(file_description(function->plan->file), function->index,
					   crash.vaddr, drainer->profile);
	if (crash.context == ROOT_CONTEXT)
		crash.place.scope = NO_INDEX;
	return crash;
}

static struct error *fill_profile(struct drainer *drainer)
{
	const struct observations *observed = drainer->observed;
	TRY(readings_load(&drainer->readings, observed));
	parallel_both(add_files, group_readings, drainer);
	drainer->is_lost = xcalloc(arrlenu(drainer->profile->procs), sizeof(bool));
	observed->job->strategy->drain(drainer);
	FOR_EACH(record, observed->crashes)
		arrput(drainer->profile->crashes, describe_crash(drainer, record));
	report_losses(drainer);
	tests_end(drainer);
	profile_add_backend(drainer->profile, observed->backend->ops->name);
	return NULL;
}

struct error *drain(const struct observations *observed, struct profile **out, double **trap_costs)
{
	AUTO(profile_free)
	struct profile *profile =
		profile_new(observed->job->program_path, observed->job->options->coverage);
	AUTO(free)
	struct function_entry *functions =
		xcalloc(observed->files->next_function_id, sizeof(*functions));
	AUTO(free) double *costs = xcalloc(observed->files->next_function_id, sizeof(*costs));
	struct drainer drainer = { .observed = observed,
				   .trap_costs = costs,
				   .profile = profile,
				   .functions = functions };
	struct error *error = fill_profile(&drainer);
	for (uint32_t number = 0; number < observed->files->next_function_id; number++)
		arrfree(functions[number].origins);
	readings_free(&drainer.readings);
	free(drainer.contexts);
	free(drainer.solved);
	free(drainer.is_lost);
	owner_search_release(&drainer.owners);
	arrfree(drainer.hook_procs);
	TRY(error);
	*out = TAKE(profile);
	if (trap_costs)
		*trap_costs = TAKE(costs);
	return NULL;
}

void drain_finish(struct profile *profile)
{
	profile_finish(profile);
	tests_drop_if_unnamed(profile);
}

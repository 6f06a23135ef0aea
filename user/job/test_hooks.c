#include "job/test_hooks.h"

#include "base/demangle.h"
#include "base/search.h"
#include "binary/debug_info.h"
#include "job/release.h"

struct program *file_build_program(const struct job *job, struct file *file,
				   const struct image *image)
{
	AUTO(arrfree) uint64_t *entries = NULL;
	bool is_first = !file->program;
	if (is_first && job->strategy->has_contexts)
		file->test_hooks = test_hooks_find(image);
	FOR_EACH(hook, file->test_hooks)
		arrput(entries, hook->vaddr);
	struct selection selection = job->options->selection;
	selection.hooks = entries;
	selection.only_hooks = file->has_only_hooks;
	if (is_first && image->has_lines && image_code_size(image) < LARGE_FILE_CODE)
		debug_info_read_ahead(image);
	else
		image_set_debug_info_aside(image);
	struct program *program = program_build(image, &selection);
	FOR_EACH(graph, program->graphs)
		if (is_first && graph->is_only_hook)
			arrput(file->bare_hooks, graph - program->graphs);
	return program;
}

uint32_t hook_probe_insn(const struct graph *graph)
{
	for (uint32_t i = 0; graph->blocks && i < graph->blocks[0].insn_count; i++)
		if (graph->insns[i].probe_cost != PROBE_UNSAFE)
			return i;
	return NO_INDEX;
}

void plan_hook_probes(struct plan *plan)
{
	const struct program *program = plan->file->program;
	for (uint32_t i = 0; i < arrlenu(program->graphs); i++) {
		if (!program->graphs[i].is_hook || plan_promotes(plan, i))
			continue;
		AUTO(graph_release) struct graph graph = graph_unpack(program, i, WITH_INSNS);
		if (hook_probe_insn(&graph) != NO_INDEX)
			arrput(plan->hook_probes, graph.insns[hook_probe_insn(&graph)].vaddr);
	}
}

struct test_hook *file_hook_of(const struct file *file, uint32_t function_index)
{
	const struct graph *graph = &file->program->graphs[function_index];
	return graph->is_hook ? LAST_UP_TO(file->test_hooks, vaddr, graph->function->entry) : NULL;
}

const char *job_test_pattern(const struct job *job, const char *symbol)
{
	FOR_EACH(glob, job->options->test_functions)
		if (symbol_matches(symbol, *glob))
			return *glob;
	return NULL;
}

static bool has_test_function(const struct job *job, struct file *file)
{
	const struct graph *graphs = file->program->graphs;
	FOR_EACH(graph, graphs)
		if (job_test_pattern(job, graph->function->name))
			return true;
	FOR_EACH(graph, graphs) {
		const struct proc *proc = description_proc(file_description(file), graph - graphs);
		FOR_EACH(scope, proc->scopes)
			if (job_test_pattern(job, scope->name))
				return true;
	}
	return false;
}

bool file_has_cases(const struct job *job, struct file *file)
{
	if (file->cases == CASES_UNKNOWN)
		file->cases = file->test_hooks || (job->strategy->has_contexts &&
						   job->options->test_functions &&
						   has_test_function(job, file))
				      ? CASES_SOME
				      : CASES_NONE;
	return file->cases == CASES_SOME;
}

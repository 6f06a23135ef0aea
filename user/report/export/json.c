/*
 * The export is streamed, one point or context to a line: with a count for every point of every
 * context, a tree of it in memory would be many times the size of the profile.
 */
#include "report/export/formats.h"

#include "base/demangle.h"
#include "base/json.h"
#include "report/model/stack_use.h"

#include <string.h>

struct exporter {
	const struct profile *profile;
	const struct source_options *options;
	struct source_location *paths;
	struct json *json;
};

static void write_text(struct json *json, const char *name, const char *text)
{
	if (text)
		json_string(json, name, text);
}

static void write_if_known(struct json *json, const char *name, uint64_t number)
{
	if (number)
		json_unsigned(json, name, number);
}

static void write_or_null(struct json *json, const char *name, uint64_t number, bool is_null)
{
	if (is_null)
		json_null(json, name);
	else
		json_unsigned(json, name, number);
}

/* Begins one of the document's own arrays. */
static void begin_list(struct json *json, const char *name)
{
	json_new_line(json, 2);
	json_begin_array(json, name);
}

static void write_texts(struct json *json, const char *name, const char *const *texts)
{
	begin_list(json, name);
	FOR_EACH(text, texts)
		json_string(json, NULL, *text);
	json_end_array(json);
}

static const char *path_of(const struct exporter *exporter, uint32_t file)
{
	if (file == NO_INDEX)
		return NULL;
	return exporter->options->path_maps ? exporter->paths[file].path
					    : exporter->profile->files[file].path;
}

/* Only --include and --exclude leave anything out. */
static bool is_exported(const struct exporter *exporter, uint32_t index)
{
	const struct proc *proc = &exporter->profile->procs[index];
	if (proc->file == NO_INDEX)
		return index == ROOT_PROC || !exporter->options->includes;
	return exporter->paths[proc->file].selected;
}

static void write_point(const struct exporter *exporter, const struct proc *proc,
			const struct point *point)
{
	struct json *json = exporter->json;
	json_new_line(json, 6);
	json_begin_object(json, NULL);
	json_string(json, "kind", point_kind_name(point->kind));
	if (proc->object != NO_INDEX)
		json_unsigned(json, "address", point->vaddr);
	write_if_known(json, "target", point->target);
	write_text(json, "name", point->name);
	write_text(json, "goal_path", point->goal_path);
	if (point->place.file != proc->file)
		write_text(json, "file", path_of(exporter, point->place.file));
	write_if_known(json, "line", point->place.line);
	if (point->exceptional)
		json_boolean(json, "exceptional", true);
	write_or_null(json, "count", point->count, point->unmeasured);
	json_end_object(json);
}

static void write_proc(const struct exporter *exporter, uint32_t index)
{
	struct json *json = exporter->json;
	const struct proc *proc = &exporter->profile->procs[index];
	AUTO(free) char *name = demangle(proc->name);
	json_new_line(json, 4);
	json_begin_object(json, NULL);
	json_unsigned(json, "id", index + 1);
	json_string(json, "name", name);
	write_text(json, "symbol", strcmp(name, proc->name) != 0 ? proc->name : NULL);
	write_text(json, "module", proc->mercury.module);
	if (proc->object != NO_INDEX) {
		write_text(json, "object", exporter->profile->objects[proc->object].path);
		json_unsigned(json, "address", proc->vaddr);
	}
	write_text(json, "file", path_of(exporter, proc->file));
	write_if_known(json, "line", proc->line);
	write_if_known(json, "frame_bytes", proc->frame_size);
	write_or_null(json, "calls", proc->calls, proc->unmeasured);
	json_begin_array(json, "points");
	FOR_EACH(point, proc->points)
		if (!point->is_outside)
			write_point(exporter, proc, point);
	json_end_array(json);
	json_end_object(json);
}

static void write_procs(const struct exporter *exporter)
{
	begin_list(exporter->json, "procs");
	for (size_t i = 0; i < arrlenu(exporter->profile->procs); i++)
		if (is_exported(exporter, i))
			write_proc(exporter, i);
	json_end_array(exporter->json);
}

static void write_counts(struct json *json, const struct proc *proc, const struct context *context)
{
	size_t next = 0;
	for (size_t i = 0; i < arrlenu(proc->points); i++) {
		bool has_run = next < arrlenu(context->counts) && context->counts[next].point == i;
		uint64_t count = has_run ? context->counts[next++].value : 0;
		if (!proc->points[i].is_outside)
			write_or_null(json, NULL, count, proc->points[i].unmeasured);
	}
}

static void write_recursion(const struct exporter *exporter, uint32_t index)
{
	struct json *json = exporter->json;
	const struct profile *profile = exporter->profile;
	const struct context *context = &profile->contexts[index];
	bool any = false;
	FOR_EACH(call, context->callees) {
		if (!call_is_recursive(profile, index, call) ||
		    !is_exported(exporter, profile->contexts[call->callee].proc))
			continue;
		if (!any)
			json_begin_array(json, "recursion");
		any = true;
		json_begin_object(json, NULL);
		json_unsigned(json, "context", call->callee + 1);
		write_if_known(json, "call_line",
			       profile->procs[context->proc].sites[call->site].place.line);
		json_unsigned(json, "calls", call->count);
		json_end_object(json);
	}
	if (any)
		json_end_array(json);
}

static void write_costs(const struct exporter *exporter, const struct context *context,
			const char *name, uint64_t (*cost_of)(const struct context *, uint32_t))
{
	const struct event *events = exporter->profile->events;
	json_begin_object(exporter->json, name);
	FOR_EACH(event, events)
		json_unsigned(exporter->json, event->name, cost_of(context, event - events));
	json_end_object(exporter->json);
}

static bool calls_untraced_code(const struct context *context)
{
	FOR_EACH(cost, context->costs)
		if (cost->is_untraced)
			return true;
	return false;
}

static void write_context(const struct exporter *exporter, uint32_t index, uint32_t shown_parent)
{
	struct json *json = exporter->json;
	const struct profile *profile = exporter->profile;
	const struct context *context = &profile->contexts[index];
	json_new_line(json, 4);
	json_begin_object(json, NULL);
	json_unsigned(json, "id", index + 1);
	write_or_null(json, "parent", shown_parent + 1, index == ROOT_CONTEXT);
	json_unsigned(json, "proc", context->proc + 1);
	if (index != ROOT_CONTEXT) {
		const struct proc *caller =
			&profile->procs[profile->contexts[context->parent].proc];
		write_if_known(json, "call_line", caller->sites[context->site].place.line);
	}
	if (context->label != NO_INDEX)
		json_string(json, "label", profile->labels[context->label]);
	json_unsigned(json, "calls", context->calls);
	write_recursion(exporter, index);
	json_begin_array(json, "counts");
	if (profile->coverage == COVERAGE_DYNAMIC)
		write_counts(json, &profile->procs[context->proc], context);
	json_end_array(json);
	write_if_known(json, "stack_bytes", context->stack_bytes);
	write_costs(exporter, context, "events", context_cost);
	if (calls_untraced_code(context))
		write_costs(exporter, context, "untraced", context_untraced_cost);
	json_end_object(json);
}

static void write_crashes(const struct exporter *exporter, const uint32_t *shown)
{
	struct json *json = exporter->json;
	begin_list(json, "crashes");
	FOR_EACH(crash, exporter->profile->crashes) {
		struct place place = crash_place(exporter->profile, crash);
		json_begin_object(json, NULL);
		json_signed(json, "signal", crash->signal);
		json_unsigned(json, "context", shown[crash->context] + 1);
		write_if_known(json, "address", crash->vaddr);
		write_text(json, "file", path_of(exporter, place.file));
		write_if_known(json, "line", place.line);
		json_end_object(json);
	}
	json_end_array(json);
}

/* The children of a context that is left out hang under its nearest exported caller. */
static void write_contexts(const struct exporter *exporter)
{
	const struct context *contexts = exporter->profile->contexts;
	AUTO(free) uint32_t *shown = xcalloc(arrlenu(contexts), sizeof(*shown));
	begin_list(exporter->json, "contexts");
	for (size_t i = 0; i < arrlenu(contexts); i++) {
		uint32_t parent = i == ROOT_CONTEXT ? ROOT_CONTEXT : shown[contexts[i].parent];
		shown[i] = is_exported(exporter, contexts[i].proc) ? i : parent;
		if (shown[i] == i)
			write_context(exporter, i, parent);
	}
	json_end_array(exporter->json);
	write_crashes(exporter, shown);
}

static void write_events(struct json *json, const struct event *events)
{
	begin_list(json, "events");
	FOR_EACH(event, events) {
		json_begin_object(json, NULL);
		json_string(json, "name", event->name);
		json_unsigned(json, "period", event->period);
		json_unsigned(json, "instrumentation", event->instrumentation);
		json_end_object(json);
	}
	json_end_array(json);
}

static void write_stack(struct json *json, const struct profile *profile)
{
	struct stack_totals stack = stack_totals_of(profile);
	json_new_line(json, 2);
	json_begin_object(json, "stack");
	json_unsigned(json, "frames", stack.frames);
	write_if_known(json, "bytes", stack.bytes);
	write_if_known(json, "max_bytes", profile->max_stack_bytes);
	json_end_object(json);
}

static void write_run(struct json *json, const struct profile *profile)
{
	json_unsigned(json, "schema", 1);
	json_new_line(json, 2);
	json_string(json, "coverage", coverage_name(profile->coverage));
	json_new_line(json, 2);
	json_string(json, "program", profile->program);
	write_texts(json, "backends", profile->backends);
	write_texts(json, "warnings", profile->warnings);
	write_texts(json, "labels", profile->labels);
	write_events(json, profile->events);
	if (profile->coverage != COVERAGE_ONCE)
		write_stack(json, profile);
}

struct error *json_write(const struct view *view, FILE *out)
{
	struct source_options options = *view->options;
	options.keep_system_headers = true;
	AUTO(source_paths_free)
	struct source_location *paths = source_paths_new(view->profile, &options);
	AUTO(json_free) struct json *json = json_new(out, JSON_SPACED);
	struct exporter exporter = { view->profile, &options, paths, json };
	json_begin_object(json, NULL);
	write_run(json, view->profile);
	write_procs(&exporter);
	write_contexts(&exporter);
	json_end_object(json);
	fputc('\n', out);
	return NULL;
}

/*
 * The export is streamed, one point or context to a line: with a count for every point of every
 * context, a tree of it in memory would be many times the size of the profile.
 */
#include "report/export/formats.h"

#include "base/demangle.h"
#include "base/text.h"
#include "report/text/stack.h"

#include <inttypes.h>
#include <string.h>

struct exporter {
	const struct profile *profile;
	const struct source_options *options;
	struct source_location *paths;
	FILE *out;
};

/* These write a field that is not the first of its object. */
static void write_text(const char *name, const char *text, FILE *out)
{
	if (!text)
		return;
	fprintf(out, ", \"%s\": ", name);
	text_write_json(text, out);
}

static void write_if_known(const char *name, uint64_t number, FILE *out)
{
	if (number)
		fprintf(out, ", \"%s\": %" PRIu64, name, number);
}

static void write_count(const char *name, uint64_t count, bool unmeasured, FILE *out)
{
	if (unmeasured)
		fprintf(out, ", \"%s\": null", name);
	else
		fprintf(out, ", \"%s\": %" PRIu64, name, count);
}

static void write_texts(const char *name, const char *const *texts, FILE *out)
{
	fprintf(out, ",\n  \"%s\": [", name);
	FOR_EACH(text, texts) {
		fputs(text == texts ? "" : ", ", out);
		text_write_json(*text, out);
	}
	fputc(']', out);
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
	FILE *out = exporter->out;
	fprintf(out, "{\"kind\": \"%s\"", point_kind_name(point->kind));
	if (proc->object != NO_INDEX)
		write_count("address", point->vaddr, false, out);
	write_if_known("target", point->target, out);
	write_text("name", point->name, out);
	write_text("goal_path", point->goal_path, out);
	if (point->place.file != proc->file)
		write_text("file", path_of(exporter, point->place.file), out);
	write_if_known("line", point->place.line, out);
	fputs(point->exceptional ? ", \"exceptional\": true" : "", out);
	write_count("count", point->count, point->unmeasured, out);
	fputc('}', out);
}

static void write_proc(const struct exporter *exporter, uint32_t index)
{
	FILE *out = exporter->out;
	const struct proc *proc = &exporter->profile->procs[index];
	AUTO(free) char *name = demangle(proc->name);
	fprintf(out, "{\"id\": %u", index + 1);
	write_text("name", name, out);
	write_text("symbol", strcmp(name, proc->name) != 0 ? proc->name : NULL, out);
	write_text("module", proc->mercury.module, out);
	if (proc->object != NO_INDEX) {
		write_text("object", exporter->profile->objects[proc->object].path, out);
		write_count("address", proc->vaddr, false, out);
	}
	write_text("file", path_of(exporter, proc->file), out);
	write_if_known("line", proc->line, out);
	write_if_known("frame_bytes", proc->frame_size, out);
	write_count("calls", proc->calls, proc->unmeasured, out);
	fputs(", \"points\": [", out);
	FOR_EACH(point, proc->points) {
		fputs(point == proc->points ? "\n      " : ",\n      ", out);
		write_point(exporter, proc, point);
	}
	fputs("]}", out);
}

static void write_procs(const struct exporter *exporter)
{
	fputs(",\n  \"procs\": [", exporter->out);
	for (size_t i = 0; i < arrlenu(exporter->profile->procs); i++) {
		if (!is_exported(exporter, i))
			continue;
		fputs(i ? ",\n    " : "\n    ", exporter->out);
		write_proc(exporter, i);
	}
	fputc(']', exporter->out);
}

static void write_counts(const struct proc *proc, const struct context *context, FILE *out)
{
	size_t next = 0;
	for (size_t i = 0; i < arrlenu(proc->points); i++) {
		if (i)
			fputc_unlocked(',', out);
		if (next < arrlenu(context->counts) && context->counts[next].point == i)
			fprintf(out, "%" PRIu64, context->counts[next++].value);
		else if (proc->points[i].unmeasured)
			fputs("null", out);
		else
			fputc_unlocked('0', out);
	}
}

static void write_recursion(const struct exporter *exporter, uint32_t index)
{
	const struct profile *profile = exporter->profile;
	const struct context *context = &profile->contexts[index];
	bool any = false;
	FOR_EACH(call, context->callees) {
		if (!call_is_recursive(profile, index, call) ||
		    !is_exported(exporter, profile->contexts[call->callee].proc))
			continue;
		fprintf(exporter->out, "%s{\"context\": %u", any ? ", " : ", \"recursion\": [",
			call->callee + 1);
		write_if_known("call_line",
			       profile->procs[context->proc].sites[call->site].place.line,
			       exporter->out);
		fprintf(exporter->out, ", \"calls\": %" PRIu64 "}", call->count);
		any = true;
	}
	fputs(any ? "]" : "", exporter->out);
}

static void write_costs(const struct profile *profile, const struct context *context,
			const char *name, uint64_t (*cost_of)(const struct context *, uint32_t),
			FILE *out)
{
	fprintf(out, ", \"%s\": {", name);
	for (size_t i = 0; i < arrlenu(profile->events); i++) {
		fputs(i ? ", " : "", out);
		text_write_json(profile->events[i].name, out);
		fprintf(out, ": %" PRIu64, cost_of(context, i));
	}
	fputc('}', out);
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
	FILE *out = exporter->out;
	const struct profile *profile = exporter->profile;
	const struct context *context = &profile->contexts[index];
	fprintf(out, "{\"id\": %u", index + 1);
	write_count("parent", shown_parent + 1, index == ROOT_CONTEXT, out);
	write_count("proc", context->proc + 1, false, out);
	if (index != ROOT_CONTEXT) {
		const struct proc *caller =
			&profile->procs[profile->contexts[context->parent].proc];
		write_if_known("call_line", caller->sites[context->site].place.line, out);
	}
	write_text("label", context->label == NO_INDEX ? NULL : profile->labels[context->label],
		   out);
	write_count("calls", context->calls, false, out);
	write_recursion(exporter, index);
	fputs(", \"counts\": [", out);
	if (profile->coverage == COVERAGE_DYNAMIC)
		write_counts(&profile->procs[context->proc], context, out);
	fputc(']', out);
	write_if_known("stack_bytes", context->stack_bytes, out);
	write_costs(profile, context, "events", context_cost, out);
	if (calls_untraced_code(context))
		write_costs(profile, context, "untraced", context_untraced_cost, out);
	fputc('}', out);
}

static void write_crashes(const struct exporter *exporter, const uint32_t *shown)
{
	const struct profile *profile = exporter->profile;
	fputs(",\n  \"crashes\": [", exporter->out);
	FOR_EACH(crash, profile->crashes) {
		struct place place = crash_place(profile, crash);
		fprintf(exporter->out, "%s{\"signal\": %d, \"context\": %u",
			crash == profile->crashes ? "" : ", ", crash->signal,
			shown[crash->context] + 1);
		write_if_known("address", crash->vaddr, exporter->out);
		write_text("file", path_of(exporter, place.file), exporter->out);
		write_if_known("line", place.line, exporter->out);
		fputc('}', exporter->out);
	}
	fputc(']', exporter->out);
}

/* The children of a context that is left out hang under its nearest exported caller. */
static void write_contexts(const struct exporter *exporter)
{
	const struct context *contexts = exporter->profile->contexts;
	AUTO(free) uint32_t *shown = xcalloc(arrlenu(contexts), sizeof(*shown));
	fputs(",\n  \"contexts\": [", exporter->out);
	for (size_t i = 0; i < arrlenu(contexts); i++) {
		uint32_t parent = i == ROOT_CONTEXT ? ROOT_CONTEXT : shown[contexts[i].parent];
		shown[i] = is_exported(exporter, contexts[i].proc) ? i : parent;
		if (shown[i] != i)
			continue;
		fputs(i ? ",\n    " : "\n    ", exporter->out);
		write_context(exporter, i, parent);
	}
	fputc(']', exporter->out);
	write_crashes(exporter, shown);
}

static void write_run(const struct profile *profile, FILE *out)
{
	fprintf(out, "{ \"schema\": 1,\n  \"coverage\": \"%s\",\n  \"program\": ",
		coverage_name(profile->coverage));
	text_write_json(profile->program, out);
	write_texts("warnings", profile->warnings, out);
	write_texts("labels", profile->labels, out);
	fputs(",\n  \"events\": [", out);
	FOR_EACH(event, profile->events) {
		fputs(event == profile->events ? "{\"name\": " : ", {\"name\": ", out);
		text_write_json(event->name, out);
		fprintf(out, ", \"period\": %" PRIu64 ", \"instrumentation\": %" PRIu64 "}",
			event->period, event->instrumentation);
	}
	fputc(']', out);
	if (profile->coverage == COVERAGE_ONCE)
		return;
	struct stack_totals stack = stack_totals_of(profile);
	fprintf(out, ",\n  \"stack\": {\"frames\": %" PRIu64, stack.frames);
	write_if_known("bytes", stack.bytes, out);
	write_if_known("max_bytes", profile->max_stack_bytes, out);
	fputc('}', out);
}

struct error *json_write(const struct view *view, FILE *out)
{
	struct source_options options = *view->options;
	options.keep_system_headers = true;
	AUTO(source_paths_free)
	struct source_location *paths = source_paths_new(view->profile, &options);
	struct exporter exporter = { view->profile, &options, paths, out };
	write_run(view->profile, out);
	write_procs(&exporter);
	write_contexts(&exporter);
	fputs(" }\n", out);
	return NULL;
}

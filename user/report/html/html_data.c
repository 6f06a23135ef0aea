#include "report/html/html_data.h"

#include "base/demangle.h"
#include "base/version.h"
#include "report/html/html_tests.h"
#include "report/html/html_tree.h"
#include "report/html/html_values.h"
#include "report/html/slots.h"
#include "report/model/names.h"
#include "source/text.h"

#include <string.h>

struct page_data {
	const struct view *view;
	struct slots *slots;
	struct names *names;
	struct json *json;
};

static bool is_library(const char *path)
{
	const char *suffix = strstr(basename(path), ".so");
	return suffix && (!suffix[3] || suffix[3] == '.');
}

/* A profile names one program, but after a merge, or under a test runner, it holds several. */
static void write_programs(struct json *json, const struct profile *profile)
{
	AUTO(free) bool *has_run = xcalloc(arrlenu(profile->objects), sizeof(bool));
	FOR_EACH(proc, profile->procs)
		if (proc->object != NO_INDEX && proc->calls)
			has_run[proc->object] = true;
	json_begin_array(json, "programs");
	FOR_EACH(object, profile->objects)
		if (has_run[object - profile->objects] && !is_library(object->path))
			write_text(json, NULL, object->path);
	json_end_array(json);
}

static void write_filters(struct json *json, const struct view *view)
{
	struct context_selection selection =
		view->selection ? *view->selection : (struct context_selection){ 0 };
	json_begin_object(json, "filter");
	write_texts(json, "tests", selection.tests);
	write_texts(json, "labels", selection.labels);
	write_texts(json, "functions", selection.functions);
	json_end_object(json);
	json_unsigned(json, "filesLeftOut", view->tally->files_left_out);
}

static bool has_blocks(const struct profile *profile)
{
	FOR_EACH(proc, profile->procs)
		FOR_EACH(point, proc->points)
			if (point->kind != POINT_MARKER)
				return true;
	return false;
}

static void write_warnings(struct json *json, const struct view *view)
{
	json_begin_array(json, "warnings");
	FOR_EACH(warning, view->profile->warnings)
		write_text(json, NULL, *warning);
	FOR_EACH(warning, view->tally->catalog->warnings)
		write_text(json, NULL, *warning);
	json_end_array(json);
}

static void write_run(struct json *json, const struct view *view)
{
	const struct profile *profile = view->profile;
	uint32_t by = BY_CALLS;
	error_free(costs_choose(profile, NULL, &by));
	json_string(json, "version", COVTRACE_VERSION);
	json_string(json, "coverage", coverage_name(profile->coverage));
	write_index(json, "mainEvent", by);
	write_text(json, "program", profile->program);
	write_programs(json, profile);
	write_filters(json, view);
	json_boolean(json, "hasBlocks", has_blocks(profile));
	write_warnings(json, view);
	write_texts(json, "labels", profile->labels);
	json_begin_array(json, "events");
	FOR_EACH(event, profile->events) {
		json_begin_object(json, NULL);
		write_text(json, "name", event->name);
		json_boolean(json, "isTime", costs_are_time(profile, event - profile->events));
		json_unsigned(json, "instrumentation", event->instrumentation);
		json_end_object(json);
	}
	json_end_array(json);
}

static void write_source(struct json *json, const struct tally_file *file)
{
	AUTO(source_close) struct source_text *source = NULL;
	if (file->built)
		error_free(source_open(file->source.path, &source));
	json_boolean(json, "hasChanged", source && source_has_changed(source, file->built));
	if (!source) {
		json_null(json, "text");
		return;
	}
	source_split(source);
	json_begin_array(json, "text");
	FOR_EACH(line, source->lines) {
		AUTO(free) char *printable = source_line_printable(*line);
		json_string(json, NULL, printable);
	}
	json_end_array(json);
}

static void write_arm(struct json *json, const struct tally_branch *branch)
{
	json_begin_object(json, NULL);
	json_unsigned(json, "group", branch->group);
	json_string(json, "name", tally_branch_name(branch).text);
	json_end_object(json);
}

static void write_lines(struct json *json, const struct tally_line *lines, const uint32_t *slots)
{
	json_begin_array(json, "lines");
	FOR_EACH(line, lines) {
		json_begin_object(json, NULL);
		json_unsigned(json, "line", line->number);
		json_unsigned(json, "slot", slots[line - lines]);
		json_boolean(json, "isHeading", line->is_heading);
		json_boolean(json, "isDeduced", line->is_deduced);
		json_begin_array(json, "arms");
		FOR_EACH(branch, line->branches)
			write_arm(json, branch);
		json_end_array(json);
		json_end_object(json);
	}
	json_end_array(json);
}

static void write_named(struct json *json, const char *name, uint32_t line, size_t slot)
{
	json_begin_object(json, NULL);
	write_text(json, "name", name);
	json_unsigned(json, "line", line);
	json_unsigned(json, "slot", slot);
	json_end_object(json);
}

static void write_file(struct json *json, const struct tally_file *file,
		       const struct file_slots *slots)
{
	json_begin_object(json, NULL);
	write_text(json, "name", file->source.name);
	write_source(json, file);
	write_lines(json, file->lines, slots->lines);
	json_begin_array(json, "functions");
	for (size_t i = 0; i < arrlenu(file->functions); i++) {
		AUTO(free) char *name = demangle_briefly(file->functions[i].name);
		write_named(json, name, file->functions[i].line, slots->first_function + i);
	}
	json_end_array(json);
	json_begin_array(json, "markers");
	for (size_t i = 0; i < arrlenu(file->markers); i++)
		write_named(json, file->markers[i].name, file->markers[i].line,
			    slots->first_marker + i);
	json_end_array(json);
	json_end_object(json);
}

static void write_files(const struct page_data *data)
{
	struct json *json = data->json;
	const struct tally_file *files = data->view->tally->files;
	json_begin_array(json, "files");
	FOR_EACH(file, files)
		write_file(json, file, &data->slots->routes.files[file - files]);
	json_end_array(json);
	json_begin_array(json, "paths");
	for (size_t i = 0; i < arrlenu(data->view->profile->files); i++) {
		json_begin_object(json, NULL);
		write_text(json, "name", names_file(data->names, i));
		write_index(json, "file", data->slots->routes.tally_files[i]);
		json_end_object(json);
	}
	json_end_array(json);
}

static void write_slots(struct json *json, const struct slot *slots)
{
	json_begin_array(json, "totals");
	FOR_EACH(slot, slots)
		json_unsigned(json, NULL, slot->total);
	json_end_array(json);
	json_begin_array(json, "doubts");
	FOR_EACH(slot, slots)
		json_unsigned(json, NULL, slot->doubt);
	json_end_array(json);
	json_begin_array(json, "isAlwaysDoubtful");
	FOR_EACH(slot, slots)
		json_unsigned(json, NULL, slot->is_always_doubtful);
	json_end_array(json);
	json_begin_array(json, "reasons");
	for (enum doubt doubt = DOUBT_NONE; doubt <= DOUBT_UNMEASURED; doubt++)
		json_string(json, NULL, doubt_reason(doubt));
	json_end_array(json);
}

void html_data_write(const struct view *view, FILE *out)
{
	AUTO(call_tree_free) struct call_tree *tree = call_tree_new(view->profile);
	AUTO(names_free) struct names *names = names_new(view->profile, view->options);
	AUTO(json_free) struct json *json = json_new(out, JSON_COMPACT);
	struct page_data data = { view, NULL, names, json };
	json_begin_object(json, NULL);
	write_run(json, view);
	html_crashes_write(json, tree);
	AUTO(slots_free) struct slots *slots = data.slots = slots_new(view, tree);
	write_files(&data);
	write_slots(json, slots->all);
	html_tests_write(json, view, &slots->lists);
	html_tree_write(json, tree, names, slots);
	json_end_object(json);
}

#include "report/html/html_data.h"

#include "base/demangle.h"
#include "base/json.h"
#include "base/version.h"
#include "report/html/slots.h"
#include "report/model/names.h"
#include "source/text.h"

#include <string.h>

struct page_data {
	const struct view *view;
	struct call_tree *tree;
	struct slots *slots;
	struct names *names;
	struct json *json;
};

/* The page takes -1 for no index. */
static void write_index(struct json *json, const char *name, uint32_t index)
{
	json_signed(json, name, index == NO_INDEX ? -1 : (int64_t)index);
}

static void write_text(struct json *json, const char *name, const char *text)
{
	AUTO(free) char *printable = text_printable(text ?: "");
	json_string(json, name, printable);
}

static void write_texts(struct json *json, const char *name, const char *const *texts)
{
	json_begin_array(json, name);
	FOR_EACH(text, texts)
		write_text(json, NULL, *text);
	json_end_array(json);
}

static void write_run(struct json *json, const struct profile *profile)
{
	uint32_t by = BY_CALLS;
	error_free(costs_choose(profile, NULL, &by));
	json_string(json, "version", COVTRACE_VERSION);
	json_string(json, "coverage", coverage_name(profile->coverage));
	write_index(json, "mainEvent", by);
	write_text(json, "program", profile->program);
	write_texts(json, "warnings", profile->warnings);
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

static void write_lines(struct json *json, const struct tally_line *lines, const uint32_t *slots)
{
	json_begin_array(json, "lines");
	FOR_EACH(line, lines) {
		json_begin_object(json, NULL);
		json_unsigned(json, "line", line->number);
		json_unsigned(json, "slot", slots[line - lines]);
		json_boolean(json, "isHeading", line->is_heading);
		json_begin_array(json, "arms");
		FOR_EACH(branch, line->branches)
			json_unsigned(json, NULL, branch->group);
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
		write_file(json, file, &data->slots->files[file - files]);
	json_end_array(json);
	json_begin_array(json, "paths");
	for (size_t i = 0; i < arrlenu(data->view->profile->files); i++) {
		json_begin_object(json, NULL);
		write_text(json, "name", names_file(data->names, i));
		write_index(json, "file", data->slots->tally_files[i]);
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
	json_begin_array(json, "doubtful");
	FOR_EACH(slot, slots)
		json_unsigned(json, NULL, slot->is_doubtful);
	json_end_array(json);
}

static void write_contests(struct json *json, const struct contest_slots *contests)
{
	json_begin_array(json, "contests");
	FOR_EACH(contest, contests) {
		json_begin_object(json, NULL);
		write_index(json, "line", contest->line);
		json_unsigned(json, "copy", contest->copy);
		json_unsigned(json, "rows", contest->row_count);
		json_end_object(json);
	}
	json_end_array(json);
}

static void write_costs(struct json *json, const struct node_cost *costs)
{
	json_begin_array(json, "costs");
	FOR_EACH(cost, costs) {
		json_begin_object(json, NULL);
		json_unsigned(json, "event", cost->event);
		write_index(json, "path", cost->file);
		json_unsigned(json, "line", cost->line);
		json_unsigned(json, "value", cost->value);
		json_end_object(json);
	}
	json_end_array(json);
}

static void write_node(const struct page_data *data, const struct call_node *node,
		       const struct node_shares *shares)
{
	struct json *json = data->json;
	const struct node_key *key = &node->key;
	json_begin_object(json, NULL);
	write_text(json, "name", names_function(data->names, key->symbol));
	write_index(json, "parent", key->parent);
	write_index(json, "label", key->label);
	write_index(json, "slot", shares->function);
	write_index(json, "path", key->file);
	json_unsigned(json, "line", key->line);
	write_index(json, "callPath", key->call_file);
	json_unsigned(json, "callLine", key->call_line);
	json_boolean(json, "isInlined", key->is_inlined);
	json_boolean(json, "isRecursive", node->is_recursive);
	json_unsigned(json, "calls", key->is_inlined ? shares->entries : node->calls);
	json_begin_array(json, "shares");
	FOR_EACH(share, shares->shares) {
		json_unsigned(json, NULL, share->slot);
		json_unsigned(json, NULL, share->count);
	}
	json_end_array(json);
	write_costs(json, node->costs);
	json_end_object(json);
}

static void write_nodes(const struct page_data *data)
{
	json_begin_array(data->json, "nodes");
	for (size_t i = 0; i < arrlenu(data->slots->nodes); i++)
		write_node(data, &data->tree->nodes[i], &data->slots->nodes[i]);
	json_end_array(data->json);
}

/* This may add inlined nodes to the call tree, so it goes before they are counted. */
static void write_crashes(const struct page_data *data)
{
	struct json *json = data->json;
	const struct profile *profile = data->view->profile;
	json_begin_array(json, "crashes");
	FOR_EACH(crash, profile->crashes) {
		struct place place = crash_place(profile, crash);
		json_begin_object(json, NULL);
		write_text(json, "signal", strsignal(crash->signal));
		json_unsigned(json, "node",
			      call_tree_node_at(data->tree, crash->context, place.scope));
		write_index(json, "path", place.file);
		json_unsigned(json, "line", place.line);
		json_end_object(json);
	}
	json_end_array(json);
}

void html_data_write(const struct view *view, FILE *out)
{
	AUTO(call_tree_free) struct call_tree *tree = call_tree_new(view->profile);
	AUTO(names_free) struct names *names = names_new(view->profile, view->options);
	AUTO(json_free) struct json *json = json_new(out, JSON_COMPACT);
	struct page_data data = { view, tree, NULL, names, json };
	json_begin_object(json, NULL);
	write_run(json, view->profile);
	write_crashes(&data);
	AUTO(slots_free) struct slots *slots = data.slots = slots_new(view, tree);
	write_files(&data);
	write_slots(json, slots->all);
	write_contests(json, slots->contests);
	write_nodes(&data);
	json_end_object(json);
}

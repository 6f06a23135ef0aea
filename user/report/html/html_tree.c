/*
 * Calls and lists of shares are written once each, and the nodes are columns of numbers that refer
 * to them, which compress well and take little room in a browser.
 */
#include "report/html/html_tree.h"

#include "report/html/html_values.h"

#include <string.h>

void html_crashes_write(struct json *json, struct call_tree *tree)
{
	json_begin_array(json, "crashes");
	FOR_EACH(crash, tree->profile->crashes) {
		struct place place = crash_place(tree->profile, crash);
		json_begin_object(json, NULL);
		write_text(json, "signal", strsignal(crash->signal));
		json_unsigned(json, "node", call_tree_node_at(tree, crash->context, place.scope));
		write_index(json, "path", place.file);
		json_unsigned(json, "line", place.line);
		json_end_object(json);
	}
	json_end_array(json);
}

static void write_calls(struct json *json, const struct call_tree *tree, struct names *names,
			const struct slots *slots)
{
	size_t count = hmlenu(tree->calls);
	AUTO(free) uint32_t *functions = xmalloc(count * sizeof(*functions));
	memset(functions, 0xff, count * sizeof(*functions));
	for (size_t i = 0; i < arrlenu(slots->nodes); i++)
		if (slots->nodes[i].function != NO_INDEX)
			functions[tree->nodes[i].key.call] = slots->nodes[i].function;
	json_begin_array(json, "calls");
	for (size_t i = 0; i < count; i++) {
		const struct source_call *call = &tree->calls[i].key;
		json_begin_object(json, NULL);
		json_string(json, "name", names_function(names, call->symbol));
		write_index(json, "slot", functions[i]);
		write_index(json, "path", call->file);
		json_unsigned(json, "line", call->line);
		write_index(json, "callPath", call->call_file);
		json_unsigned(json, "callLine", call->call_line);
		json_boolean(json, "isInlined", call->is_inlined);
		json_end_object(json);
	}
	json_end_array(json);
}

static void write_share_lists(struct json *json, const struct share_lists *lists)
{
	json_begin_array(json, "shareLists");
	for (size_t i = 0; i < hmlenu(lists->all); i++) {
		json_begin_array(json, NULL);
		FOR_EACH(share, lists->all[i].shares) {
			json_unsigned(json, NULL, share->slot);
			json_unsigned(json, NULL, share->count);
		}
		json_end_array(json);
	}
	json_end_array(json);
}

enum column {
	BACK_TO_PARENT,
	CALL,
	LABEL,
	IS_RECURSIVE,
	ENTRIES,
	SHARE_LIST,
};

static const char *const column_names[] = { "backToParent", "call",    "label",
					    "isRecursive",  "entries", "shareList" };

struct table_of_nodes {
	const struct call_tree *tree;
	const struct slots *slots;
};

static int64_t cell(const struct table_of_nodes *table, uint32_t index, enum column column)
{
	const struct call_node *node = &table->tree->nodes[index];
	switch (column) {
	case BACK_TO_PARENT:
		return index - node->key.parent; /* The root's is 1, as NO_INDEX is -1. */
	case CALL:
		return node->key.call;
	case LABEL:
		return (int32_t)node->label;
	case IS_RECURSIVE:
		return node->is_recursive;
	case ENTRIES:
		return (int64_t)(call_tree_call(table->tree, index)->is_inlined
					 ? table->slots->nodes[index].entries
					 : node->calls);
	default:
		return table->slots->nodes[index].list;
	}
}

static void write_nodes(struct json *json, const struct table_of_nodes *table)
{
	json_begin_object(json, "nodes");
	for (size_t column = 0; column < COUNT_OF(column_names); column++) {
		json_begin_array(json, column_names[column]);
		for (size_t i = 0; i < hmlenu(table->tree->nodes); i++)
			json_signed(json, NULL, cell(table, i, column));
		json_end_array(json);
	}
	json_end_object(json);
}

static void write_charges(struct json *json, const struct call_tree *tree)
{
	AUTO(arrfree) struct place *lines = NULL;
	json_begin_array(json, "charges");
	FOR_EACH(charge, tree->charges) {
		json_begin_object(json, NULL);
		json_unsigned(json, "node", tree->of_charges[charge - tree->charges]);
		json_unsigned(json, "event", charge->cost.event);
		json_unsigned(json, "value", charge->cost.value);
		json_boolean(json, "isUntraced", charge->cost.is_untraced);
		json_begin_array(json, "lines");
		charge_lines(tree->profile, charge, &lines);
		FOR_EACH(line, lines) {
			json_unsigned(json, NULL, line->file);
			json_unsigned(json, NULL, line->line);
		}
		json_end_array(json);
		json_end_object(json);
	}
	json_end_array(json);
}

void html_tree_write(struct json *json, const struct call_tree *tree, struct names *names,
		     const struct slots *slots)
{
	write_calls(json, tree, names, slots);
	write_share_lists(json, &slots->lists);
	write_nodes(json, &(struct table_of_nodes){ tree, slots });
	write_charges(json, tree);
}

/* Folded stacks, for flame graph tools: a line for each chain, root first, with its own cost. */
#include "report/export/formats.h"
#include "report/model/call_tree.h"
#include "report/model/names.h"

#include <inttypes.h>
#include <string.h>

struct stack {
	char *text;
	uint64_t cost;
};

/* A semicolon would start another frame. */
static void write_frame(const char *name, FILE *out)
{
	AUTO(free) char *printable = text_printable(name);
	for (char *at = printable; (at = strchr(at, ';'));)
		*at = ':';
	fprintf(out, "%s%s", ftell(out) ? ";" : "", printable);
}

static char *stack_text(const struct call_tree *tree, struct names *names, uint32_t node,
			bool is_untraced)
{
	char *text = NULL;
	size_t size = 0;
	FILE *out = xopen_memstream(&text, &size);
	if (tree->nodes[node].label != NO_INDEX) {
		AUTO(free)
		char *label = xasprintf("[%s]", tree->profile->labels[tree->nodes[node].label]);
		write_frame(label, out);
	}
	AUTO(arrfree) const char **symbols = NULL;
	for (; node; node = tree->nodes[node].key.parent)
		arrput(symbols, call_tree_call(tree, node)->symbol);
	if (!symbols && !is_untraced)
		arrput(symbols, call_tree_call(tree, node)->symbol);
	while (arrlenu(symbols))
		write_frame(names_function(names, arrpop(symbols)), out);
	if (is_untraced)
		write_frame(UNTRACED_NAME, out);
	fclose(out);
	return text;
}

/* Sorts the stacks by their text, joins equal ones, and frees their texts. */
static void write_stacks(struct stack *stacks, FILE *out)
{
	ARRAY_SORT(stacks, text_compare_at);
	FOR_EACH(stack, stacks) {
		if (stack + 1 < stacks + arrlenu(stacks) && strcmp(stack->text, stack[1].text) == 0)
			stack[1].cost = count_add(stack[1].cost, stack->cost);
		else
			fprintf(out, "%s %" PRIu64 "\n", stack->text, stack->cost);
		free(stack->text);
	}
}

struct error *folded_write(const struct view *view, FILE *out)
{
	uint32_t by;
	TRY(costs_choose(view->profile, view->by, &by));
	AUTO(call_tree_free) struct call_tree *tree = call_tree_new(view->profile);
	AUTO(names_free) struct names *names = names_new(view->profile, view->options);
	AUTO(arrfree) struct stack *stacks = NULL;
	AUTO(free) struct cost_sum *costs = call_tree_costs(tree, by);
	for (size_t i = 0; i < hmlenu(tree->nodes); i++) {
		if (costs[i].own)
			arrput(stacks,
			       ((struct stack){ stack_text(tree, names, i, false), costs[i].own }));
		if (costs[i].untraced)
			arrput(stacks, ((struct stack){ stack_text(tree, names, i, true),
							costs[i].untraced }));
	}
	write_stacks(stacks, out);
	return NULL;
}

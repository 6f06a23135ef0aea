/*
 * A run is a switch, or some tests that compare one value with constants and have nothing between
 * them. A compiler may make the comparisons of a run in any order, and join or replace them. So it
 * is even where the reader does not know the constants.
 */
#include "source/syntax/builder.h"

/* In place of a run: no way to the node has been seen yet. */
#define NO_WAY_YET NO_INDEX

/* The code compares the very value with the very constant. */
static bool is_plain(const struct node *node)
{
	struct question question = node->question;
	return question.kind >= ASKS_EQUAL_TO_CONSTANT && !question.is_computed &&
	       !question.is_unsure && (!question.mask || node->kind == NODE_SWITCH);
}

static bool may_be_in_run(const struct node *node)
{
	return node_decides(node) && !node->is_opaque && !node->is_constant &&
	       (is_plain(node) || (node->kind == NODE_TEST && node->question.subject));
}

/* `before` is the run that all ways to the node come from, or 0. */
static uint32_t run_of(const struct node *nodes, uint32_t index, uint32_t before)
{
	const struct node *node = &nodes[index];
	if (node->kind == NODE_ARM)
		return before;
	uint32_t tests = nodes[before].kind == NODE_TEST ? before : 0;
	if (node->kind == NODE_WAYPOINT)
		return tests;
	if (!may_be_in_run(node))
		return 0;
	bool goes_on = tests && node->kind == NODE_TEST && node->question.subject &&
		       node->question.subject == nodes[tests].question.subject &&
		       node->question.mask == nodes[tests].question.mask;
	return goes_on ? tests : index;
}

/* A test that is not plain makes a run only together with another. */
static void drop_lone_tests(struct node *nodes)
{
	AUTO(free) bool *is_kept = xcalloc(arrlenu(nodes), sizeof(*is_kept));
	FOR_EACH(node, nodes)
		is_kept[node->run] |=
			node_decides(node) && (node != &nodes[node->run] || is_plain(node));
	FOR_EACH(node, nodes)
		node->run = is_kept[node->run] ? node->run : 0;
}

static void lead_on(struct source_function *function, uint32_t from, bool only_back)
{
	for (uint32_t i = 0; i < function->nodes[from].edge_count; i++) {
		uint32_t to = node_successor(function, from, i), *run = &function->nodes[to].run;
		if ((to <= from) != only_back)
			continue;
		bool agrees = *run == NO_WAY_YET || *run == function->nodes[from].run;
		*run = agrees && !only_back ? function->nodes[from].run : 0;
	}
}

void function_find_runs(struct source_function *function)
{
	struct node *nodes = function->nodes;
	FOR_EACH(node, nodes)
		node->run = NO_WAY_YET;
	for (uint32_t i = 0; i < arrlenu(nodes); i++)
		lead_on(function, i, true);
	for (uint32_t i = 0; i < arrlenu(nodes); i++) {
		nodes[i].run = run_of(nodes, i, nodes[i].run == NO_WAY_YET ? 0 : nodes[i].run);
		lead_on(function, i, false);
	}
	drop_lone_tests(nodes);
}

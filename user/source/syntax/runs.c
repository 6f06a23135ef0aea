/*
 * A run is a switch, or some tests that compare one value with constants and have nothing between
 * them. A compiler may make the comparisons of a run in any order, and join or replace them.
 */
#include "source/syntax/builder.h"

/* In place of a run: no way to the node has been seen yet. */
#define NO_WAY_YET NO_INDEX

static bool asks_of_plain_value(const struct node *node)
{
	return node_decides(node) && node->question.kind >= ASKS_EQUAL_TO_CONSTANT &&
	       (!node->question.mask || node->kind == NODE_SWITCH) && !node->question.is_computed &&
	       !node->question.is_unsure && !node->is_opaque && !node->is_constant;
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
	if (!asks_of_plain_value(node))
		return 0;
	bool goes_on = tests && node->kind == NODE_TEST && node->question.subject &&
		       node->question.subject == nodes[tests].question.subject;
	return goes_on ? tests : index;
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
}

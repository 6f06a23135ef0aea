/*
 * Dominators and post-dominators, by the iteration of Cooper, Harvey and Kennedy. Nodes are
 * numbered in the order in which they run, so one round settles most. A way that never comes to the
 * exit, as after abort(), does not count for a post-dominator.
 */
#include "source/syntax/builder.h"

#include <sys/param.h>

enum {
	MOST_ROUNDS = 16,
	STEPS_PER_NODE = 256,
};

static void mark_reachable(struct source_function *function)
{
	AUTO(arrfree) uint32_t *waiting = NULL;
	arrput(waiting, START_NODE);
	arrput(waiting, UNWINDING_NODE);
	while (arrlenu(waiting)) {
		uint32_t index = arrpop(waiting);
		struct node *node = &function->nodes[index];
		for (uint32_t i = 0; !node->is_reachable && i < node->edge_count; i++)
			arrput(waiting, node_successor(function, index, i));
		node->is_reachable = true;
	}
}

/* `ranks` has the order in which nodes were first given a post-dominator, the exit being 1. */
static uint32_t common_post_dominator(const struct node *nodes, const uint32_t *ranks, uint32_t a,
				      uint32_t b)
{
	while (a != b) {
		if (ranks[a] > ranks[b])
			a = nodes[a].post_dominator;
		else
			b = nodes[b].post_dominator;
	}
	return a;
}

static bool improve(struct source_function *function, uint32_t index, uint32_t *ranks,
		    uint32_t *last_rank)
{
	struct node *node = &function->nodes[index];
	uint32_t common = NO_INDEX;
	for (uint32_t i = 0; i < node->edge_count; i++) {
		uint32_t next = node_successor(function, index, i);
		if (ranks[next])
			common = common == NO_INDEX ? next
						    : common_post_dominator(function->nodes, ranks,
									    common, next);
	}
	if (common == node->post_dominator)
		return false;
	node->post_dominator = common;
	ranks[index] = ranks[index] ?: ++*last_rank;
	return true;
}

/* Back edges that overlap make one stretch of nodes, which nothing beyond it leads into. */
static void find_last_sources(struct source_function *function)
{
	struct node *nodes = function->nodes;
	uint32_t count = arrlenu(nodes);
	for (uint32_t from = 0; from < count; from++) {
		nodes[from].last_source = from;
		for (uint32_t i = 0; i < nodes[from].edge_count; i++)
			if (edge_goes_back(from, node_successor(function, from, i)))
				nodes[node_successor(function, from, i)].last_source = from;
	}
	for (uint32_t first = 0, end = 0; first < count; first = end) {
		uint32_t last = first;
		for (; end <= last; end++)
			last = MAX(last, nodes[end].last_source);
		for (uint32_t i = first; i < end; i++)
			nodes[i].last_source = last;
	}
	nodes[EXIT_NODE].last_source = count - 1;
}

/* The start is the answer once the steps are used up. */
static uint32_t common_dominator(const struct node *nodes, uint32_t a, uint32_t b, size_t *steps)
{
	for (; a != b && *steps; --*steps) {
		if (a > b)
			a = nodes[a].dominator;
		else
			b = nodes[b].dominator;
	}
	return a == b ? a : START_NODE;
}

/* Returns whether an edge that goes back has changed one, as that of a `goto` may. */
static bool pass_dominators(struct source_function *function, size_t *steps)
{
	struct node *nodes = function->nodes;
	bool has_changed = false;
	for (uint32_t from = 0; from < arrlenu(nodes); from++) {
		if (nodes[from].dominator == NO_INDEX)
			nodes[from].dominator = START_NODE;
		for (uint32_t i = 0; nodes[from].is_reachable && i < nodes[from].edge_count; i++) {
			uint32_t to = node_successor(function, from, i),
				 known = nodes[to].dominator;
			if (known == START_NODE)
				continue;
			nodes[to].dominator = known == NO_INDEX
						      ? from
						      : common_dominator(nodes, known, from, steps);
			has_changed |= to <= from && nodes[to].dominator != known;
		}
	}
	return has_changed;
}

static void find_dominators(struct source_function *function)
{
	size_t steps = STEPS_PER_NODE * arrlenu(function->nodes);
	FOR_EACH(node, function->nodes)
		node->dominator = node > &function->nodes[HEADING_NODE] ? NO_INDEX : START_NODE;
	for (int round = 1; pass_dominators(function, &steps); round++)
		steps = round < MOST_ROUNDS ? steps : 0;
}

void function_find_dominators(struct source_function *function)
{
	mark_reachable(function);
	find_last_sources(function);
	find_dominators(function);
	AUTO(free) uint32_t *ranks = xcalloc(arrlenu(function->nodes), sizeof(*ranks));
	uint32_t last_rank = ranks[EXIT_NODE] = 1;
	FOR_EACH(node, function->nodes)
		node->post_dominator = NO_INDEX;
	bool has_changed = true;
	for (int round = 0; has_changed && round < MOST_ROUNDS; round++) {
		has_changed = false;
		for (uint32_t i = arrlenu(function->nodes); i-- > 0;)
			has_changed |= improve(function, i, ranks, &last_rank);
	}
}

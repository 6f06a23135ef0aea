/*
 * The contexts as a reader of the source sees them: each inlined call is a node of its own, and
 * nodes that read the same, such as two calls of one function on one line, are joined.
 */
#pragma once

#include "report/model/costs.h"

/* What tells nodes apart. It has no padding, since it is hashed. */
struct node_key {
	const char *symbol;
	uint32_t parent; /* An earlier node; NO_INDEX for the root, which is node 0. */
	uint32_t label;
	uint32_t file; /* Where the function is declared. */
	uint32_t line;
	uint32_t call_file;
	uint32_t call_line;
	uint32_t is_inlined;
	uint32_t variant; /* Mercury's procedures may agree in all of the above. */
};

/* What an event cost on one line of the node's own function. */
struct node_cost {
	uint32_t event;
	uint32_t file;
	uint32_t line;
	uint64_t value;
};

struct call_node {
	struct node_key key;
	uint64_t calls; /* 0 if it is inlined. */
	bool is_recursive;
	struct node_cost *costs;
};

struct call_tree {
	const struct profile *profile;
	struct call_node *nodes; /* Also a hash map. */
	uint32_t *of_contexts;	 /* The node of each context's own body. */
};

/* The caller owns the result. It has the inlined nodes that lead to a call or to a cost. */
struct call_tree *call_tree_new(const struct profile *profile);
void call_tree_free(struct call_tree *tree); /* NULL is fine. */
DEFINE_AUTO(call_tree_free, struct call_tree *)

/* Finds or adds the node of a scope in a context. */
uint32_t call_tree_node_at(struct call_tree *tree, uint32_t context, uint32_t scope);
/* `by` is an event or BY_CALLS. Callees are not included. */
uint64_t node_cost(const struct call_node *node, uint32_t by);

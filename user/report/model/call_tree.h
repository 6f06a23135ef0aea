/*
 * The contexts as a reader of the source sees them: each inlined call is a node of its own, and
 * nodes that read the same, such as two calls of one function on one line, are joined.
 */
#pragma once

#include "report/model/costs.h"

/* A call of one function from one line. Many nodes share one. It is hashed, so has no padding. */
struct source_call {
	const char *symbol;
	uint32_t file; /* Where the function is declared. */
	uint32_t line;
	uint32_t call_file;
	uint32_t call_line;
	uint32_t is_inlined;
	uint32_t variant;   /* Mercury's procedures may agree in all of the above. */
	uint64_t new_label; /* The label, if it is not the caller's; otherwise NO_INDEX. */
};

struct call_node {
	struct node_key {
		uint32_t parent; /* An earlier node; NO_INDEX for the root, which is node 0. */
		uint32_t call;
	} key;
	uint64_t calls; /* 0 if it is inlined. */
	uint32_t label;
	bool is_recursive;
};

struct call_tree {
	const struct profile *profile;
	struct source_call_entry {
		struct source_call key;
	} * calls; /* This and the next are hash maps too. */
	struct call_node *nodes;
	uint32_t *of_contexts; /* The node of each context's own body. */
	struct charge *charges;
	uint32_t *of_charges;
};

/* The caller owns the result. It has the inlined nodes that lead to a call or to a cost. */
struct call_tree *call_tree_new(const struct profile *profile);
void call_tree_free(struct call_tree *tree); /* NULL is fine. */
DEFINE_AUTO(call_tree_free, struct call_tree *)

/* Finds or adds the node of a scope in a context. */
uint32_t call_tree_node_at(struct call_tree *tree, uint32_t context, uint32_t scope);
/* The caller frees the result, which has a sum for each node. */
struct cost_sum *call_tree_costs(const struct call_tree *tree, uint32_t by);

static inline const struct source_call *call_tree_call(const struct call_tree *tree, uint32_t node)
{
	return &tree->calls[tree->nodes[node].key.call].key;
}

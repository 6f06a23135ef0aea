/*
 * Ways through a function's graph between two landmarks. A statement that has code elsewhere, or
 * that must have some, cannot have run in between without leaving a landmark; so passing it costs
 * much, and passing one without code costs nothing. What is on every cheapest way ran, what is on
 * some of them may have, and the rest did not.
 */
#pragma once

#include "source/syntax/syntax.h"

enum {
	BACK_EDGE_COST = 1,
	LOST_COST = 100, /* Of going on where no way leads. */
};

/* `cost` is for passing a node without a landmark. */
struct pathfinder {
	const struct source_function *function;
	unsigned (*cost)(const void *state, uint32_t node);
	const void *state;
	uint32_t *resumable; /* Where unwinding may go on, besides the handlers. */
	uint32_t *recursive; /* Nodes whose call of the function itself may have become a jump. */
	struct label *labels;
	struct queued *queue;
	uint32_t *settled;
	uint32_t search;
	struct way *ways_in; /* By node, once a search has needed them. */
	uint32_t *first_way_in;
};

/* The caller then adds the resumable and the recursive nodes, before any search. */
void pathfinder_begin(struct pathfinder *finder, const struct source_function *function);

/* The least cost, or `limit` if that is no more. */
unsigned paths_cost(struct pathfinder *finder, uint32_t from, uint32_t to, unsigned limit);

struct passage {
	uint32_t node;
	bool is_certain;
};

/*
 * Appends the nodes after `from` on the cheapest ways, up to `to` itself. False if there is none.
 */
bool paths_between(struct pathfinder *finder, uint32_t from, uint32_t to, struct passage **passed);
/* Appends the nodes that can be reached from one at no cost, without going beyond `last`. */
void paths_flood(struct pathfinder *finder, uint32_t from, uint32_t last, struct passage **passed);
void pathfinder_release(struct pathfinder *finder);

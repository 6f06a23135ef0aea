/*
 * Numbers everything that a tally counts, and says what each node of the call tree adds to each
 * number. The coverage of any set of contexts is then a sum, which a web page can do.
 */
#pragma once

#include "report/html/share_lists.h"
#include "report/model/call_tree.h"
#include "report/model/routes.h"

struct slot {
	uint64_t total;
	uint8_t doubt;		 /* enum doubt: why the total may be too low. */
	bool is_always_doubtful; /* Otherwise the doubt comes with some nodes' shares. */
};

struct node_shares {
	uint32_t function; /* Its slot, or NO_INDEX. */
	uint32_t list;	   /* Of its shares. A slot may be there several times. */
	uint64_t entries;  /* Of an inlined function. */
};

struct slots {
	struct slot *all;
	struct routes routes;
	struct node_shares *nodes;
	struct share_lists lists;
};

/* The caller owns the result. It adds every inlined function that ran to the call tree. */
struct slots *slots_new(const struct view *view, struct call_tree *tree);
void slots_free(struct slots *slots); /* NULL is fine. */
DEFINE_AUTO(slots_free, struct slots *)

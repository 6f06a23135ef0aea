/*
 * A tree may have millions of nodes, and most repeat others: the same call, which went the same way
 * through its function. So each distinct list of shares is kept once.
 */
#pragma once

#include "base/array.h"

/* What a node adds to a slot. A count of 0 means that it leaves the slot in doubt. */
struct share {
	uint32_t slot;
	uint64_t count;
};

enum {
	NO_SHARES /* The first list, which is empty. */
};

struct share_lists {
	struct share_list {
		size_t key; /* Its hash, or the next that was free. */
		struct share *shares;
	} * all;
};

struct share_lists share_lists_new(void);
void share_lists_release(struct share_lists *lists);
/* Returns the list that has the shares of `list` and those of `more`, which it empties. */
uint32_t share_lists_add(struct share_lists *lists, uint32_t list, struct share **more);

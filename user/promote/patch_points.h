/* What needs room in the original bodies: the ways into the copies, and the calls out of them. */
#pragma once

#include "promote/promotion.h"

/* A landing, or a call, by its return address. */
struct patch_point {
	uint64_t vaddr;
	uint32_t landing;	 /* Or NO_INDEX. */
	uint32_t function_index; /* Of the call that ends here. */
	uint32_t site;		 /* Or NO_INDEX. */
	uint8_t call_size;
	uint8_t size_in_place;
	bool may_use_register;
};

/* Lists the promotion's landings anew, with no places yet. The caller frees the result, which is by
 * address. */
struct patch_point *patch_points_find(struct promotion *promotion);

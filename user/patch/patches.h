/* The jumps and calls that are written over the original code, and lead into the copies. */
#pragma once

#include "patch/relays.h"
#include "promote/promotion.h"

/* It follows the code and the marks, and is the last thing that must be mapped. */
struct range promotion_relay_room(const struct promotion *promotion, uint64_t code_vaddr);
/* Refuses a place for the code at which some patch would hold a breakpoint; see relays.h. */
struct error *promotion_check_patches(const struct promotion *promotion, uint64_t code_vaddr);
/* Patches `text`, which holds the addresses of `range`. The caller frees the relays. */
struct relays promotion_patch(const struct promotion *promotion, uint64_t code_vaddr,
			      struct range range, uint8_t *text);

/* A jump or call of five bytes. */
struct way_in {
	uint64_t vaddr;
	uint32_t target; /* In the code. */
};

/* Appends those that the function's original body has. */
void promotion_list_ways_in(const struct promotion *promotion, uint32_t function_index,
			    struct way_in **ways);

/*
 * When any tracer takes a uprobe out of a file, the kernel puts the file's byte back in every
 * process that has 0xcc at that place, whatever that means there. So no patch may hold this byte.
 * A jump or call whose distance would goes by way of a relay: another jump, just beyond the copy.
 */
#pragma once

#include "binary/image.h"

/* Two lanes far apart, so that one is at a good distance from any place. */
#define RELAY_LANES 2

struct relays {
	struct range room;	     /* Counted as the object is linked. */
	uint32_t taken[RELAY_LANES]; /* By earlier relays, which these follow. */
	uint8_t *lanes[RELAY_LANES]; /* The code of each. */
	bool has_failed; /* Some jump needed a relay and got none, so the patches must not be used.
			  */
};

/* In whole pages. */
uint64_t relays_room_for(uint64_t code_size);
uint64_t relays_lane_start(const struct relays *relays, int lane);
/* Where a jump or call of five bytes at `from` should lead, to get to `to`. */
uint64_t relays_route(struct relays *relays, uint64_t from, uint64_t to);
void relays_free(struct relays *relays);

/* False if the distances between the two have that byte on top, which no relay can mend. */
bool relays_can_serve(struct range original, struct range copy);

/* How far below the canonical frame address sp and fp are, going by the instructions. */
#pragma once

#include "cfg/listing.h"

#define HEIGHT_UNKNOWN INT32_MIN
/* At a function's entry, the stack holds its return address alone. */
#define HEIGHT_EMPTY 8

struct heights {
	int32_t sp;
	int32_t fp;
	uint32_t round; /* Which walk came here first, counted from 1. */
	bool is_live;	/* That walk began at a known way in, so this is no dead code. */
};

/*
 * Those just before each instruction. The graph's frames must be the declared ones: they fill in
 * what the instructions leave open. The caller frees the result.
 */
struct heights *listing_find_heights(struct listing *listing);
struct heights heights_after(struct heights before, const struct insn *insn);

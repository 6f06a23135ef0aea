/* How large the index into a table can be, going by the instructions that lead up to its use. */
#pragma once

#include "cfg/listing.h"

struct bound {
	uint64_t count;	 /* The index is below this; UINT64_MAX if nothing is known. */
	bool is_checked; /* By a comparison. A mask or a width may allow more than the table has. */
};

/* For what the register holds just before the instruction runs. */
struct bound listing_find_bound(const struct listing *listing, uint8_t reg, uint32_t insn);

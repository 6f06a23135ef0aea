/* From addresses to functions and lines. */
#pragma once

#include "profile/profile.h"

struct code_address {
	uint32_t object;
	uint32_t proc;
	uint64_t vaddr;
	struct place place;
	uint32_t order; /* Of several at one address, the last owns the instruction. */
};

/* The caller frees the array, which is sorted. */
struct code_address *addresses_new(const struct profile *profile);
/* The last known address at or below `vaddr` in the object, or NULL. */
const struct code_address *addresses_find(const struct code_address *addresses, uint32_t object,
					  uint64_t vaddr);
/* The place of an address that was sampled in a context. Its scope is one of that context's. */
struct place sampled_place(const struct profile *profile, const struct code_address *addresses,
			   const struct context *context, uint64_t vaddr);

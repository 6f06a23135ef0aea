/* What contexts cost, by their calls or by an event. */
#pragma once

#include "base/text.h"
#include "profile/profile.h"

/* In place of an event's index. */
#define BY_CALLS NO_INDEX

/* `name` is "calls" or an event. NULL chooses the clock or any event with samples, else calls. */
struct error *costs_choose(const struct profile *profile, const char *name, uint32_t *by);
const char *costs_name(const struct profile *profile, uint32_t by);
/* A value in the event's unit; a time gets its own unit. */
struct brief costs_text(const struct profile *profile, uint32_t by, uint64_t value);

/* The caller frees these, which have one value for each context. */
uint64_t *costs_own(const struct profile *profile, uint32_t by);
uint64_t *costs_with_callees(const struct profile *profile, const uint64_t *own);
/* For each context, the outermost context of its recursive cycle, or NO_INDEX. */
uint32_t *cycles_find(const struct profile *profile);

/* From addresses to functions and lines. */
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

/* The maps as draining needs them: by context, with each context's counters as one array. */
#pragma once

#include "trace/tracer.h"

/* Chains the items that belong to one owner. */
struct chains {
	uint32_t *first; /* For each owner: 1 + its first item, or 0. */
	uint32_t *next;
};

#define FOR_EACH_CHAINED(item, chains, owner)                                                      \
	for (uint32_t item = (chains).first[owner] - 1; item != NO_INDEX;                          \
	     item = (chains).next[item] - 1)

/* An owner is a context's number or, with --once, a procedure's. */
struct readings {
	const struct tracer *tracer;
	struct kernel_maps maps;
	uint32_t owner_count;
	const struct context_record **contexts; /* By number; NULL where there is none. */
	uint64_t *calls;			/* Counted by links, for each context. */
	struct chains links;			/* By caller. */
	struct chains counters;
	struct chains breaks;
};

struct error *readings_load(struct readings *readings, const struct tracer *tracer);
void readings_free(struct readings *readings);

uint64_t readings_of_link(const struct readings *readings, const struct link_record *link);
/* Fills in a value for each meter of the function. False if the counters contradict the plan. */
bool readings_of_owner(const struct readings *readings, uint32_t owner, const struct plan *plan,
		       uint32_t graph, uint64_t *values);
/* The caller frees the array. */
struct flow_break *readings_breaks(const struct readings *readings, uint32_t owner, uint32_t proc);

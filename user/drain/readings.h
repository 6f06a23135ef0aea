/* The maps as draining needs them: by context, with each context's counters as one array. */
#pragma once

#include "tracee/tracer.h"

struct counted_link {
	uint32_t site;
	uint32_t callee;
	uint64_t count; /* 0 for a promoted function's direct call, which its counters hold. */
};

/* The items of owner n are those from starts[n] up to starts[n + 1]. */
#define FOR_EACH_OWNED(item, starts, owner)                                                        \
	for (uint32_t item = (starts)[owner]; item < (starts)[(owner) + 1]; item++)

/* An owner is a context's number or, with --once, a procedure's. */
struct readings {
	const struct tracer *tracer;
	uint32_t owner_count;
	const struct context_record *contexts; /* By number. */
	uint64_t *calls;		       /* Counted by links, for each context. */
	uint32_t *link_starts;		       /* By caller. */
	struct counted_link *links;
	uint32_t *line_starts;
	uint32_t *lines; /* Indices in the maps. */
	uint32_t *break_starts;
	uint32_t *breaks; /* Indices in the tracer's. */
	struct kernel_maps maps;
};

struct error *readings_load(struct readings *readings, const struct tracer *tracer);
void readings_free(struct readings *readings);

/* Fills in a value for each counter of the function. False if the counters contradict the plan. */
bool readings_of_owner(const struct readings *readings, uint32_t owner, const struct plan *plan,
		       uint32_t function_index, uint64_t *values);
struct frame_depths readings_depths(const struct readings *readings, uint32_t id);
/* The caller frees the array. */
struct flow_break *readings_breaks(const struct readings *readings, uint32_t owner,
				   uint32_t function_id);

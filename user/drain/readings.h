/*
 * What the backend counted, as draining needs it: grouped by owner, with each owner's counters as
 * one array.
 */
#pragma once

#include "job/observations.h"

struct counted_link {
	uint32_t site;
	uint32_t callee;
	uint64_t count; /* 0 for a promoted function's direct call, which its counters hold. */
};

/* The items of owner n are those from starts[n] up to starts[n + 1]. NULL has none. */
static inline uint32_t first_owned(const uint32_t *starts, uint32_t owner)
{
	return starts ? starts[owner] : 0;
}

static inline bool owns_any(const uint32_t *starts, uint32_t owner)
{
	return first_owned(starts, owner) != first_owned(starts, owner + 1);
}

#define FOR_EACH_OWNED(item, starts, owner)                                                        \
	for (uint32_t item = first_owned(starts, owner); item < first_owned(starts, (owner) + 1);  \
	     item++)

/* An owner is a context's number or, where there are no contexts, a function's id. */
struct readings {
	const struct observations *observed;
	uint32_t owner_count;
	uint32_t record_count;		       /* 0 where there are no contexts. */
	const struct context_record *contexts; /* By number. */
	uint64_t *calls;		       /* Counted by links, for each context; or NULL. */
	uint32_t *link_starts;		       /* By caller. */
	struct counted_link *links;
	uint32_t *function_starts; /* By function id. */
	uint32_t *by_function;	   /* Numbers of records. */
	uint32_t owned_records;	   /* How many of those there are. */
	uint32_t *line_starts;
	uint32_t *lines; /* Indices in `counts`. */
	uint32_t *break_starts;
	uint32_t *breaks; /* Indices in the observed breaks. */
	struct backend_counts counts;
};

struct error *readings_load(struct readings *readings, const struct observations *observed);
/* Fills in the rest, after which the functions below can be used. */
void readings_group(struct readings *readings);
void readings_free(struct readings *readings);

/* Fills in a value for each counter of the function. False if the counters contradict the plan. */
bool readings_of_context(const struct readings *readings, uint32_t id, const struct plan *plan,
			 uint32_t function_index, uint64_t *values);
/* The same for the counters that probes keep, in a function that is not promoted. */
bool readings_of_probes(const struct readings *readings, uint32_t owner, const struct plan *plan,
			uint32_t function_index, uint64_t *values);
/* These bring into the cache what will be read of a context: the first, and some time later the
 * second. */
void readings_fetch_record(const struct readings *readings, uint32_t id);
void readings_fetch_counts(const struct readings *readings, uint32_t id);
struct frame_depths readings_depths(const struct readings *readings, uint32_t id, bool is_promoted);
/* The caller frees the array. */
struct flow_break *readings_breaks(const struct readings *readings, uint32_t owner,
				   uint32_t function_id);

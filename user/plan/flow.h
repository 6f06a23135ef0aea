/*
 * Counts a function with few counters, and derives the rest.
 *
 * An arc is an edge of the graph, or the way through a block from its start to its end. What flows
 * into the start or the end of a block also flows out, so the arcs of any forest can be derived
 * from the others. Each engine offers to measure the arcs that it can, at its own price.
 */
#pragma once

#include "plan/histograms.h"
#include "plan/selects.h"

/* Edges keep their indices, and blocks follow. */
static inline uint32_t arc_count(const struct graph *graph)
{
	return graph->edge_count + graph->block_count;
}

static inline uint32_t block_arc(const struct graph *graph, uint32_t block)
{
	return graph->edge_count + block;
}

enum counting {
	COUNT_DERIVED, /* Everything, with as few counters as can be. */
	COUNT_DIRECT,  /* Everything, deriving little: for runs whose breaks cannot be seen. */
	COUNT_MARKERS, /* Only calls and markers. */
	COUNT_CALLS,   /* Only calls. */
	COUNT_ONCE,    /* See reach.h. */
};

/* To measure some consecutive arcs, all or none. */
struct offer {
	uint32_t first_arc;
	uint32_t arc_count;
	float price;
	bool is_required;
	bool is_taken;
};

/* Takes the required offers, and the others that the kind of counting needs. It reorders them. */
void offers_choose(const struct graph *graph, enum counting counting, struct offer *offers);

/* One counter. Neighbours that are equal share their arc's count among them. */
struct counter {
	uint32_t arc; /* NO_INDEX for one that is no part of the flow. Those come last. */
	union {
		uint32_t insn; /* For a block: it counts just before this instruction. */
		/* With no arc: it counts this site's misses (promote/bindings.h), or NO_INDEX. */
		uint32_t site;
	};
};

struct derivation {
	uint32_t arc;
	uint32_t vertex; /* At which it is the only arc not yet known. */
	uint32_t far_vertex;
	bool leaves; /* It goes to the far one. */
};

struct counter_plan {
	struct counter *counters;
	struct select *selects; /* The last counters are theirs, and then those of the bins. */
	struct histogram *histograms;
	bool counts_bins; /* Only a copy does. */
	struct derivation *derivations;
	bool *is_known; /* For each arc. */
};

/* Finds its selects and histograms, if it has lines and this kind of counting has any. */
void counter_plan_find_comparisons(struct counter_plan *counter_plan, enum counting counting,
				   const struct image *image, const struct graph *graph);
/* Completes the plan's counters with theirs. */
void counter_plan_add_comparisons(struct counter_plan *counter_plan);

static inline uint32_t comparison_counter_count(const struct counter_plan *counter_plan)
{
	return arrlenu(counter_plan->selects) +
	       (counter_plan->counts_bins ? histograms_bin_count(counter_plan->histograms) : 0);
}

static inline uint32_t select_counter(const struct counter_plan *counter_plan,
				      const struct select *select)
{
	return arrlenu(counter_plan->counters) - comparison_counter_count(counter_plan) +
	       (select - counter_plan->selects);
}

static inline uint32_t first_bin_counter(const struct counter_plan *counter_plan,
					 const struct histogram *histogram)
{
	return arrlenu(counter_plan->counters) - histograms_bin_count(counter_plan->histograms) +
	       histogram->first_bin;
}

/* Works out the derivations for the counters; only draining needs them. */
void counter_plan_prepare(struct counter_plan *counter_plan, const struct graph *graph);
void counter_plan_free(struct counter_plan *counter_plan);

/*
 * Flow that stopped just before an instruction, as at a crash or at a signal whose handler never
 * returned. Without it, derived counts would carry on into code that did not run.
 */
struct flow_break {
	uint32_t insn;
	int64_t count;	  /* Negative where flow began instead. */
	bool was_counted; /* By a counter at that very instruction. */
	bool faulted;	  /* The instruction began, and so its line has run. */
};

/* Fills in a value for each known arc; for a block, how often it ran to its end. */
void flow_solve(const struct graph *graph, const struct counter_plan *counter_plan,
		const uint64_t *readings, const struct flow_break *breaks, int64_t *arcs);

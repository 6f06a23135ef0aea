/* What the stages of draining share. */
#pragma once

#include "drain/counts.h"
#include "drain/readings.h"

/* A function of a plan. Those of a file's two plans share one of the profile. */
struct function_entry {
	struct plan *plan;	   /* NULL if it cannot have run. */
	const struct graph *graph; /* NULL until it is known to have run. */
	uint32_t index;		   /* Of the graph. */
	uint32_t proc;
	struct point_origin *origins;
};

/* A context of the backend, in the profile. */
struct merged_context {
	uint32_t context; /* 0 if it has none, unless it is a root. */
	uint32_t label;
	uint32_t function_case; /* The case that is a function in its chain, or ROOT_TEST. */
};

/* What the counters of a context of the backend have come to. */
struct solved_context {
	uint32_t shared; /* The place of its counts; see profile/shared_counts.h. */
	struct frame_depths depths;
};

struct drainer {
	const struct observations *observed;
	struct profile *profile;
	struct readings readings;
	struct function_entry *functions; /* By function id. */
	struct merged_context *contexts;  /* By the backend's number. */
	struct solved_context *solved;	  /* Likewise. */
	struct owner_search owners;
	uint32_t *hook_procs; /* Those that are traced only as hooks. */
	double *trap_costs;   /* By function id. */
	bool *is_lost;	      /* By number in the profile, for the program's functions. */
};

/* NULL unless it is a procedure that can have run. */
static inline struct function_entry *function_numbered(const struct drainer *drainer,
						       uint32_t function_id)
{
	return function_id < drainer->observed->files->next_function_id &&
			       drainer->functions[function_id].plan
		       ? &drainer->functions[function_id]
		       : NULL;
}

static inline struct counter_plan *counter_plan_of(const struct function_entry *function)
{
	return &function->plan->request.counter_plans[function->index];
}

/* drain.c: notes that the function has run, and finds its points. It has no graph if that was
 * dropped, as its file seemed idle. */
struct counted_function drain_begin_function(struct drainer *drainer,
					     struct function_entry *function);

/* contexts.c: equal chains of all trees become one context of the profile. */
void contexts_merge(struct drainer *drainer);
bool context_is_merged(const struct drainer *drainer, uint32_t id);
uint32_t overflow_context(struct drainer *drainer, uint32_t proc, uint32_t label, uint32_t test);
/* From a context of the backend, or 0 if that is not known, to one of the profile. */
void contexts_add_call(struct drainer *drainer, uint32_t caller, uint32_t site, uint32_t callee,
		       uint64_t count);
/* Gives the contexts, which have been solved, their counts, calls and depths. */
void contexts_fill(struct drainer *drainer);

/* solving.c: readies the functions that have run. It leaves the profile's contexts alone. */
void solving_prepare(struct drainer *drainer);
/* After contexts_merge. */
void solving_run(struct drainer *drainer);

/* tests.c */
void tests_begin(struct drainer *drainer);
/* For each context of the backend, in order. */
uint32_t tests_owner(struct drainer *drainer, uint32_t id);
void tests_end(struct drainer *drainer);
/* A program that could have run cases, and ran none, leaves a profile without tests. */
void tests_drop_if_unnamed(struct profile *profile);

/* costs.c */
/* Of a site of a context of the profile; 0 if it has no such site. */
uint64_t site_address(const struct profile *profile, uint32_t context, uint64_t site);
void costs_add_samples(struct drainer *drainer);
/* For each merged context of the backend, in order. Its `first` depth becomes that of its chain. */
void costs_add_depth(struct drainer *drainer, uint32_t id);

/* allocations.c */
void allocations_add(struct drainer *drainer);

/* losses.c: whatever was not measured is marked, and said. */
void report_losses(struct drainer *drainer);

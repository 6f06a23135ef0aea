/* Where the uprobes go for the functions that are not promoted, and what each does. */
#pragma once

#include "plan/flow.h"
#include "shared/layout.h"

struct probed_function {
	uint32_t entry_insn;  /* Where its entry probe is, or NO_INDEX. */
	bool hides_own_calls; /* Calls of it cannot be seen, or told from a loop. */
	bool hides_calls;     /* A call that it makes has no instruction that can take a probe. */
};

struct probe_plan {
	struct probe *probes;
	uint64_t *vaddrs;		   /* One for each probe. */
	struct probed_function *functions; /* One for each graph. */
};

/* What the plan of either engine is made for. */
struct plan_request {
	const struct program *program;
	enum counting counting;
	uint32_t first_function_id; /* The number of graphs[0] in the maps. */
	struct counter_plan
		*counter_plans; /* One for each graph; the engine that takes it fills it in. */
	bool has_regions;	/* COVTRACE_START() and COVTRACE_STOP() have an effect. */
	uint32_t heap_gib;	/* If not 0, allocations are counted; see STEP_WORD. */
	bool promotes_only_allocators;
	bool is_one_of_many; /* The files that were analysed before it have much code in all. */
};

/*
 * Plans every readable function that is not promoted; `is_promoted` may be NULL. Unless counting
 * is once, a function's first counter is its entry edge, whose reading is the sum of its calls.
 */
struct probe_plan probe_plan_build(const struct plan_request *request, const bool *is_promoted);
void probe_plan_free(struct probe_plan *plan);

/* What the hits behind these readings took, with an emulated hit as 1. */
double probes_cost(const struct graph *graph, const struct counter_plan *counter_plan,
		   const uint64_t *readings);

/* The code that never calls back on its own; see struct callee_entry. */
struct range program_own_code(const struct program *program);

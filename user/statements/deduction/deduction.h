/*
 * Deduces the statements of each copy in a procedure. The solver counts the nodes that its slices
 * pass. The steps here then settle what that has left open, from what else is known, and hand in
 * the counts. All but the first are about the solver's copy in progress.
 */
#pragma once

#include "statements/solver/solver.h"

/* deduction.c: adds the items of every copy that has a function. */
void statements_deduce(struct catalog *catalog, struct copies *copies, struct count_options options,
		       struct proc_counts *counts);

/* rounds.c: corrects the loops whose rounds the source tells. */
void solver_count_constant_loops(struct solver *solver);

/* unnamed.c: counts the arms of the decisions in macros. */
void solver_count_hidden_arms(struct solver *solver);

/* bins.c: counts the open arms of runs by histograms. */
void solver_count_bins(struct solver *solver);

/* outcomes.c: counts open arms by a comparison or a jump. */
void solver_count_outcomes(struct solver *solver);

/* results.c */
/* Sets the copy aside and returns true, if the results of its inlined calls may tell more. */
bool solver_wait_for_results(struct solver *solver);
/* Passes its own results to the copy that waits for them. */
void solver_give_results(struct solver *solver);
/*
 * Takes up the last copy that was set aside, and counts by those results. False if there is none.
 */
bool solver_resume(struct solver *solver);

/* items.c */
void solver_add_items(struct solver *solver);

/* vanished.c */
struct vanished_call {
	struct known_function *callee;
	uint32_t scope; /* Of the copy that calls. */
	uint32_t depth;
	struct slice *slices;
	struct known_value *arguments;
};

/* Queues the functions that the copy called, and that left no code. */
void solver_find_vanished(struct solver *solver, uint32_t depth);

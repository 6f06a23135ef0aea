/*
 * Counts of nodes as sums of terms, for settling the arms that the solver has left open. The
 * statements under those then follow, since all that enters a node leaves it.
 */
#pragma once

#include "statements/deduction/claims.h"

enum {
	MOST_TERMS = 256 /* Of a count that is deduced here. */
};

struct sum {
	struct term *terms;
	uint64_t total;
};

struct node_sums {
	struct sum count;
	struct sum inflow;
	struct sum
		outcomes[2];  /* Of a test's comparisons, jumps or results: true, and then false. */
	enum naming naming;   /* The worst of those. */
	uint32_t *histograms; /* Of the first node of a run, by their first bins. */
	bool has_jumps;
	bool is_settled; /* Here. */
	bool is_proven;
	bool follows_proven;
	bool follows_settled;
	bool has_open_inflow;
};

void sum_include(struct sum *sum, const struct sum *more);
bool sum_subtract(struct sum *sum, const struct sum *part); /* False if that is more. */
void sum_add_weight(struct sum *sum, const struct solver *solver, uint32_t index);

/* For each node of the copy in progress. */
struct node_sums *sums_new(const struct solver *solver);
/* Gives a node that count, whatever it had. With a doubt, it is a lower bound. */
void sums_recount(struct solver *solver, struct node_sums *sums, uint32_t node,
		  const struct sum *sum, enum doubt doubt);
/* Gives a node that count, if it is open for want of a jump or a good fit. */
void sums_settle(struct solver *solver, struct node_sums *sums, uint32_t node,
		 const struct sum *sum);
/* The same whatever the alignment has found, here and in all that only such nodes lead to. */
void sums_prove(struct solver *solver, struct node_sums *sums, uint32_t node,
		const struct sum *sum);
typedef void arm_settler(struct solver *solver, struct node_sums *sums, uint32_t node);
/* Lets each node settle its arms, once its own count is known. It frees the sums. */
void sums_finish(struct solver *solver, struct node_sums *sums, arm_settler *settle_arms);

static inline bool solver_has_open_arm(const struct solver *solver, uint32_t test)
{
	return solver_is_open(solver, node_successor(solver->function, test, 0)) ||
	       solver_is_open(solver, node_successor(solver->function, test, 1));
}

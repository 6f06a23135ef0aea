/* Which test of a copy each of the recorder's comparisons makes. */
#pragma once

#include "statements/solver/solver.h"

/* How well a comparison answers a test's question, from the best on. */
enum naming {
	NAMED,
	UNNAMED,   /* Either outcome may be the true one. */
	UNRELATED, /* It is another's, or the compiler has moved the bound of a minimum. */
};

struct claim {
	uint32_t test;
	uint32_t comparison;
	enum naming naming;
	bool is_true_if_held; /* If it is named. */
};

/* Those of the copy in progress. The caller frees them. */
struct claim *solver_claim_comparisons(const struct solver *solver);

/*
 * Of several in a macro, a later one may be worked out where the source would not have come to it.
 */
static inline bool node_hides_one_test(const struct node *node)
{
	return node->hidden_test_count == 1 && !node->is_assertion;
}

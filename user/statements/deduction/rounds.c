/*
 * A loop with a constant number of rounds is often unrolled, or becomes a call of memset. Its counts
 * follow from that of its start, whatever is left of its code.
 */
#include "statements/deduction/deduction.h"

struct multiple {
	uint32_t node;
	uint32_t factor;
};

/* The nodes that every round passes once, and the test with its arms. */
static struct multiple *find_multiples(const struct source_function *function, uint32_t test)
{
	const struct node *nodes = function->nodes;
	uint32_t rounds = nodes[test].rounds, body = node_successor(function, test, 0);
	struct multiple *multiples = NULL;
	arrput(multiples, ((struct multiple){ test, rounds + 1 }));
	arrput(multiples, ((struct multiple){ body, rounds }));
	arrput(multiples, ((struct multiple){ node_successor(function, test, 1), 1 }));
	for (uint32_t at = nodes[body].post_dominator; at != NO_INDEX && at > body;
	     at = nodes[at].post_dominator)
		if (nodes[at].loop_depth <= nodes[test].loop_depth + 1 && !nodes[at].is_loop_test &&
		    nodes[at].kind != NODE_WAYPOINT)
			arrput(multiples, ((struct multiple){ at, rounds }));
	return multiples;
}

static void count_loop(struct solver *solver, uint32_t test)
{
	AUTO(arrfree) struct multiple *multiples = find_multiples(solver->function, test);
	solver->stamp++;
	FOR_EACH(multiple, multiples) {
		struct node_facts *facts = &solver->facts[multiple->node];
		facts->slice = solver->stamp;
		facts->total = facts->doubt = 0;
	}
	solver_uncount_stamped(solver);
	for (size_t i = 0, count = arrlenu(solver->shares); i < count; i++) {
		struct node_share start = solver->shares[i];
		if (start.node != test - START_TO_TEST)
			continue;
		FOR_EACH(multiple, multiples) {
			struct slice slice = { .weight = weights_scale(&solver->counts->weights,
								       start.weight,
								       multiple->factor) };
			solver_count(solver, multiple->node, &slice, DOUBT_NONE);
		}
	}
}

void solver_count_constant_loops(struct solver *solver)
{
	/* Flow that ended within a block may have ended within a loop. */
	if (solver->proc->cuts || solver->proc->evidence.is_unoptimised || solver->copy->is_variant)
		return;
	for (uint32_t test = HEADING_NODE; test < arrlenu(solver->facts); test++) {
		const struct node_facts *start = &solver->facts[test - START_TO_TEST];
		if (solver->function->nodes[test].rounds && start->total && !start->doubt)
			count_loop(solver, test);
	}
}

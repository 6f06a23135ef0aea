#include "statements/deduction/sums.h"

/* Past the limit it takes no more terms, and is of no use. */
static void sum_add(struct sum *sum, const struct term *terms, size_t count)
{
	for (size_t i = 0; i < count && arrlenu(sum->terms) <= MOST_TERMS; i++)
		arrput(sum->terms, terms[i]);
}

void sum_include(struct sum *sum, const struct sum *more)
{
	sum_add(sum, more->terms, arrlenu(more->terms));
	sum->total = count_add(sum->total, more->total);
}

bool sum_subtract(struct sum *sum, const struct sum *part)
{
	if (part->total > sum->total)
		return false;
	size_t first = arrlenu(sum->terms);
	sum_add(sum, part->terms, arrlenu(part->terms));
	for (size_t i = first; i < arrlenu(sum->terms); i++)
		sum->terms[i].is_negative = !sum->terms[i].is_negative;
	sum->total -= part->total;
	return true;
}

void sum_add_weight(struct sum *sum, const struct solver *solver, uint32_t index)
{
	const struct weights *weights = &solver->counts->weights;
	const struct weight *weight = &weights->all[index];
	sum_add(sum, &weights->terms[weight->first_term], weight->term_count);
	sum->total = count_add(sum->total, weight->total);
}

void sums_recount(struct solver *solver, struct node_sums *sums, uint32_t node,
		  const struct sum *sum, enum doubt doubt)
{
	if (arrlenu(sum->terms) > MOST_TERMS)
		return;
	arrclear(sums[node].count.terms);
	sums[node].count.total = 0;
	if (sum->total)
		sum_include(&sums[node].count, sum);
	sums[node].is_settled = true;
	solver->facts[node].doubt = doubt;
	solver->facts[node].total = sum->total;
}

void sums_settle(struct solver *solver, struct node_sums *sums, uint32_t node,
		 const struct sum *sum)
{
	enum doubt doubt = solver->facts[node].doubt;
	if ((doubt == DOUBT_NO_JUMP || doubt == DOUBT_TANGLED) &&
	    sum->total >= solver->facts[node].total)
		sums_recount(solver, sums, node, sum, DOUBT_NONE);
}

void sums_prove(struct solver *solver, struct node_sums *sums, uint32_t node, const struct sum *sum)
{
	const struct node_facts *facts = &solver->facts[node];
	sums[node].is_proven = facts->doubt < DOUBT_FOLDED && arrlenu(sum->terms) <= MOST_TERMS;
	if (sums[node].is_proven && (facts->doubt || facts->total != sum->total))
		sums_recount(solver, sums, node, sum, DOUBT_NONE);
}

/* Not all that enters a call may leave it. */
static void pass_on(struct solver *solver, struct node_sums *sums, uint32_t index)
{
	const struct node *node = &solver->function->nodes[index];
	bool is_known = !solver->facts[index].doubt &&
			(!sums[index].count.total ||
			 (node->edge_count == 1 && solver->facts[index].presence != HAS_CALL));
	for (uint32_t i = 0; i < node->edge_count; i++) {
		struct node_sums *next = &sums[node_successor(solver->function, index, i)];
		next->follows_settled |= sums[index].is_settled;
		next->follows_proven |= sums[index].is_proven;
		next->has_open_inflow |= !is_known;
		sum_include(&next->inflow, &sums[index].count);
	}
}

struct node_sums *sums_new(const struct solver *solver)
{
	const struct source_function *function = solver->function;
	struct node_sums *sums = xcalloc(arrlenu(function->nodes), sizeof(*sums));
	FOR_EACH(share, solver->shares) {
		sum_add_weight(&sums[share->node].count, solver, share->weight);
		sums[share->node].count.total = solver->facts[share->node].total;
	}
	for (uint32_t from = 0; from < arrlenu(function->nodes); from++) {
		for (uint32_t i = 0; i < function->nodes[from].edge_count; i++) {
			uint32_t to = node_successor(function, from, i);
			sums[to].has_open_inflow |= from < HEADING_NODE || edge_goes_back(from, to);
		}
	}
	return sums;
}

static void hand_in(struct solver *solver, struct node_sums *sums)
{
	solver->stamp++;
	for (uint32_t i = 0; i < arrlenu(solver->facts); i++)
		if (sums[i].is_settled)
			solver->facts[i].slice = solver->stamp;
	solver_uncount_stamped(solver);
	for (uint32_t i = 0; i < arrlenu(solver->facts); i++) {
		struct term *terms = sums[i].count.terms;
		if (sums[i].is_settled && arrlenu(terms))
			arrput(solver->shares,
			       ((struct node_share){ i, weights_add(&solver->counts->weights, terms,
								    arrlenu(terms)) }));
		if (sums[i].is_settled)
			solver_hand_down_again(solver, i);
		arrfree(terms);
		arrfree(sums[i].histograms);
		arrfree(sums[i].inflow.terms);
		arrfree(sums[i].outcomes[0].terms);
		arrfree(sums[i].outcomes[1].terms);
	}
	free(sums);
}

static void visit(struct solver *solver, struct node_sums *sums, uint32_t index,
		  arm_settler *settle_arms)
{
	if (sums[index].follows_proven && !sums[index].has_open_inflow && !sums[index].is_proven)
		sums_prove(solver, sums, index, &sums[index].inflow);
	else if (sums[index].follows_settled && !sums[index].has_open_inflow)
		sums_settle(solver, sums, index, &sums[index].inflow);
	settle_arms(solver, sums, index);
	pass_on(solver, sums, index);
}

void sums_finish(struct solver *solver, struct node_sums *sums, arm_settler *settle_arms)
{
	for (uint32_t i = HEADING_NODE; i < arrlenu(solver->facts); i++)
		visit(solver, sums, i, settle_arms);
	visit(solver, sums, EXIT_NODE, settle_arms);
	hand_in(solver, sums);
}

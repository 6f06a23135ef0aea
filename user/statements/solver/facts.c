/* What a copy's code has for each node of its function, whether or not it ran. */
#include "statements/solver/solver.h"

#include <sys/param.h>

/* The nearest test among a node's siblings, in one direction; or NO_INDEX. */
static uint32_t sibling_test(const struct node *nodes, uint32_t from, int direction)
{
	for (uint32_t at = from; at >= nodes[from].first_sibling && at <= nodes[from].last_sibling;
	     at += direction)
		if (node_decides(&nodes[at]))
			return at;
	return NO_INDEX;
}

/* The last operand of the test that follows a loop's first part; or NO_INDEX. */
static uint32_t loop_test_after(const struct node *nodes, uint32_t start, uint32_t count)
{
	uint32_t top = nodes[start].last_sibling + 1;
	return top + 1 < count && nodes[top].kind == NODE_WAYPOINT && nodes[top + 1].is_loop_test
		       ? sibling_test(nodes, nodes[top + 1].last_sibling, -1)
		       : NO_INDEX;
}

/* gcc puts the jump of `a && b`'s second operand at the &&, and clang that of the first. */
uint32_t solver_branch_node(const struct solver *solver, uint32_t index)
{
	const struct span *span = solver->spans[index];
	if (!span)
		return NO_INDEX;
	const struct node *nodes = solver->function->nodes, *node = &nodes[span->node];
	if (node->is_catch || span->node == HEADING_NODE)
		return NO_INDEX;
	const struct evidence *evidence = &solver->proc->evidence;
	bool is_clangs = !evidence->marks_statements && !evidence->is_unoptimised;
	uint32_t test = NO_INDEX;
	/* clang puts the jump of a `for` at its keyword, which belongs to what comes before the
	 * test. */
	if (span->role == ROLE_KEYWORD && node->is_in_loop_head && !node->is_loop_test)
		test = loop_test_after(nodes, span->node, arrlenu(nodes));
	else if (span->role == ROLE_CONNECTIVE && is_clangs && span->node > node->first_sibling)
		test = sibling_test(nodes, span->node - 1, -1);
	else if (span->role == ROLE_SURROUNDING && !node_decides(node))
		test = sibling_test(nodes, node->first_sibling, 1);
	else if (span->role != ROLE_OPERAND && !node->hides_decisions)
		test = sibling_test(nodes, span->node, 1);
	return test == NO_INDEX ? span->node : test;
}

/* How many tests a condition has, or 0 if it holds a decision of another kind. */
static size_t count_plain_tests(const struct node *nodes, uint32_t member)
{
	size_t count = 0;
	for (uint32_t i = nodes[member].first_sibling; i <= nodes[member].last_sibling; i++) {
		if (nodes[i].is_opaque || nodes[i].is_constant || nodes[i].kind == NODE_SWITCH ||
		    (nodes[i].kind == NODE_STATEMENT && i < nodes[member].last_sibling))
			return 0;
		count += nodes[i].kind == NODE_TEST;
	}
	return count;
}

/* Unoptimised code has a jump for each operand, in order, wherever it says that they are. */
static void put_jumps_in_order(struct solver *solver, const uint32_t *jumps)
{
	const struct node *nodes = solver->function->nodes;
	for (size_t first = 0, end = 0; first < arrlenu(jumps); first = end) {
		uint32_t test = nodes[solver->jump_nodes[jumps[first]]].first_sibling;
		while (end < arrlenu(jumps) &&
		       nodes[solver->jump_nodes[jumps[end]]].first_sibling == test)
			end++;
		if (count_plain_tests(nodes, test) != end - first)
			continue;
		for (size_t i = first; i < end; i++, test++)
			solver->jump_nodes[jumps[i]] = test = sibling_test(nodes, test, 1);
	}
}

static void find_spans(struct solver *solver)
{
	FOR_EACH(index, solver->copy->landmarks) {
		const struct landmark *landmark = landmark_at(solver, *index);
		const struct span *span = copy_span_at(solver->catalog, solver->copy,
						       landmark->place, landmark->column);
		solver->spans[*index] =
			span && !solver_is_machinery(solver, span->node) ? span : NULL;
	}
}

static void place_jumps(struct solver *solver)
{
	AUTO(arrfree) uint32_t *jumps = NULL;
	FOR_EACH(index, solver->copy->landmarks) {
		if (landmark_at(solver, *index)->kind != LANDMARK_BRANCH)
			continue;
		solver->jump_nodes[*index] = solver_branch_node(solver, *index);
		if (solver->jump_nodes[*index] != NO_INDEX && solver->proc->evidence.is_unoptimised)
			arrput(jumps, *index);
	}
	put_jumps_in_order(solver, jumps);
}

static void note_presence(struct solver *solver, uint32_t node, enum presence presence)
{
	solver->facts[node].presence = MAX(solver->facts[node].presence, presence);
}

static void note_landmark(struct solver *solver, uint32_t index)
{
	const struct landmark *landmark = landmark_at(solver, index);
	enum presence presence = solver->copies->presences[index];
	if (presence == HAS_BRANCH) {
		uint32_t node = solver->jump_nodes[index];
		if (node != NO_INDEX) {
			note_presence(solver, node, presence);
			solver->jump_numbers[index] = solver->facts[node].branch_count++;
		}
		return;
	}
	const struct span *span = solver->spans[index];
	if (!span)
		return;
	solver->facts[span->node].call_count += presence == HAS_CALL;
	solver->facts[span->node].has_code |= landmark->kind != LANDMARK_STATEMENT;
	const struct node *node = &solver->function->nodes[span->node];
	bool is_unconditional = !node->is_opaque && node->call_count;
	note_presence(solver, node_of(solver, landmark, span),
		      presence == HAS_CALL && !is_unconditional ? HAS_MARK : presence);
}

/* Whether a call by the function's own name may have become a jump to its start. */
static bool may_loop_back(const struct source_function *function, uint32_t node,
			  const struct named_call *call)
{
	return function_fits_call(function, call) &&
	       (!call->is_on_object || function->nodes[node].post_dominator == EXIT_NODE);
}

static void note_calls(struct solver *solver, uint32_t index)
{
	const struct node *node = &solver->function->nodes[index];
	struct node_facts *facts = &solver->facts[index];
	facts->must_call = node->throws;
	for (uint32_t i = 0; i < node->call_count; i++) {
		const struct named_call *call = &solver->function->calls[node->first_call + i];
		if (call->name == solver->function->name) {
			if (may_loop_back(solver->function, index, call))
				arrput(solver->finder.recursive, index);
			continue;
		}
		if (facts->call_count < node->call_count && facts->first_tied == NO_INDEX)
			arrput(solver->lost_calls, ((struct lost_call){ call->name, index }));
		if (!node->is_opaque && !facts->presence)
			facts->must_call |= catalog_call_leaves_code(
				solver->catalog, solver->copy->match.function, call);
	}
}

static void note_child(struct solver *solver, uint32_t index)
{
	const struct copy *child = &solver->copies->all[index];
	if (child->call_node == NO_INDEX)
		return;
	struct node_facts *facts = &solver->facts[child->call_node];
	facts->has_code |= child->presence != ABSENT;
	note_presence(solver, child->call_node, MIN(child->presence, HAS_MARK));
	if (child->catches)
		arrput(solver->finder.resumable, child->call_node);
	if (child->is_tied) {
		solver->next_tied[index] = facts->first_tied;
		facts->first_tied = index;
	}
}

/* A call cannot be made conditional without a jump, and what has a branch speaks for itself. */
static void mark_conditional(struct solver *solver, uint32_t decision)
{
	const struct source_function *function = solver->function;
	AUTO(arrfree) uint32_t *waiting = NULL;
	arrput(waiting, decision);
	while (arrlenu(waiting)) {
		uint32_t node = arrpop(waiting);
		for (uint32_t i = 0; i < function->nodes[node].edge_count; i++) {
			uint32_t next = node_successor(function, node, i);
			struct node_facts *facts = &solver->facts[next];
			if (next == function->nodes[decision].post_dominator ||
			    edge_goes_back(node, next) || facts->is_conditional ||
			    facts->presence == HAS_CALL || facts->branch_count)
				continue;
			facts->is_conditional = true;
			arrput(waiting, next);
		}
	}
}

void solver_find_facts(struct solver *solver)
{
	const struct node *nodes = solver->function->nodes;
	arrsetlen(solver->facts, arrlenu(nodes));
	FOR_EACH(facts, solver->facts)
		*facts = (struct node_facts){ .first_tied = NO_INDEX,
					      .unnamed_way = NO_INDEX,
					      .selector = NO_INDEX,
					      .target = NO_INDEX };
	if (solver->index != 0)
		arrput(solver->finder.resumable, EXIT_NODE);
	arrclear(solver->lost_calls);
	find_spans(solver);
	place_jumps(solver);
	FOR_EACH(landmark, solver->copy->landmarks)
		note_landmark(solver, *landmark);
	FOR_EACH(child, solver->copy->children)
		note_child(solver, *child);
	for (uint32_t i = 0; i < arrlenu(nodes); i++)
		note_calls(solver, i);
	for (uint32_t i = 0; i < arrlenu(nodes); i++)
		if (node_decides(&nodes[i]) && !solver->facts[i].branch_count &&
		    !nodes[i].is_loop_test)
			mark_conditional(solver, i);
}

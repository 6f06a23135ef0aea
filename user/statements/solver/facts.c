/* What a copy's code has for each node of its function, whether or not it ran. */
#include "statements/solver/solver.h"

#include <sys/param.h>

/* gcc also flags rows in the middle of a statement, in any order. Only a loop's are marks. */
static bool is_false_mark(const struct solver *solver, const struct landmark *landmark,
			  const struct span *span)
{
	return landmark->kind == LANDMARK_STATEMENT && landmark->column > span->position.column &&
	       span->node > HEADING_NODE && !solver->function->nodes[span->node].is_in_loop_head;
}

/* clang begins each handler of a `try` at the brace that ends its block, or another handler's. */
static const struct span *dispatch_at(const struct solver *solver, uint32_t index)
{
	const struct landmark *call = landmark_at(solver, index);
	if (call->kind != LANDMARK_CALL ||
	    !solver->proc->evidence.blocks[solver->jump_blocks[index]].begins_handler)
		return NULL;
	struct position position = { catalog_line_at(solver->catalog, solver->copy->match.function,
						     call->place),
				     call->column };
	FOR_EACH(end, solver->function->try_ends)
		if (!position_compare(end->position, position))
			return end;
	return NULL;
}

static void find_spans(struct solver *solver)
{
	const struct landmark *last = NULL;
	const struct span *span = NULL;
	FOR_EACH(index, solver->copy->landmarks) {
		const struct landmark *landmark = landmark_at(solver, *index);
		if (!landmarks_share_position(last, landmark) ||
		    last->place.file != landmark->place.file)
			span = copy_span_at(solver->catalog, solver->copy, landmark->place,
					    landmark->column);
		last = landmark;
		solver->spans[*index] = span && !solver_is_machinery(solver, span->node)
						? span
						: dispatch_at(solver, *index);
		if (solver->spans[*index])
			solver->facts[solver->spans[*index]->node].call_count +=
				solver->copies->presences[*index] == HAS_CALL;
		if (span && is_false_mark(solver, landmark, span))
			solver->copies->presences[*index] = HAS_INSTRUCTIONS;
	}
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
	solver->facts[span->node].has_code |= landmark->kind != LANDMARK_STATEMENT;
	const struct node *node = &solver->function->nodes[span->node];
	bool is_unconditional = !node->is_opaque && (node->call_count || node->is_catch);
	note_presence(solver, pooled_node(solver, node_of(solver, landmark, span)),
		      presence == HAS_CALL && !is_unconditional ? HAS_MARK : presence);
}

/* Whether a call by the function's own name may have become a jump to its start. */
static bool may_loop_back(const struct source_function *function, uint32_t node,
			  const struct named_call *call)
{
	return function_fits_call(function, call) && function_decides(function) &&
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
			facts->must_call |= build_call_leaves_code(
				solver->build, solver->copy->match.function, call);
	}
}

static void note_child(struct solver *solver, uint32_t index)
{
	const struct copy *child = &solver->copies->all[index];
	if (child->call_node == NO_INDEX)
		return;
	struct node_facts *facts = &solver->facts[child->call_node];
	facts->has_code |= child->presence != ABSENT;
	note_presence(solver, pooled_node(solver, child->call_node),
		      MIN(child->presence, HAS_MARK));
	if (child->catches)
		arrput(solver->finder.resumable, child->call_node);
	if (child->is_tied) {
		solver->next_tied[index] = facts->first_tied;
		facts->first_tied = index;
	}
}

/* A later piece of a function begins after the decisions that led to it. */
static bool may_select(const struct solver *solver, uint32_t index)
{
	const struct node *node = &solver->function->nodes[index];
	const struct node_facts *facts = &solver->facts[index];
	return node_decides(node) && !node->is_loop_test && !facts->branch_count &&
	       !facts->is_decided && pooled_node(solver, index) == index &&
	       !(solver->copy->is_later_piece && !facts->presence &&
		 solver_is_in_another_piece(solver, index));
}

/* A call cannot be made conditional without a jump, and what has a branch speaks for itself. */
static void mark_conditional(struct solver *solver, uint32_t decision)
{
	uint32_t meeting = solver->function->nodes[decision].post_dominator;
	AUTO(arrfree) uint32_t *reached = NULL;
	solver_walk(solver,
		    (struct walk){ decision,
				   meeting == NO_INDEX || meeting < decision ? EXIT_NODE : meeting,
				   WITNESS_CALL },
		    &reached);
	FOR_EACH(node, reached)
		solver->facts[*node].is_conditional |= !solver->facts[*node].branch_count;
}

/* By node, whether a jump has its position. The caller frees it. */
static bool *find_placed_jumps(const struct solver *solver)
{
	bool *has_jump = xcalloc(arrlenu(solver->facts), sizeof(*has_jump));
	FOR_EACH(index, solver->copy->landmarks) {
		uint32_t node = solver->copies->presences[*index] == HAS_BRANCH
					? solver_branch_node(solver, *index)
					: NO_INDEX;
		if (node != NO_INDEX)
			has_jump[node] = true;
	}
	return has_jump;
}

/* A run has jumps, but a test of it may be a select, which is then at the test or in its arm. */
static void mark_selected_in_runs(struct solver *solver)
{
	const struct node *nodes = solver->function->nodes;
	AUTO(free) bool *has_jump = NULL;
	FOR_EACH(index, solver->copy->landmarks) {
		if (landmark_at(solver, *index)->kind != LANDMARK_SELECT || !solver->spans[*index])
			continue;
		uint32_t node = solver->spans[*index]->node, arm = nodes[node].dominator;
		if (nodes[node].kind == NODE_STATEMENT && !nodes[node].call_count &&
		    nodes[arm].kind == NODE_ARM)
			node = nodes[arm].dominator;
		if (nodes[node].kind != NODE_TEST || pooled_node(solver, node) == node)
			continue;
		has_jump = has_jump ?: find_placed_jumps(solver);
		if (!has_jump[node] && !solver->facts[node + 1].is_conditional)
			mark_conditional(solver, node);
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
	solver_place_jumps(solver);
	FOR_EACH(landmark, solver->copy->landmarks)
		note_landmark(solver, *landmark);
	FOR_EACH(child, solver->copy->children)
		note_child(solver, *child);
	solver_decide_constants(solver);
	for (uint32_t i = 0; i < arrlenu(nodes); i++) {
		note_calls(solver, i);
		solver->facts[i].leaving_cost = solver_leaving_cost(solver, i);
	}
	for (uint32_t i = 0; i < arrlenu(nodes); i++)
		if (may_select(solver, i) && !solver->facts[i].is_conditional)
			mark_conditional(solver, i);
	mark_selected_in_runs(solver);
}

void solver_find_shared_calls(struct solver *solver)
{
	const struct source_function *function = solver->function;
	struct {
		const char *key; /* Compared as a pointer. */
		bool value;
	} *made = NULL;
	FOR_EACH(node, arrlenu(solver->lost_calls) ? function->nodes : NULL)
		for (uint32_t i = 0;
		     solver->facts[node - function->nodes].has_called && i < node->call_count; i++)
			hmput(made, function->calls[node->first_call + i].name, true);
	FOR_EACH(lost, made ? solver->lost_calls : NULL)
		solver->facts[lost->node].may_share_call |= hmget(made, lost->name);
	hmfree(made);
}

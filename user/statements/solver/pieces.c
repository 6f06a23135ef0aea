/*
 * A compiler may spread one function over several procedures: gcc splits off a costly part, a
 * coroutine's body is resumed apart from its start, and OpenMP outlines a region. The first piece
 * ends where it calls a later one, and a later one does not begin at the heading.
 */
#include "base/search.h"
#include "statements/solver/solver.h"

static bool hands_over(const struct solver *solver, uint32_t step)
{
	const struct proc *proc = solver->proc;
	uint32_t index = solver->traces->steps[step].landmark;
	const struct landmark *landmark = &proc->evidence.landmarks[index];
	if (landmark->kind != LANDMARK_CALL ||
	    copy_of_landmark(solver->copies, index) != solver->index)
		return false;
	FOR_EACH(site, proc->sites) {
		if (site->callee == NO_INDEX || site->place.scope != landmark->place.scope ||
		    site->place.line != landmark->place.line)
			continue;
		const struct proc *callee = &solver->catalog->profile->procs[site->callee];
		const struct span *span = copy_span_at(solver->catalog, solver->copy,
						       landmark->place, landmark->column);
		if (symbol_is_later_piece(callee->name) &&
		    (!span ||
		     !node_makes_call(solver->function, span->node, solver->function->name)) &&
		    catalog_match(solver->catalog, callee, NO_INDEX).function ==
			    solver->copy->match.function)
			return true;
	}
	return false;
}

static uint32_t first_step_of_part(const struct solver *solver, const struct slice *slice)
{
	const struct known_function *function = solver->copy->match.function;
	uint32_t first = slice->end_step;
	for (uint32_t at = first; at-- > slice->first_step;) {
		uint32_t index = solver->traces->steps[at].landmark;
		const struct landmark *landmark = landmark_at(solver, index);
		if (landmark->kind == LANDMARK_CALL)
			break;
		if (landmark->kind != LANDMARK_STATEMENT ||
		    copy_of_landmark(solver->copies, index) != solver->index)
			continue;
		uint32_t line = catalog_line_at(solver->catalog, function, landmark->place);
		if (line <= function->source->body.line)
			continue;
		if (!(build_line(solver->build, function, line) & LINE_BEGINS_PART))
			break;
		first = at;
	}
	return first;
}

static bool leads_to_part(const struct solver *solver, uint32_t at)
{
	const struct source_function *function = solver->function;
	for (;;) {
		const struct node *node = &function->nodes[at];
		if (node->kind != NODE_ARM &&
		    build_line(solver->build, solver->copy->match.function, node->position.line) &
			    LINE_BEGINS_PART)
			return true;
		if (node->edge_count != 1 || node_successor(function, at, 0) <= at)
			return false;
		at = node_successor(function, at, 0);
	}
}

/* A test whose outcome the caller knew has only its mark before the call. */
static void take_arm_to_part(struct solver *solver)
{
	struct visit last = arrlast(solver->visits);
	if (solver->function->nodes[last.node].kind != NODE_TEST)
		return;
	uint32_t arms[] = { node_successor(solver->function, last.node, 0),
			    node_successor(solver->function, last.node, 1) };
	bool leads[] = { leads_to_part(solver, arms[0]), leads_to_part(solver, arms[1]) };
	for (int i = 0; i < 2; i++)
		if (leads[i] || !leads[!i])
			arrput(solver->visits,
			       ((struct visit){ arms[i], last.step,
						leads[i] != leads[!i] ? last.doubt : DOUBT_NO_JUMP,
						.is_weak = last.is_weak }));
}

void solver_drop_start_of_part(struct solver *solver, const struct slice *slice)
{
	if (!slice->hands_over)
		return;
	uint32_t first = first_step_of_part(solver, slice);
	size_t kept = 0;
	while (kept < arrlenu(solver->visits) &&
	       !(solver->visits[kept].is_anchored && solver->visits[kept].step >= first))
		kept++;
	arrtruncate(solver->visits, kept);
	if (kept)
		take_arm_to_part(solver);
}

static void end_at_handover(const struct solver *solver, struct slice *slice)
{
	for (uint32_t at = slice->first_step; at < slice->end_step; at++) {
		if (hands_over(solver, at)) {
			slice->end_step = at;
			slice->hands_over = true;
			slice->end = AT_UNKNOWN;
			slice->to = NO_INDEX;
		}
	}
}

void solver_trim_pieces(struct solver *solver)
{
	const struct copy *copy = solver->copy;
	bool is_coroutine = solver->function->is_coroutine;
	/* Only gcc's part is sure to run to the function's end. */
	bool may_end_early =
		is_coroutine || (copy->is_later_piece && !proc_is_split_part(solver->proc));
	FOR_EACH(slice, copy->slices) {
		if (copy->is_later_piece && slice->start == AT_CALLER)
			slice->start = is_coroutine ? AT_RESUMPTION : AT_UNKNOWN;
		if (may_end_early && slice->end == AT_CALLER && solver->index != NO_INDEX)
			slice->end = AT_UNKNOWN;
		if (solver_has_pieces(solver) && !is_coroutine)
			end_at_handover(solver, slice);
	}
}

/* Whether the node before this one is the only way to it from above, and no arm. */
static bool follows_straight(const struct source_function *function, uint32_t node)
{
	const struct node *before = &function->nodes[node - 1];
	return node > HEADING_NODE + 1 && !function->nodes[node].is_join &&
	       before->kind != NODE_ARM && before->edge_count == 1 &&
	       node_successor(function, node - 1, 0) == node;
}

/* A loop's line has marks of its own. */
static bool has_lost_mark(const struct solver *solver, uint32_t index)
{
	const struct node *node = &solver->function->nodes[index];
	return !node->call_count &&
	       (node->kind == NODE_WAYPOINT || node->is_in_loop_head ||
		solver->facts[index].presence ||
		!(build_line(solver->build, solver->copy->match.function, node->position.line) &
		  LINE_HAS_MARK));
}

uint32_t solver_start_of_part(const struct solver *solver, uint32_t first)
{
	const struct slice *slice = &solver->copy->slices[solver->current - solver->states];
	if (solver->index != 0 || slice->first_block != 0 || slice->from != NO_INDEX ||
	    !proc_is_split_part(solver->proc))
		return first;
	while (follows_straight(solver->function, first) && has_lost_mark(solver, first - 1))
		first--;
	return first;
}

bool solver_stays_suspended(const struct solver *solver, uint32_t slice)
{
	const struct slice_state *state = &solver->states[slice];
	return solver_start_of(solver, slice) == SUSPENDED_NODE &&
	       state->first_anchor == state->end_anchor && state->to != NO_INDEX &&
	       solver->forks[state->to].own_node == NO_INDEX;
}

bool solver_is_machinery(const struct solver *solver, uint32_t node)
{
	if (node == HEADING_NODE)
		return solver->copy->is_later_piece;
	return node == EXIT_NODE && solver->function->is_coroutine;
}

bool solver_is_in_another_piece(const struct solver *solver, uint32_t node)
{
	const struct known_function *function = solver->copy->match.function;
	const struct node *statement = &solver->function->nodes[node];
	return solver_has_pieces(solver) && statement->first_sibling == node &&
	       build_line(solver->build, function, statement->position.line) & LINE_HAS_CODE;
}

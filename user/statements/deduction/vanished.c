/*
 * A small function may be inlined so well that the debug information has no word of it. If a
 * statement that ran calls a function of the sources by name, and has neither a copy of it nor a
 * call instruction, the function ran there all the same. In C++ the name may mean several.
 */
#include "statements/deduction/call_code.h"
#include "statements/deduction/deduction.h"

enum {
	DEEPEST_VANISHED = 8,
	MOST_NAMESAKES = 64,
};

/* It takes the arguments. */
static void queue_call(struct solver *solver, uint32_t node, struct known_function *callee,
		       struct known_value *arguments, enum doubt doubt, uint32_t depth)
{
	struct vanished_call call = { callee, solver->copy->scope, depth, NULL, arguments };
	FOR_EACH(share, solver->shares)
		if (share->node == node)
			arrput(call.slices, slice_unseen(share->weight, doubt));
	FOR_EACH(share, solver->doubts)
		if (share->node == node)
			arrput(call.slices, slice_unseen(share->weight, DOUBT_NO_TRACE));
	arrput(solver->vanished, call);
}

/* Another library's leaves a call. */
static bool may_be_foreign_member(const struct solver *solver, const struct node *node,
				  const struct named_call *call)
{
	return call->is_on_object &&
	       (call->may_be_foreign || call->is_virtual || solver_calls_unknown_at(solver, node));
}

/* A static function of the caller's own file hides any other. */
static struct known_function *only_meaning(const struct solver *solver, const struct node *node,
					   struct known_function *first,
					   const struct named_call *call)
{
	uint32_t file = solver->copy->match.function->file;
	if (solver_is_cplusplus(solver))
		return !build_next_meaning(solver->build, first, call) &&
				       !may_be_foreign_member(solver, node, call)
			       ? first
			       : NULL;
	for (struct known_function *function = first; function;
	     function = build_next_namesake(solver->build, function))
		if (function->file == file)
			return function;
	return build_next_namesake(solver->build, first) ? NULL : first;
}

static bool may_mean_library(const struct solver *solver, const struct named_call *call)
{
	return solver_is_cplusplus(solver) &&
	       (call->has_unknown_scope || (!call->class_name && call_may_be_builtin(call)));
}

/* As where another of its calls has thrown each time, perhaps before this one. */
static bool has_never_ended(const struct solver *solver, uint32_t index)
{
	const struct node *node = &solver->function->nodes[index];
	if (!solver->facts[index].call_count || node->edge_count != 1)
		return false;
	const struct node_facts *next = &solver->facts[node_successor(solver->function, index, 0)];
	return !next->total && !next->doubt;
}

static bool is_doubtful(const struct solver *solver, uint32_t index, const struct named_call *call,
			const struct known_function *callee)
{
	/* Its call may have been merged with another's. Any way through it may then have run. */
	bool may_be_called =
		build_function(solver->build, callee)->has_own_code && callee->source->calls;
	return solver->function->nodes[index].is_opaque || may_be_called ||
	       may_mean_library(solver, call) || has_never_ended(solver, index);
}

static void guess(struct solver *solver, uint32_t node, struct known_function *meaning,
		  uint32_t depth)
{
	if (meaning->source == solver->function || hmgeti(solver->guessed, meaning) >= 0)
		return;
	hmput(solver->guessed, meaning, true);
	queue_call(solver, node, meaning, NULL, DOUBT_NO_TRACE, depth);
}

/* A decision seldom vanishes, so the meanings that have none rule out the others. */
static void guess_slight(struct solver *solver, uint32_t node, struct known_function *meaning,
			 const struct named_call *call, uint32_t depth)
{
	struct known_function *slight[MOST_NAMESAKES];
	size_t count = 0;
	bool all_decide = true;
	for (size_t left = MOST_NAMESAKES; meaning && left > 0;
	     meaning = build_next_meaning(solver->build, meaning, call), left--) {
		if (meaning->is_listed && meaning->source != solver->function &&
		    function_is_slight(meaning->source)) {
			slight[count++] = meaning;
			all_decide &= function_decides(meaning->source);
		}
	}
	for (size_t i = 0; i < count; i++)
		if (all_decide || !function_decides(slight[i]->source))
			guess(solver, node, slight[i], depth);
}

/* As a container's `size` does, whose name is then the library's too. */
static bool wraps_namesake(const struct source_function *function)
{
	FOR_EACH(call, function->calls)
		if (call->name == function->name && call->is_on_object)
			return true;
	return false;
}

/* Whether the call cannot have been merged with another statement's, as there was no such call. */
static bool is_uncalled(const struct solver *solver, uint32_t node,
			const struct known_function *meaning, const struct named_call *call)
{
	const struct built_function *built = build_function(solver->build, meaning);
	if (!built->is_listed || built->is_folded ||
	    (call->is_on_object && wraps_namesake(meaning->source)))
		return false;
	if (solver->facts[node].total && !built->has_run)
		return true;
	return !built->is_called && !built->is_inlined && !call->is_on_object &&
	       meaning->file == solver->copy->match.function->file;
}

/* A function of any size leaves nothing if the compiler knows its result, as for a test's
 * constants. */
static bool may_be_worked_out(const struct solver *solver, uint32_t node,
			      const struct known_function *meaning, const struct named_call *call)
{
	const struct node *statement = &solver->function->nodes[node];
	/* A test's macro that cannot fail has lost the call that would say so. */
	if (call->is_on_object && statement->hides_decisions && !statement->is_assertion)
		return false;
	for (size_t left = MOST_NAMESAKES; meaning;
	     meaning = build_next_meaning(solver->build, meaning, call))
		if (!is_uncalled(solver, node, meaning, call) || !left--)
			return false;
	return !may_mean_library(solver, call);
}

/* Where its statement may not have made the call, it has to be small or a leaf. */
static bool is_worth_following(const struct solver *solver, uint32_t index,
			       const struct known_function *callee)
{
	return (solver->facts[index].total && !solver->function->nodes[index].is_opaque) ||
	       function_is_slight(callee->source) || !callee->source->calls;
}

static void find_at(struct solver *solver, uint32_t index, const struct named_call *call,
		    uint32_t depth)
{
	const struct node *node = &solver->function->nodes[index];
	struct known_function *caller = solver->copy->match.function;
	struct known_function *first = build_first_meaning(solver->build, caller, call);
	if (!first)
		return;
	if (solver_has_unseen_guess(solver, index, call))
		return guess_slight(solver, index, first, call, depth);
	if (solver_call_has_copy(solver, node, call))
		return;
	bool is_real = build_call_is_real(solver->build, caller, call);
	bool is_worked_out = may_be_worked_out(solver, index, first, call);
	if ((is_real && !is_worked_out) || solver_call_may_have_site(solver, node, first, call))
		return;
	struct known_function *only = only_meaning(solver, node, first, call);
	if (only && (!only->is_listed || only->source == solver->function))
		return;
	if (only && !is_real && is_worth_following(solver, index, only))
		return queue_call(solver, index, only, solver_arguments_of(solver, call),
				  is_doubtful(solver, index, call, only) ? DOUBT_NO_TRACE
									 : DOUBT_NONE,
				  depth);
	if (!is_real)
		guess_slight(solver, index, first, call, depth);
	for (; is_worked_out && first; first = build_next_meaning(solver->build, first, call))
		if (is_real || !function_is_slight(first->source))
			guess(solver, index, first, depth);
}

void solver_find_vanished(struct solver *solver, uint32_t depth)
{
	const struct source_function *function = solver->function;
	for (uint32_t i = 0; depth < DEEPEST_VANISHED && i < arrlenu(function->nodes); i++) {
		const struct node *node = &function->nodes[i];
		for (uint32_t k = 0;
		     (solver->facts[i].total || solver->facts[i].doubt) && k < node->call_count;
		     k++)
			find_at(solver, i, &function->calls[node->first_call + k], depth + 1);
	}
}

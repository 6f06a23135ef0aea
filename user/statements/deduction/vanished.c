/*
 * A small function may be inlined so well that the debug information has no word of it. If a
 * statement that ran calls a function of the sources by name, and has neither a copy of it nor a
 * call instruction, the function ran there all the same. In C++ the name may mean several.
 */
#include "statements/deduction/deduction.h"

#include <sys/param.h>

enum {
	DEEPEST_VANISHED = 8,
	MOST_NAMESAKES = 64,
};

static bool is_in_statement(const struct node *node, uint32_t other)
{
	return other != NO_INDEX && other >= node->first_sibling && other <= node->last_sibling;
}

static uint32_t line_at(const struct solver *solver, struct place place)
{
	return catalog_line_at(solver->catalog, solver->copy->match.function, place);
}

static bool has_copy(const struct solver *solver, const struct node *node, const char *name)
{
	FOR_EACH(index, solver->copy->children) {
		const struct copy *child = &solver->copies->all[*index];
		const struct scope *scope = &solver->proc->scopes[child->scope];
		if ((is_in_statement(node, child->call_node) ||
		     line_at(solver, scope->call) == node->position.line) &&
		    (child->match.function ? child->match.function->source->name == name
					   : symbol_has_name(scope->name, name)))
			return true;
	}
	return false;
}

static bool is_on_line(const struct solver *solver, const struct node *node, uint32_t line)
{
	const struct span *span = function_span_at(solver->function, (struct position){ line, 0 });
	return line == node->position.line || (span && is_in_statement(node, span->node));
}

/* A callee that is not known may be any that has code. A split part that never ran is no call. */
static bool may_call(const struct solver *solver, const struct call_site *site,
		     const struct node *node, const char *name, bool has_code)
{
	if (site->callee == NO_INDEX)
		return has_code && is_on_line(solver, node, line_at(solver, site->place));
	const struct proc *callee = &solver->catalog->profile->procs[site->callee];
	return symbol_has_name(callee->name, name) &&
	       (callee->calls || !proc_is_split_part(callee));
}

static bool has_call(const struct solver *solver, const struct node *node,
		     const struct known_function *meaning, const struct named_call *call)
{
	bool has_code = call->is_virtual;
	for (; meaning && !has_code; meaning = function_next_meaning(meaning, call))
		has_code = meaning->has_own_code || !meaning->is_listed || meaning->is_folded;
	const struct node *nodes = solver->function->nodes;
	uint32_t last_line = MAX(nodes[node->last_sibling].position.line, node->position.line) + 3;
	FOR_EACH(site, solver->proc->sites)
		if (solver->index != NO_INDEX && line_at(solver, site->place) <= last_line &&
		    line_at(solver, site->place) + 1 >= nodes[node->first_sibling].position.line &&
		    copy_of_scope(solver->copies, site->place.scope) == solver->index &&
		    may_call(solver, site, node, call->name, has_code))
			return true;
	return false;
}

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

/* A static function of the caller's own file hides any other. */
static struct known_function *only_meaning(const struct solver *solver,
					   struct known_function *first,
					   const struct named_call *call)
{
	uint32_t file = solver->copy->match.function->file;
	if (solver_is_cplusplus(solver))
		return !function_next_meaning(first, call) && !call->is_on_object ? first : NULL;
	for (struct known_function *function = first; function; function = function->namesake)
		if (function->file == file)
			return function;
	return first->namesake ? NULL : first;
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
	bool may_be_called = callee->has_own_code && callee->source->calls;
	return solver->function->nodes[index].is_opaque || may_be_called ||
	       may_mean_library(solver, call) || has_never_ended(solver, index);
}

/* A small function or a leaf may, and so may another if none of its callers has a word of it. */
static bool may_leave_nothing(const struct solver *solver, const struct named_call *call,
			      const struct known_function *callee)
{
	if (function_is_slight(callee->source) || !callee->source->calls)
		return true;
	return !callee->is_inlined && !callee->is_called &&
	       !catalog_call_leaves_code(solver->catalog, solver->copy->match.function, call);
}

/* A decision seldom vanishes, so the meanings that have none rule out the others. */
static void guess_meanings(struct solver *solver, uint32_t node, struct known_function *meaning,
			   const struct named_call *call, uint32_t depth)
{
	struct known_function *slight[MOST_NAMESAKES];
	size_t count = 0;
	bool all_decide = true;
	for (size_t left = MOST_NAMESAKES; meaning && left > 0;
	     meaning = function_next_meaning(meaning, call), left--) {
		if (meaning->is_listed && meaning->source != solver->function &&
		    function_is_slight(meaning->source)) {
			slight[count++] = meaning;
			all_decide &= function_decides(meaning->source);
		}
	}
	for (size_t i = 0; i < count; i++) {
		if (hmgeti(solver->guessed, slight[i]) < 0 &&
		    (all_decide || !function_decides(slight[i]->source))) {
			hmput(solver->guessed, slight[i], true);
			queue_call(solver, node, slight[i], NULL, DOUBT_NO_TRACE, depth);
		}
	}
}

static void find_at(struct solver *solver, uint32_t index, const struct named_call *call,
		    uint32_t depth)
{
	const char *name = call->name;
	const struct node *node = &solver->function->nodes[index];
	struct known_function *first =
		catalog_first_meaning(solver->catalog, solver->copy->match.function, call);
	if (!first || has_copy(solver, node, name))
		return;
	struct known_function *caller = solver->copy->match.function;
	struct known_function *only = only_meaning(solver, first, call);
	bool is_never_called = only && !only->is_called && only->file == caller->file;
	if ((!is_never_called && catalog_call_is_real(solver->catalog, caller, call)) ||
	    has_call(solver, node, first, call))
		return;
	bool is_certain = solver->facts[index].total && !node->is_opaque;
	if (only && (!only->is_listed || only->source == solver->function))
		return;
	if (!only || (!is_certain && !may_leave_nothing(solver, call, only)))
		return guess_meanings(solver, index, first, call, depth);
	enum doubt doubt = is_doubtful(solver, index, call, only) ? DOUBT_NO_TRACE : DOUBT_NONE;
	queue_call(solver, index, only, solver_arguments_of(solver, call), doubt, depth);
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

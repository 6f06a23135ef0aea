#include "statements/deduction/call_code.h"

#include <sys/param.h>

static bool is_in_statement(const struct node *node, uint32_t other)
{
	return other != NO_INDEX && other >= node->first_sibling && other <= node->last_sibling;
}

static uint32_t line_at(const struct solver *solver, struct place place)
{
	return catalog_line_at(solver->catalog, solver->copy->match.function, place);
}

/* One that has no place is the call of several statements. */
static size_t count_copies(const struct solver *solver, const struct node *node, const char *name)
{
	size_t count = 0;
	FOR_EACH(index, solver->copy->children) {
		const struct copy *child = &solver->copies->all[*index];
		const struct scope *scope = &solver->proc->scopes[child->scope];
		if ((is_in_statement(node, child->call_node) || !scope->call.line ||
		     line_at(solver, scope->call) == node->position.line) &&
		    (child->match.function ? child->match.function->source->name == name
					   : symbol_has_name(scope->name, name)))
			count++;
	}
	return count;
}

/* Of the same name in its node. Each may have left a copy. */
static size_t count_earlier_calls(const struct solver *solver, const struct node *node,
				  const struct named_call *call)
{
	size_t count = 0;
	for (const struct named_call *other = &solver->function->calls[node->first_call];
	     other < call; other++)
		count += other->name == call->name;
	return count;
}

static bool is_on_line(const struct solver *solver, const struct node *node, uint32_t line)
{
	const struct span *span = function_span_at(solver->function, (struct position){ line, 0 });
	return line == node->position.line || (span && is_in_statement(node, span->node));
}

/* Of a site without a callee. The PLT leads to a private function only by a resolver, and then
 * always. */
static bool may_reach(const struct call_site *site, const struct built_function *function)
{
	if (!function->is_listed || function->is_folded)
		return true;
	return site->kind == CALL_OUT
		       ? function->is_exported || (function->has_run && !function->is_called)
		       : function->has_own_code;
}

/* Its callee, if that is known and has the call's name; or NULL. */
static const struct proc *named_callee(const struct solver *solver, const struct call_site *site,
				       const struct named_call *call)
{
	if (site->callee == NO_INDEX)
		return NULL;
	const struct proc *callee = &solver->catalog->profile->procs[site->callee];
	return symbol_has_name(callee->name, call->name) ? callee : NULL;
}

/* A split part that never ran is no call. */
static bool may_call(const struct solver *solver, const struct call_site *site,
		     const struct node *node, const struct known_function *meaning,
		     const struct named_call *call)
{
	if (site->callee != NO_INDEX) {
		const struct proc *callee = named_callee(solver, site, call);
		return callee && (callee->calls || !proc_is_split_part(callee));
	}
	if (!is_on_line(solver, node, line_at(solver, site->place)))
		return false;
	/* One on an object may be the library's. */
	if (call->is_virtual ||
	    (call->is_on_object && build_function(solver->build, meaning)->has_own_code))
		return true;
	while (meaning && !may_reach(site, build_function(solver->build, meaning)))
		meaning = build_next_meaning(solver->build, meaning, call);
	return meaning;
}

static bool has_call(const struct solver *solver, const struct node *node,
		     const struct known_function *meaning, const struct named_call *call)
{
	const struct node *nodes = solver->function->nodes;
	uint32_t last_line = MAX(nodes[node->last_sibling].position.line, node->position.line) + 3;
	FOR_EACH(site, solver->proc->sites)
		if (solver->index != NO_INDEX && line_at(solver, site->place) <= last_line &&
		    line_at(solver, site->place) + 1 >= nodes[node->first_sibling].position.line &&
		    copy_of_scope(solver->copies, site->place.scope) == solver->index &&
		    may_call(solver, site, node, meaning, call))
			return true;
	return false;
}

/*
 * Statements may share a call, which has the position of one or none. A small leaf rather vanishes.
 */
static bool may_be_shared(const struct solver *solver, const struct source_function *meaning,
			  const struct named_call *call)
{
	if (solver->index == NO_INDEX || (!meaning->calls && function_is_slight(meaning)))
		return false;
	FOR_EACH(site, solver->proc->sites) {
		const struct proc *callee = named_callee(solver, site, call);
		if (callee && callee->calls &&
		    (!site->place.line || solver->proc->evidence.marks_statements))
			return true;
	}
	return false;
}

bool solver_call_has_copy(const struct solver *solver, const struct node *node,
			  const struct named_call *call)
{
	return count_copies(solver, node, call->name) > count_earlier_calls(solver, node, call);
}

bool solver_call_may_have_site(const struct solver *solver, const struct node *node,
			       const struct known_function *meaning, const struct named_call *call)
{
	return has_call(solver, node, meaning, call) ||
	       may_be_shared(solver, meaning->source, call);
}

bool solver_calls_unknown_at(const struct solver *solver, const struct node *node)
{
	FOR_EACH(site, solver->proc->sites)
		if (site->callee == NO_INDEX &&
		    is_on_line(solver, node, line_at(solver, site->place)))
			return true;
	return false;
}

static uint64_t count_made(const struct proc *proc, const struct call_site *site)
{
	const struct point *block = NULL;
	FOR_EACH(point, proc->points)
		if (point->kind == POINT_BLOCK && point->vaddr <= site->vaddr &&
		    (!block || point->vaddr > block->vaddr))
			block = point;
	return block ? block->count : 0;
}

static uint64_t count_entered(const struct solver *solver, const struct copy *copy)
{
	uint64_t count = 0;
	FOR_EACH(slice, copy->slices)
		if (slice->start == AT_CALLER)
			count = count_add(count, solver->counts->weights.all[slice->weight].total);
	return count;
}

bool solver_has_unseen_guess(const struct solver *solver, uint32_t index,
			     const struct named_call *call)
{
	const struct node *node = &solver->function->nodes[index];
	if (!call->is_virtual || !solver->proc->evidence.marks_statements ||
	    solver->index == NO_INDEX)
		return false;
	uint64_t seen = 0;
	bool has_site = false;
	FOR_EACH(site, solver->proc->sites) {
		if (site->kind == CALL_INDIRECT &&
		    copy_of_scope(solver->copies, site->place.scope) == solver->index &&
		    is_on_line(solver, node, line_at(solver, site->place))) {
			has_site = true;
			seen = count_add(seen, count_made(solver->proc, site));
		}
	}
	FOR_EACH(other, solver->copy->children) {
		const struct copy *child = &solver->copies->all[*other];
		if (is_in_statement(node, child->call_node) && child->match.function &&
		    child->match.function->source->name == call->name)
			seen = count_add(seen, count_entered(solver, child));
	}
	return has_site && seen < solver->facts[index].total;
}

#include "statements/copies.h"

#include "base/search.h"
#include "statements/catalog/folding.h"

#include <sys/param.h>

struct call_entry {
	struct call_key {
		const char *name;
		uint32_t parent;
		uint32_t line;
		uint32_t column;
		uint32_t is_ordinary;
	} key;
	uint32_t value;
};

const struct span *copy_span_at(const struct catalog *catalog, const struct copy *copy,
				struct place place, uint32_t column)
{
	const struct known_function *function = copy->match.function;
	uint32_t line = function ? catalog_line_at(catalog, function, place) : 0;
	const struct span *span =
		line ? function_span_at(function->source, (struct position){ line, column }) : NULL;
	return span && span->node != NO_INDEX ? span : NULL;
}

/* gcc says where statements begin, and is careless about where instructions come from. */
static enum presence landmark_presence(const struct copies *copies, const struct landmark *landmark)
{
	switch (landmark->kind) {
	case LANDMARK_CALL:
		return HAS_CALL;
	case LANDMARK_STATEMENT:
		return HAS_MARK;
	case LANDMARK_BRANCH:
		return HAS_BRANCH;
	case LANDMARK_INSTRUCTION:
		return copies->all[landmark->place.scope + 1].has_marks ? ABSENT : HAS_INSTRUCTIONS;
	default:
		return ABSENT;
	}
}

uint32_t copies_child_toward(const struct copies *copies, uint32_t outer, uint32_t inner)
{
	const struct copy *all = copies->all;
	if (inner == outer)
		return outer;
	while (all[inner].depth > all[outer].depth + 1)
		inner = all[inner].parent;
	return all[inner].parent == outer ? inner : NO_INDEX;
}

bool copy_is_straight(const struct copies *copies, const struct copy *copy)
{
	if (copy->match.function && function_decides(copy->match.function->source))
		return false;
	FOR_EACH(child, copy->children)
		if (!copy_is_straight(copies, &copies->all[*child]))
			return false;
	return true;
}

static void find_ordinary(struct copies *copies, const bool *cleanups)
{
	const struct proc *proc = copies->proc;
	FOR_EACH(block, proc->evidence.blocks)
		for (uint32_t i = 0;
		     i < block->landmark_count && !cleanups[block - proc->evidence.blocks]; i++)
			copies->all[proc->evidence.landmarks[block->first_landmark + i]
					    .place.scope +
				    1]
				.is_ordinary = true;
	for (size_t i = arrlenu(proc->scopes); i-- > 0;)
		copies->all[proc->scopes[i].call.scope + 1].is_ordinary |=
			copies->all[i + 1].is_ordinary;
}

static bool is_system(const struct catalog *catalog, const struct copy *copy)
{
	return !copy->match.function || catalog->files[copy->match.function->file].is_system;
}

/* gcc may put a call at the end of its expression, and one in a `return` at the end of its
 * function. */
static uint32_t calling_node(const struct source_function *caller, uint32_t placed,
			     const struct copy *copy)
{
	const struct source_function *callee =
		copy->match.function ? copy->match.function->source : NULL;
	if (!callee || callee->is_called_unnamed || caller->is_coroutine ||
	    node_makes_call(caller, placed, callee->name))
		return placed;
	const struct node *node = &caller->nodes[placed];
	uint32_t found = placed,
		 last = placed == EXIT_NODE ? arrlenu(caller->nodes) - 1 : node->last_sibling;
	for (uint32_t at = node->first_sibling; at <= last; at++) {
		if (!node_makes_call(caller, at, callee->name))
			continue;
		if (found != placed)
			return placed;
		found = at;
	}
	return found;
}

static bool is_at_closing_brace(const struct catalog *catalog, const struct copy *parent,
				const struct scope *scope)
{
	const struct known_function *caller = parent->match.function;
	return caller &&
	       !position_compare(caller->source->end,
				 (struct position){ catalog_line_at(catalog, caller, scope->call),
						    scope->call_column });
}

/* A destructor is called where no statement says so, and an opaque node may call any number of
 * times. */
static void place_call(const struct catalog *catalog, struct copy *copy, const struct copy *parent,
		       const struct scope *scope)
{
	const struct span *span = copy_span_at(catalog, parent, scope->call, scope->call_column);
	if ((!span && !is_at_closing_brace(catalog, parent, scope)) ||
	    symbol_is_destructor(scope->name) || copy->is_later_piece)
		return;
	uint32_t index =
		calling_node(parent->match.function->source, span ? span->node : EXIT_NODE, copy);
	if (index == EXIT_NODE)
		return;
	const struct node *node = &parent->match.function->source->nodes[index];
	if (!copy->is_ordinary && parent->is_ordinary && !node->in_handler && copy->presence)
		return;
	copy->call_node = index;
	bool is_promise = index <= HEADING_NODE && parent->match.function->source->is_coroutine;
	if (is_promise)
		copy->call_node = NO_INDEX;
	copy->is_tied = !is_promise && !node->is_opaque && node->kind != NODE_WAYPOINT &&
			(!is_system(catalog, parent) || is_system(catalog, copy));
}

/* They have no name, and their parent is the scope's own copy. */
static struct call_entry *find_indirect_calls(const struct proc *proc)
{
	AUTO(arrfree) uint64_t *addresses = NULL;
	FOR_EACH(site, proc->sites)
		if (site->kind == CALL_INDIRECT)
			arrput(addresses, site->vaddr);
	ARRAY_SORT(addresses, compare_leading_address);
	struct call_entry *calls = NULL;
	FOR_EACH(block, addresses ? proc->evidence.blocks : NULL) {
		if (!block->landmark_count)
			continue;
		const struct landmark *last = &proc->evidence.landmarks[block_last_landmark(block)];
		uint64_t vaddr = proc->points[block->point].vaddr + last->offset;
		struct call_key key = { NULL, last->place.scope + 1, last->place.line, last->column,
					true };
		if (bsearch(&vaddr, addresses, arrlenu(addresses), sizeof(vaddr),
			    compare_leading_address))
			hmput(calls, key, 0);
	}
	return calls;
}

/* gcc inlines its guess at the target of a virtual call, and keeps the call for a wrong guess. */
static bool is_guessed(const struct copy *copy, const struct scope *scope,
		       struct call_entry **calls)
{
	const struct known_function *function = copy->match.function;
	struct call_key key = { NULL, scope->call.scope + 1, scope->call.line, scope->call_column,
				true };
	return function && function->source->is_member && !function->source->is_constructor &&
	       hmgeti(*calls, key) >= 0;
}

/* gcc calls it at the heading. It may be that of another instantiation, which is just like it. */
static bool is_split_part(const struct catalog *catalog, const struct copy *copy,
			  const struct copy *parent, const struct scope *scope)
{
	const struct known_function *function = copy->match.function;
	if (!function || function != parent->match.function || !scope->call_column ||
	    symbol_is_destructor(scope->name))
		return false;
	struct position call = { catalog_line_at(catalog, function, scope->call),
				 scope->call_column };
	return position_compare(call, function->source->start) >= 0 &&
	       position_compare(call, function->source->body) < 0;
}

static void add_to_tree(struct catalog *catalog, struct copies *copies, uint32_t index,
			struct call_entry **calls)
{
	struct copy *copy = &copies->all[index];
	const struct scope *scope = &copies->proc->scopes[copy->scope];
	copy->parent = copy_of_scope(copies, scope->call.scope);
	struct copy *parent = &copies->all[copy->parent];
	copy->depth = parent->depth + 1;
	if (scope_is_split_part(copies->proc, scope) ||
	    (copies->proc->evidence.marks_statements &&
	     is_split_part(catalog, copy, parent, scope))) {
		copy->original = copy->parent;
		return;
	}
	copy->is_folded =
		copy->match.function && scope_is_folded(catalog, copies->proc, copy->scope);
	place_call(catalog, copy, parent, scope);
	copy->is_tied = copy->is_tied && !is_guessed(copy, scope, calls);
	struct call_key key = { scope->name, copy->parent, scope->call.line, scope->call_column,
				copy->is_ordinary };
	if (copy->is_tied && scope->call_column) {
		if (hmgeti(*calls, key) < 0)
			hmput(*calls, key, index);
		copy->original = hmget(*calls, key);
	}
	if (copy->original == index)
		arrput(parent->children, index);
}

static void add_presence(struct copies *copies, bool merges)
{
	const struct proc *proc = copies->proc;
	FOR_EACH(landmark, proc->evidence.landmarks) {
		uint32_t scope = landmark->place.scope;
		struct copy *copy = &copies->all[merges ? copy_of_scope(copies, scope) : scope + 1];
		copy->presence =
			MAX(copy->presence, copies->presences[landmark - proc->evidence.landmarks]);
		if (merges)
			arrput(copy->landmarks, landmark - proc->evidence.landmarks);
	}
	for (size_t i = arrlenu(copies->all); i-- > 1;) {
		struct copy *copy = &copies->all[i];
		struct copy *parent =
			&copies->all[merges ? copy->parent : proc->scopes[i - 1].call.scope + 1];
		copy->catches |= copy->match.function && copy->match.function->source->has_handlers;
		copy->is_tied &= !copy->catches;
		parent->presence = MAX(parent->presence, copy->presence);
		parent->catches |= copy->catches;
	}
}

/* An inlined piece may go by its function's plain name. */
static bool is_later_piece(const struct copies *copies, const struct copy *copy)
{
	if (copy->scope == NO_INDEX)
		return symbol_is_later_piece(copies->proc->name);
	const struct scope *scope = &copies->proc->scopes[copy->scope];
	const struct known_function *function = copy->match.function;
	return function && function->source->is_coroutine &&
	       (symbol_is_later_piece(scope->name) ||
		copies->all[scope->call.scope + 1].match.function == function);
}

/* A header may be included again and again, to make a function of its own each time. */
static bool is_variant(const struct proc *proc, const struct copy *copy)
{
	const struct known_function *function = copy->match.function;
	return function && function->source->is_named_by_macro &&
	       !symbol_has_name(copy->scope == NO_INDEX ? proc->name
							: proc->scopes[copy->scope].name,
				function->source->name);
}

struct copies copies_new(struct catalog *catalog, const struct proc *proc)
{
	struct copies copies = { .proc = proc };
	for (uint32_t i = 0; i <= arrlenu(proc->scopes); i++) {
		struct copy copy = {
			.scope = i - 1, .parent = NO_INDEX, .original = i, .call_node = NO_INDEX
		};
		copy.match = catalog_match(catalog, proc, copy.scope);
		if (!proc->evidence.blocks)
			copy.match.function = NULL;
		copy.has_marks = proc->evidence.marks_statements &&
				 (!copy.match.function ||
				  build_function(catalog_build(catalog, proc), copy.match.function)
					  ->has_marks);
		copy.is_folded = !i && copy.match.function && copy.match.is_folded;
		copy.is_later_piece = is_later_piece(&copies, &copy);
		copy.is_variant = is_variant(proc, &copy);
		arrput(copies.all, copy);
	}
	return copies;
}

void copies_link(struct catalog *catalog, struct copies *copies, const struct traces *traces)
{
	const struct landmark *landmarks = copies->proc->evidence.landmarks;
	copies->presences = xmalloc(arrlenu(landmarks));
	FOR_EACH(landmark, landmarks)
		copies->presences[landmark - landmarks] = landmark_presence(copies, landmark);
	find_ordinary(copies, traces->cleanups);
	add_presence(copies, false);
	struct call_entry *calls =
		copies->proc->evidence.marks_statements ? find_indirect_calls(copies->proc) : NULL;
	for (uint32_t i = 1; i < arrlenu(copies->all); i++)
		add_to_tree(catalog, copies, i, &calls);
	hmfree(calls);
	add_presence(copies, true);
}

void copies_release(struct copies *copies)
{
	FOR_EACH(copy, copies->all) {
		arrfree(copy->children);
		arrfree(copy->landmarks);
		arrfree(copy->slices);
		arrfree(copy->arguments);
		arrfree(copy->answers);
	}
	arrfree(copies->all);
	free(copies->presences);
}

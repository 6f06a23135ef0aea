/*
 * A compiler or a linker may keep one of several identical functions, and call it for all. The
 * others then have no code, and the counts of the one that is left are not its own. They are known
 * by being spelled alike, or by being other symbols for its code. Only calls that ran matter.
 */
#include "statements/folding.h"

#include "base/search.h"
#include "statements/counts.h"

struct fingerprint_entry {
	uint64_t key;
	struct known_function *value;
};

struct symbol_entry {
	const char *key;
	struct known_function *value;
};

static bool is_codeless(const struct known_function *function)
{
	return function->is_listed && !function->is_claimed;
}

/* It may be inlined elsewhere, but no call can lead to it. */
static bool is_twin(const struct known_function *function, const struct known_function *other)
{
	return other != function && other->is_listed && !other->has_own_code &&
	       other->source->fingerprint == function->source->fingerprint;
}

static bool is_codeless_twin(const struct known_function *function,
			     const struct known_function *other)
{
	return is_twin(function, other) && is_codeless(other);
}

/* gcc may also keep a twin's code, and only lead the calls of its own unit to the other. */
static bool is_bypassed_twin(const struct known_function *function,
			     const struct known_function *other)
{
	return other != function && other->has_own_code && !other->is_called_nearby &&
	       !other->is_inlined && other->file == function->file &&
	       other->source->fingerprint == function->source->fingerprint;
}

static bool is_same(const struct known_function *function, const struct known_function *other)
{
	return function == other;
}

static bool is_alias(const struct known_function *function, const struct known_function *other)
{
	return other->alias_of == function;
}

static bool is_unfolded_alias(const struct known_function *function,
			      const struct known_function *other)
{
	return is_alias(function, other) && !other->is_folded;
}

static int compare_lines(const void *left, const void *right)
{
	const struct statement_line *a = left, *b = right;
	return COMPARE(a->line, b->line);
}

typedef bool meaning_test(const struct known_function *function,
			  const struct known_function *other);

struct call_search {
	struct catalog *catalog;
	const struct known_function *caller;
	const struct known_function *callee;
	meaning_test *test;
};

/* The first function that passes the test, of those that some nodes may call. */
static struct known_function *find_in_nodes(struct call_search search, uint32_t first,
					    uint32_t last)
{
	const struct source_function *source = search.caller->source;
	for (const struct node *node = &source->nodes[first]; node <= &source->nodes[last];
	     node++) {
		for (uint32_t i = 0; i < node->call_count; i++) {
			const struct named_call *call = &source->calls[node->first_call + i];
			struct known_function *other =
				catalog_first_meaning(search.catalog, search.caller, call);
			while (other && !search.test(search.callee, other))
				other = function_next_meaning(other, call);
			if (other)
				return other;
		}
	}
	return NULL;
}

static struct known_function *find_on_line(struct call_search search, uint32_t line)
{
	const struct source_function *source = search.caller->source;
	size_t end =
		COUNT_UP_TO(source->lines, &(struct statement_line){ .line = line }, compare_lines);
	struct known_function *found = NULL;
	for (size_t at = end;
	     !found && at > 0 && source->lines[at - 1].line == source->lines[end - 1].line; at--) {
		const struct node *listed = &source->nodes[source->lines[at - 1].node];
		found = find_in_nodes(search, listed->first_sibling, listed->last_sibling);
	}
	return found;
}

/* A call in a hollow function has no line, so it may be any of that function's. */
static struct known_function *meant_at(struct catalog *catalog, const struct proc *proc,
				       struct place call, const struct known_function *callee,
				       meaning_test *test)
{
	struct match match = catalog_match(catalog, proc, call.scope);
	struct call_search search = { catalog, match.function ?: match.hollowed, callee, test };
	if (!search.caller || !callee)
		return NULL;
	/* The caller's twin calls the callee's. */
	if (search.caller->is_folded && callee->twin && test(callee, callee->twin) &&
	    (test == is_twin || test == is_codeless_twin))
		return callee->twin;
	return match.function ? find_on_line(search, catalog_line_at(catalog, match.function, call))
			      : find_in_nodes(search, 0, arrlenu(search.caller->source->nodes) - 1);
}

/* The function without code that an inlined copy may stand for, or NULL. */
static struct known_function *folded_twin_of_scope(struct catalog *catalog, const struct proc *proc,
						   uint32_t scope)
{
	const struct known_function *function = catalog_match(catalog, proc, scope).function;
	if (!function || !function->twin || !proc->evidence.marks_statements)
		return NULL;
	return meant_at(catalog, proc, proc->scopes[scope].call, function, is_codeless_twin);
}

/* gcc calls a part that it has split off at its function's heading, even for another's that is just
 * like it. */
static bool is_folded_part(const struct catalog *catalog, const struct proc *proc, uint32_t scope)
{
	struct place call = proc->scopes[scope].call;
	const struct known_function *function = catalog_match(catalog, proc, scope).function,
				    *caller = catalog_match(catalog, proc, call.scope).function;
	return function && caller && caller != function && !function->source->is_lambda &&
	       catalog_line_at(catalog, function, call) == function->source->name_line &&
	       !function_holds(caller->source, catalog_line_at(catalog, caller, call));
}

bool scope_is_folded(struct catalog *catalog, const struct proc *proc, uint32_t scope)
{
	return folded_twin_of_scope(catalog, proc, scope) || is_folded_part(catalog, proc, scope);
}

/* gcc folds the parts that it has split off, too. Only its own function calls any other part. */
static void fold_part(struct known_function *function, struct known_function *caller)
{
	if (caller && caller != function &&
	    caller->source->fingerprint == function->source->fingerprint)
		caller->is_folded = function->is_folded = true;
}

/* `named_calls` has, for each procedure, the calls that name its function or an alias of it. */
static void classify_call(struct catalog *catalog, const struct context *context,
			  uint64_t *named_calls)
{
	const struct profile *profile = catalog->profile;
	const struct proc *callee = &profile->procs[context->proc];
	uint32_t parent =
		context->parent == NO_INDEX ? NO_INDEX : profile->contexts[context->parent].proc;
	if (parent == NO_INDEX || context->site >= arrlenu(profile->procs[parent].sites) ||
	    !context->calls)
		return;
	struct known_function *function = catalog_match(catalog, callee, NO_INDEX).function;
	if (function && proc_is_split_part(callee))
		fold_part(function,
			  catalog_match(catalog, &profile->procs[parent],
					profile->procs[parent].sites[context->site].place.scope)
				  .function);
	if (!function || (!function->twin && !function->has_lookalike && !callee->evidence.aliases))
		return;
	const struct proc *caller = &profile->procs[parent];
	struct place place = caller->sites[context->site].place;
	struct known_function *twin = meant_at(catalog, caller, place, function, is_twin);
	bool is_named = meant_at(catalog, caller, place, function, is_same);
	if (!twin && !is_named && callee->evidence.marks_statements &&
	    (twin = meant_at(catalog, caller, place, function, is_bypassed_twin)))
		twin->is_bypassed = true;
	if (twin && (callee->evidence.marks_statements || callee->evidence.aliases))
		twin->is_folded = function->is_folded = true;
	while ((twin = meant_at(catalog, caller, place, function, is_unfolded_alias)))
		twin->is_folded = function->is_folded = true;
	if (is_named || meant_at(catalog, caller, place, function, is_alias))
		named_calls[context->proc] = count_add(named_calls[context->proc], context->calls);
}

/* gcc leaves a symbol without lines, whose code is a copy or a jump. A linker leaves an alias. */
static void find_by_symbol(struct catalog *catalog, struct symbol_entry *codeless,
			   struct fingerprint_entry *claimed, const struct proc *proc,
			   uint64_t named_calls)
{
	struct match match = catalog_match(catalog, proc, NO_INDEX);
	struct known_function *function = match.function;
	struct known_function *twin = NULL;
	if (!function && proc->calls)
		twin = match.hollowed ?: shget(codeless, proc->name);
	if (twin) {
		struct known_function *original = hmget(claimed, twin->source->fingerprint);
		twin->is_folded = true;
		if (original && arrlenu(proc->sites) == 1 && proc->sites[0].callee != NO_INDEX &&
		    catalog_match(catalog, &catalog->profile->procs[proc->sites[0].callee],
				  NO_INDEX)
				    .function == original)
			original->is_folded = true;
	}
	FOR_EACH(alias, proc->evidence.aliases) {
		twin = shget(codeless, *alias);
		if (twin && function && proc->calls > named_calls)
			twin->is_folded = function->is_folded = true;
	}
}

static void link_aliases(struct catalog *catalog, struct symbol_entry *codeless,
			 const struct proc *proc)
{
	FOR_EACH(alias, proc->evidence.aliases) {
		struct known_function *twin = codeless ? shget(codeless, *alias) : NULL;
		if (twin)
			twin->alias_of = catalog_match(catalog, proc, NO_INDEX).function;
	}
}

static void find_inlined(struct catalog *catalog, const struct proc *proc)
{
	for (uint32_t scope = 0; proc->calls && scope < arrlenu(proc->scopes); scope++) {
		struct known_function *twin = folded_twin_of_scope(catalog, proc, scope);
		if (twin)
			twin->is_folded = true;
	}
}

static void claim_spelling(struct fingerprint_entry **claimed, struct known_function *function)
{
	struct known_function *earlier = hmget(*claimed, function->source->fingerprint);
	if (earlier)
		earlier->has_lookalike = function->has_lookalike = true;
	hmput(*claimed, function->source->fingerprint, function);
}

void catalog_find_folded(struct catalog *catalog)
{
	const struct profile *profile = catalog->profile;
	struct symbol_entry *codeless = NULL;
	struct fingerprint_entry *claimed = NULL, *without_code = NULL;
	FOR_EACH(file, catalog->files) {
		FOR_EACH(function, file->functions) {
			if (function->is_claimed)
				claim_spelling(&claimed, function);
			if (!function->is_listed || function->has_own_code)
				continue;
			hmput(without_code, function->source->fingerprint, function);
			shput(codeless, function->symbol, function);
		}
	}
	FOR_EACH(file, catalog->files)
		FOR_EACH(function, file->functions)
			function->twin = hmget(without_code, function->source->fingerprint);
	FOR_EACH(proc, profile->procs)
		link_aliases(catalog, codeless, proc);
	AUTO(free) uint64_t *named_calls = xcalloc(arrlenu(profile->procs), sizeof(*named_calls));
	FOR_EACH(context, profile->contexts)
		if (context->proc != NO_INDEX)
			classify_call(catalog, context, named_calls);
	for (size_t i = 0; codeless && i < arrlenu(profile->procs); i++) {
		find_by_symbol(catalog, codeless, claimed, &profile->procs[i], named_calls[i]);
		find_inlined(catalog, &profile->procs[i]);
	}
	shfree(codeless);
	hmfree(claimed);
	hmfree(without_code);
}

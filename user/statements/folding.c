/*
 * A compiler or a linker may keep one of several identical functions, and call it for all. The
 * others then have no code, and the counts of the one that is left are not its own. They are known
 * by being spelled alike, or by being other symbols for its code. Only calls that ran matter.
 * Each object is a build, which may have folded other functions than the next.
 */
#include "statements/folding.h"

#include "profile/packed.h"
#include "statements/counts.h"

struct fingerprint_entry {
	uint64_t key;
	struct known_function *value;
};

struct symbol_entry {
	const char *key;
	struct known_function **value;
};

/* What serves all builds. */
struct spellings {
	struct known_function **alike; /* Those that are spelled like another. */
	struct symbol_entry *symbols;  /* Those that are listed. */
};

struct build {
	const struct proc *first_proc;
	const struct proc *end_proc;
	uint32_t *contexts; /* Those of its procedures. */
};

static bool is_codeless(const struct known_function *function)
{
	return function->is_listed && !function->in_build.is_claimed;
}

/* It may be inlined elsewhere, but no call can lead to it. */
static bool is_twin(const struct known_function *function, const struct known_function *other)
{
	return other != function && other->is_listed && !other->in_build.has_own_code &&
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
	return other != function && other->in_build.has_own_code &&
	       !other->in_build.is_called_nearby && !other->in_build.is_inlined &&
	       other->file == function->file &&
	       other->source->fingerprint == function->source->fingerprint;
}

static bool is_same(const struct known_function *function, const struct known_function *other)
{
	return function == other;
}

static bool is_alias(const struct known_function *function, const struct known_function *other)
{
	return other->in_build.alias_of == function;
}

static bool is_unfolded_alias(const struct known_function *function,
			      const struct known_function *other)
{
	return is_alias(function, other) && !other->in_build.is_folded;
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
	size_t end = function_lines_up_to(source, line);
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
	if (search.caller->in_build.is_folded && callee->in_build.twin &&
	    test(callee, callee->in_build.twin) && (test == is_twin || test == is_codeless_twin))
		return callee->in_build.twin;
	return match.function ? find_on_line(search, catalog_line_at(catalog, match.function, call))
			      : find_in_nodes(search, 0, arrlenu(search.caller->source->nodes) - 1);
}

/* The function without code that an inlined copy may stand for, or NULL. */
static struct known_function *folded_twin_of_scope(struct catalog *catalog, const struct proc *proc,
						   uint32_t scope)
{
	const struct known_function *function = catalog_match(catalog, proc, scope).function;
	if (!function || !function->in_build.twin || !proc->evidence.marks_statements)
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

bool scope_is_folded(const struct catalog *catalog, const struct proc *proc, uint32_t scope)
{
	return catalog_match(catalog, proc, scope).is_folded ||
	       is_folded_part(catalog, proc, scope);
}

/* Where a part or a hollow function leads to another's code. Either may be NULL. */
static void fold_alike(struct known_function *function, struct known_function *caller)
{
	if (function && caller && caller != function &&
	    caller->source->fingerprint == function->source->fingerprint)
		caller->in_build.is_folded = function->in_build.is_folded = true;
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
	/* gcc folds the parts that it has split off, too. Only its own function calls any other. */
	if (proc_is_split_part(callee))
		fold_alike(function,
			   catalog_match(catalog, &profile->procs[parent],
					 profile->procs[parent].sites[context->site].place.scope)
				   .function);
	if (!function || (!function->in_build.twin && !function->in_build.has_lookalike &&
			  !callee->evidence.aliases))
		return;
	const struct proc *caller = &profile->procs[parent];
	struct place place = caller->sites[context->site].place;
	struct known_function *twin = meant_at(catalog, caller, place, function, is_twin);
	bool is_named = meant_at(catalog, caller, place, function, is_same);
	if (!twin && !is_named && callee->evidence.marks_statements &&
	    (twin = meant_at(catalog, caller, place, function, is_bypassed_twin)))
		twin->in_build.is_bypassed = true;
	if (twin && (callee->evidence.marks_statements || callee->evidence.aliases))
		twin->in_build.is_folded = function->in_build.is_folded = true;
	while ((twin = meant_at(catalog, caller, place, function, is_unfolded_alias)))
		twin->in_build.is_folded = function->in_build.is_folded = true;
	if (is_named || meant_at(catalog, caller, place, function, is_alias))
		named_calls[context->proc] = count_add(named_calls[context->proc], context->calls);
}

/* The function of that symbol, if the build has no code for it; or NULL. */
static struct known_function *codeless_named(struct spellings *spellings, const char *symbol)
{
	struct known_function **named = shget(spellings->symbols, symbol), *found = NULL;
	FOR_EACH(function, named)
		if (!(*function)->in_build.has_own_code)
			found = *function;
	return found;
}

/* gcc leaves a symbol without lines, whose code is a copy or a jump. A linker leaves an alias. */
static void find_by_symbol(struct catalog *catalog, struct spellings *spellings,
			   const struct proc *proc, uint64_t named_calls)
{
	struct match match = catalog_match(catalog, proc, NO_INDEX);
	struct known_function *function = match.function;
	struct known_function *twin = NULL;
	if (!function && proc->calls)
		twin = match.hollowed ?: codeless_named(spellings, proc->name);
	if (twin) {
		twin->in_build.is_folded = true;
		if (arrlenu(proc->sites) == 1)
			fold_alike(catalog_callee(catalog, proc->sites), twin);
	}
	FOR_EACH(alias, proc->evidence.aliases) {
		twin = codeless_named(spellings, *alias);
		if (twin && function && proc->calls > named_calls)
			twin->in_build.is_folded = function->in_build.is_folded = true;
	}
}

static void find_inlined(struct catalog *catalog, const struct proc *proc)
{
	for (uint32_t scope = 0; proc->calls && scope < arrlenu(proc->scopes); scope++) {
		struct known_function *twin = folded_twin_of_scope(catalog, proc, scope);
		if (twin)
			twin->in_build.is_folded = true;
	}
}

static void note_code(struct catalog *catalog, const struct proc *proc)
{
	for (uint32_t scope = NO_INDEX; scope + 1 <= arrlenu(proc->scopes); scope++) {
		struct known_function *function = catalog_match(catalog, proc, scope).function;
		if (!function)
			continue;
		function->in_build.is_claimed = true;
		function->in_build.has_own_code |= scope == NO_INDEX;
		function->in_build.is_inlined |= scope != NO_INDEX || proc_is_split_part(proc);
	}
	FOR_EACH(site, proc->sites) {
		struct known_function *callee = catalog_callee(catalog, site);
		if (callee && catalog_calls_nearby(catalog, proc, site, callee))
			callee->in_build.is_called_nearby = true;
	}
}

static void find_twins(const struct spellings *spellings)
{
	struct fingerprint_entry *claimed = NULL, *without_code = NULL;
	FOR_EACH(entry, spellings->alike) {
		struct known_function *function = *entry;
		uint64_t fingerprint = function->source->fingerprint;
		if (function->is_listed && !function->in_build.has_own_code)
			hmput(without_code, fingerprint, function);
		if (!function->in_build.is_claimed)
			continue;
		struct known_function *earlier = hmget(claimed, fingerprint);
		if (earlier)
			earlier->in_build.has_lookalike = function->in_build.has_lookalike = true;
		hmput(claimed, fingerprint, function);
	}
	FOR_EACH(function, spellings->alike)
		(*function)->in_build.twin = hmget(without_code, (*function)->source->fingerprint);
	hmfree(claimed);
	hmfree(without_code);
}

static void link_aliases(struct catalog *catalog, struct spellings *spellings,
			 const struct proc *proc)
{
	FOR_EACH(alias, proc->evidence.aliases) {
		struct known_function *twin = codeless_named(spellings, *alias);
		if (twin)
			twin->in_build.alias_of = catalog_match(catalog, proc, NO_INDEX).function;
	}
}

static void mark_copies(struct catalog *catalog, const struct proc *proc)
{
	struct match *matches =
		&catalog->matches[catalog->first_matches[proc_index(catalog->profile, proc)]];
	matches[0].is_folded = matches[0].function && matches[0].function->in_build.is_folded;
	for (uint32_t scope = 0; scope < arrlenu(proc->scopes); scope++)
		matches[scope + 1].is_folded = folded_twin_of_scope(catalog, proc, scope);
}

static void end_build(struct catalog *catalog)
{
	FOR_EACH(file, catalog->files) {
		FOR_EACH(function, file->functions) {
			struct in_build found = function->in_build;
			function->is_folded |= found.is_folded;
			function->is_folded_away |=
				found.is_folded && (!found.has_own_code || found.is_bypassed);
			function->in_build = (struct in_build){ 0 };
		}
	}
}

static void find_in_build(struct catalog *catalog, struct spellings *spellings,
			  const struct build *build, uint64_t *named_calls)
{
	const struct profile *profile = catalog->profile;
	for (const struct proc *proc = build->first_proc; proc < build->end_proc; proc++)
		note_code(catalog, proc);
	find_twins(spellings);
	for (const struct proc *proc = build->first_proc; proc < build->end_proc; proc++)
		link_aliases(catalog, spellings, proc);
	FOR_EACH(context, build->contexts)
		classify_call(catalog, &profile->contexts[*context], named_calls);
	for (const struct proc *proc = build->first_proc; proc < build->end_proc; proc++) {
		find_by_symbol(catalog, spellings, proc, named_calls[proc_index(profile, proc)]);
		find_inlined(catalog, proc);
	}
	for (const struct proc *proc = build->first_proc; proc < build->end_proc; proc++)
		mark_copies(catalog, proc);
	end_build(catalog);
}

static struct spellings find_spellings(const struct catalog *catalog)
{
	struct spellings spellings = { 0 };
	struct {
		uint64_t key;
		uint32_t value;
	} *uses = NULL;
	FOR_EACH(file, catalog->files) {
		FOR_EACH(function, file->functions) {
			uint32_t count = hmget(uses, function->source->fingerprint);
			hmput(uses, function->source->fingerprint, count + 1);
			if (!function->is_listed)
				continue;
			struct known_function **named = shget(spellings.symbols, function->symbol);
			arrput(named, function);
			shput(spellings.symbols, function->symbol, named);
		}
	}
	FOR_EACH(file, catalog->files)
		FOR_EACH(function, file->functions)
			if (hmget(uses, function->source->fingerprint) > 1)
				arrput(spellings.alike, function);
	hmfree(uses);
	return spellings;
}

/* By object. Procedures are in the order of those. */
static struct build *find_builds(const struct profile *profile)
{
	struct build *builds = NULL;
	AUTO(free) uint32_t *build_of = xcalloc(arrlenu(profile->procs), sizeof(*build_of));
	FOR_EACH(proc, profile->procs) {
		if (!builds || proc->object != proc[-1].object)
			arrput(builds, (struct build){ .first_proc = proc });
		arrlast(builds).end_proc = proc + 1;
		build_of[proc_index(profile, proc)] = arrlenu(builds) - 1;
	}
	FOR_EACH(context, profile->contexts)
		if (context->proc != NO_INDEX)
			arrput(builds[build_of[context->proc]].contexts,
			       context - profile->contexts);
	return builds;
}

void catalog_find_folded(struct catalog *catalog)
{
	const struct profile *profile = catalog->profile;
	struct spellings spellings = find_spellings(catalog);
	AUTO(arrfree) struct build *builds = find_builds(profile);
	AUTO(free) uint64_t *named_calls = xcalloc(arrlenu(profile->procs), sizeof(*named_calls));
	FOR_EACH(build, builds) {
		find_in_build(catalog, &spellings, build, named_calls);
		arrfree(build->contexts);
	}
	for (size_t i = 0; i < shlenu(spellings.symbols); i++)
		arrfree(spellings.symbols[i].value);
	shfree(spellings.symbols);
	arrfree(spellings.alike);
}

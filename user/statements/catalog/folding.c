/*
 * A compiler or a linker may keep one of several identical functions, and call it for all. The
 * others then have no code, and the counts of the one that is left are not its own. They are known
 * by being spelled alike, or by being other symbols for its code. Only calls that ran matter.
 */
#include "statements/catalog/folding.h"

#include "profile/packed.h"
#include "statements/catalog/twins.h"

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

/* The function without code that an inlined copy may stand for, or NULL. */
static struct known_function *folded_twin_of_scope(const struct build *build,
						   const struct proc *proc, uint32_t scope)
{
	const struct known_function *function = catalog_match(build->catalog, proc, scope).function;
	if (!function || !build_function(build, function)->twin || !proc->evidence.marks_statements)
		return NULL;
	return twins_meant_at(build, proc, proc->scopes[scope].call, function, IS_CODELESS_TWIN);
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

static void fold(struct build *build, const struct known_function *function,
		 const struct known_function *twin)
{
	build_note(build, function)->is_folded = true;
	build_note(build, twin)->is_folded = true;
}

/* Where a part or a hollow function leads to another's code. Either may be NULL. */
static void fold_alike(struct build *build, const struct known_function *function,
		       const struct known_function *caller)
{
	if (function && caller && caller != function &&
	    caller->source->fingerprint == function->source->fingerprint)
		fold(build, function, caller);
}

/* Returns whether the call names its callee's function, or an alias of it. */
static bool classify_call(const struct catalog *catalog, const struct proc *caller,
			  struct place place, const struct proc *callee)
{
	struct build *build = catalog_build(catalog, callee);
	struct known_function *function = catalog_match(catalog, callee, NO_INDEX).function;
	if (!function)
		return false;
	/* gcc folds the parts that it has split off, too. Only its own function calls any other. */
	if (proc_is_split_part(callee))
		fold_alike(build, function, catalog_match(catalog, caller, place.scope).function);
	const struct built_function *built = build_function(build, function);
	if (!built->twin && !built->has_lookalike && !callee->evidence.aliases)
		return false;
	struct known_function *twin = twins_meant_at(build, caller, place, function, IS_TWIN);
	bool is_named = twins_meant_at(build, caller, place, function, IS_SAME);
	if (!twin && !is_named && callee->evidence.marks_statements &&
	    (twin = twins_meant_at(build, caller, place, function, IS_BYPASSED_TWIN)))
		build_note(build, twin)->is_bypassed = true;
	if (twin && (callee->evidence.marks_statements || callee->evidence.aliases))
		fold(build, function, twin);
	while ((twin = twins_meant_at(build, caller, place, function, IS_UNFOLDED_ALIAS)))
		fold(build, function, twin);
	return is_named || twins_meant_at(build, caller, place, function, IS_ALIAS);
}

/* Returns, for each procedure, how many calls name its function or an alias of it. */
static uint64_t *classify_calls(const struct catalog *catalog)
{
	const struct profile *profile = catalog->profile;
	uint64_t *named_calls = xcalloc(arrlenu(profile->procs), sizeof(*named_calls));
	FOR_EACH(context, profile->contexts) {
		if (context->proc == NO_INDEX || context->parent == NO_INDEX || !context->calls)
			continue;
		uint32_t parent = profile->contexts[context->parent].proc;
		const struct proc *caller = parent == NO_INDEX ? NULL : &profile->procs[parent];
		if (caller && context->site < arrlenu(caller->sites) &&
		    classify_call(catalog, caller, caller->sites[context->site].place,
				  &profile->procs[context->proc]))
			named_calls[context->proc] =
				count_add(named_calls[context->proc], context->calls);
	}
	return named_calls;
}

/* The function of that symbol, if the build has no code for it; or NULL. */
static struct known_function *codeless_named(const struct build *build, struct spellings *spellings,
					     const char *symbol)
{
	struct known_function **named = shget(spellings->symbols, symbol), *found = NULL;
	FOR_EACH(function, named)
		if (!build_function(build, *function)->has_own_code)
			found = *function;
	return found;
}

/* gcc leaves a symbol without lines, whose code is a copy or a jump. A linker leaves an alias. */
static void find_by_symbol(struct build *build, struct spellings *spellings,
			   const struct proc *proc, uint64_t named_calls)
{
	struct match match = catalog_match(build->catalog, proc, NO_INDEX);
	struct known_function *function = match.function;
	struct known_function *twin = NULL;
	if (!function && proc->calls)
		twin = match.hollowed ?: codeless_named(build, spellings, proc->name);
	if (twin) {
		build_note(build, twin)->is_folded = true;
		if (arrlenu(proc->sites) == 1)
			fold_alike(build, catalog_callee(build->catalog, proc->sites), twin);
	}
	FOR_EACH(alias, proc->evidence.aliases) {
		twin = codeless_named(build, spellings, *alias);
		if (twin && function && proc->calls > named_calls)
			fold(build, function, twin);
	}
}

static void find_twins(struct build *build, const struct spellings *spellings)
{
	struct fingerprint_entry *claimed = NULL, *without_code = NULL;
	FOR_EACH(entry, spellings->alike) {
		struct known_function *function = *entry;
		uint64_t fingerprint = function->source->fingerprint;
		if (function->is_listed && !build_function(build, function)->has_own_code)
			hmput(without_code, fingerprint, function);
		if (!build_function(build, function)->is_claimed)
			continue;
		struct known_function *earlier = hmget(claimed, fingerprint);
		if (earlier) {
			build_note(build, earlier)->has_lookalike = true;
			build_note(build, function)->has_lookalike = true;
		}
		hmput(claimed, fingerprint, function);
	}
	FOR_EACH(function, spellings->alike)
		if (build_function(build, *function)->is_claimed)
			build_note(build, *function)->twin =
				hmget(without_code, (*function)->source->fingerprint);
	hmfree(claimed);
	hmfree(without_code);
}

static void link_aliases(struct build *build, struct spellings *spellings, const struct proc *proc)
{
	FOR_EACH(alias, proc->evidence.aliases) {
		struct known_function *twin = codeless_named(build, spellings, *alias);
		if (twin)
			build_note(build, twin)->alias_of =
				catalog_match(build->catalog, proc, NO_INDEX).function;
	}
}

/* A caller comes first, as the calls of one that is folded may all be its twin's. */
static void mark_copies(struct catalog *catalog, const struct proc *proc)
{
	struct build *build = catalog_build(catalog, proc);
	struct match *matches =
		&catalog->matches[catalog->first_matches[proc_index(catalog->profile, proc)]];
	matches[0].is_folded =
		matches[0].function && build_function(build, matches[0].function)->is_folded;
	for (uint32_t scope = 0; scope < arrlenu(proc->scopes); scope++) {
		struct known_function *twin = folded_twin_of_scope(build, proc, scope);
		matches[scope + 1].is_folded = twin;
		if (twin && proc->calls)
			build_note(build, twin)->is_folded = true;
	}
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

void catalog_find_folded(struct catalog *catalog)
{
	const struct profile *profile = catalog->profile;
	struct spellings spellings = find_spellings(catalog);
	FOR_EACH(build, catalog->builds)
		if (build->files)
			find_twins(build, &spellings);
	FOR_EACH(proc, profile->procs)
		link_aliases(catalog_build(catalog, proc), &spellings, proc);
	FOR_EACH(proc, profile->procs)
		mark_copies(catalog, proc);
	AUTO(free) uint64_t *named_calls = classify_calls(catalog);
	FOR_EACH(proc, profile->procs)
		find_by_symbol(catalog_build(catalog, proc), &spellings, proc,
			       named_calls[proc_index(profile, proc)]);
	/* Calls have shown more functions to be folded. */
	FOR_EACH(proc, profile->procs)
		mark_copies(catalog, proc);
	for (size_t i = 0; i < shlenu(spellings.symbols); i++)
		arrfree(spellings.symbols[i].value);
	shfree(spellings.symbols);
	arrfree(spellings.alike);
}

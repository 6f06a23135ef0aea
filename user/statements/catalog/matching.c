/*
 * The debug information gives a function's line, which is somewhere in its heading. That is enough
 * where the name agrees too. A lambda, or a function whose heading a macro wrote, is instead known
 * by having code inside the body.
 */
#include "base/search.h"
#include "base/text.h"
#include "profile/packed.h"
#include "statements/catalog/catalog.h"

#include <string.h>

struct match_entry {
	struct match_key {
		const char *symbol;
		uint32_t file;
		uint32_t line;
	} key;
	struct match value;
};

static int compare_to_start(const void *function, const void *line)
{
	return COMPARE(((const struct known_function *)function)->source->start.line,
		       *(const uint32_t *)line);
}

/* Going back from here comes to every function that holds the line, the innermost first. */
static struct known_function *last_from(const struct catalog_file *file, uint32_t line)
{
	size_t count = COUNT_UP_TO(file->functions, &line, compare_to_start);
	return count ? &file->functions[count - 1] : NULL;
}

static struct known_function *previous(const struct catalog_file *file,
				       struct known_function *function, uint32_t line)
{
	const struct source_function *source = function->source;
	bool is_outermost = !source->is_lambda && !source->is_member;
	return function == file->functions || (is_outermost && source->end.line < line)
		       ? NULL
		       : function - 1;
}

struct known_function *catalog_holder(const struct catalog_file *file, uint32_t line)
{
	struct known_function *function = last_from(file, line);
	while (function && !function_holds(function->source, line))
		function = previous(file, function, line);
	return function;
}

static bool has_heading_at(const struct source_function *source, uint32_t line)
{
	return source->start.line <= line && line <= source->body.line;
}

struct known_function *catalog_declared_at(const struct catalog *catalog, uint32_t index,
					   uint32_t line, const char *symbol)
{
	const struct catalog_file *file = catalog_file(catalog, index);
	struct known_function *found = NULL;
	for (struct known_function *function = file ? last_from(file, line) : NULL;
	     function && function->source->body.line >= line;
	     function = previous(file, function, line)) {
		const struct source_function *source = function->source;
		bool is_operator = strcmp(source->name, "operator") == 0;
		if (source->is_lambda || !has_heading_at(source, line) ||
		    (!is_operator && !symbol_has_name(symbol, source->name)))
			continue;
		if (found)
			return NULL;
		found = function;
	}
	return found;
}

static bool is_in_body(const struct source_function *source, struct position position)
{
	if (!position.column)
		return source->body.line < position.line && position.line <= source->end.line;
	return position_compare(source->body, position) <= 0 &&
	       position_compare(position, source->end) <= 0 &&
	       position_compare(source->start, source->end) != 0;
}

static struct known_function *holder_of(const struct catalog *catalog, struct place place,
					uint32_t column, struct match_key key)
{
	const struct catalog_file *file = catalog_file(catalog, place.file);
	if (!file || (key.line && file != catalog_file(catalog, key.file)))
		return NULL;
	for (struct known_function *function = last_from(file, place.line); function;
	     function = previous(file, function, place.line))
		if (is_in_body(function->source, (struct position){ place.line, column }))
			return (key.line ? has_heading_at(function->source, key.line)
					 : function->source->is_lambda)
				       ? function
				       : NULL;
	return NULL;
}

/* The outermost, since some code that makes a lambda is placed within it. */
static struct known_function *outer_of(struct known_function *a, struct known_function *b,
				       bool is_lambda)
{
	if (!b || b->source->is_lambda != is_lambda)
		return a;
	return !a || b->index < a->index ? b : a;
}

static bool may_be_lambda(const char *symbol)
{
	return text_starts_with(symbol, "operator()") ||
	       (strstr(symbol, "cl") && (strstr(symbol, "Ul") || strstr(symbol, "$_")));
}

static struct known_function *find_by_code(const struct catalog *catalog, const struct proc *proc,
					   uint32_t scope, struct match_key key, bool is_lambda)
{
	struct known_function *found = NULL;
	FOR_EACH(landmark, proc->evidence.landmarks)
		if (landmark->place.scope == scope && landmark->kind != LANDMARK_STATEMENT)
			found = outer_of(found,
					 holder_of(catalog, landmark->place, landmark->column, key),
					 is_lambda);
	FOR_EACH(inner, proc->scopes)
		if (inner->call.scope == scope)
			found = outer_of(found,
					 holder_of(catalog, inner->call, inner->call_column, key),
					 is_lambda);
	FOR_EACH(landmark, proc->evidence.landmarks)
		if (!found && landmark->place.scope == scope)
			found = outer_of(found,
					 holder_of(catalog, landmark->place, landmark->column, key),
					 is_lambda);
	return found;
}

static bool uses_name(const struct catalog *catalog, const struct proc *proc, const char *name)
{
	FOR_EACH(site, proc->sites)
		if (site->callee != NO_INDEX &&
		    symbol_has_name(catalog->profile->procs[site->callee].name, name))
			return true;
	FOR_EACH(scope, proc->scopes)
		if (symbol_has_name(scope->name, name))
			return true;
	return false;
}

/* A thunk that neither calls its function nor has a copy of it has the function's statements. */
static struct match match_thunk(const struct catalog *catalog, const struct proc *proc)
{
	const struct catalog_file *file = catalog_file(catalog, proc->file);
	struct known_function *function = file ? catalog_holder(file, proc->line) : NULL;
	if (function && symbol_has_name(proc->name, function->source->name) &&
	    !uses_name(catalog, proc, function->source->name))
		return (struct match){ .function = function };
	return (struct match){ .is_generated = true };
}

/* gcc fills a folded function's symbol with its twin's code, and puts all that at the heading. */
static bool is_hollow(const struct proc *proc, const struct source_function *source)
{
	if (!proc->evidence.marks_statements || proc->scopes || symbol_is_thunk(proc->name) ||
	    arrlenu(source->nodes) <= HEADING_NODE + 1)
		return false;
	FOR_EACH(landmark, proc->evidence.landmarks)
		if (landmark->place.line &&
		    (landmark->place.file != proc->file ||
		     is_in_body(source,
				(struct position){ landmark->place.line, landmark->column })))
			return false;
	return true;
}

static bool is_defaulted(const struct catalog_file *file, uint32_t line)
{
	FOR_EACH(other, file && file->syntax ? file->syntax->defaulted : NULL)
		if (*other == line)
			return true;
	return false;
}

static struct match find_match(const struct catalog *catalog, const struct proc *proc,
			       uint32_t scope, struct match_key key)
{
	const struct catalog_file *file = catalog_file(catalog, key.file);
	if (symbol_is_compilers(key.symbol))
		return (struct match){ .is_generated = true,
				       .is_implicit = symbol_is_destructor(key.symbol) };
	if (symbol_is_thunk(key.symbol))
		return scope == NO_INDEX ? match_thunk(catalog, proc)
					 : (struct match){ .is_generated = true };
	if (file && file->syntax && symbol_is_outlined(key.symbol))
		return (struct match){ .function = catalog_holder(file, key.line) };
	bool is_artificial =
		scope == NO_INDEX ? proc->is_artificial : proc->scopes[scope].is_artificial;
	bool is_lambda = may_be_lambda(key.symbol);
	struct known_function *function = NULL;
	if (file && key.line && !file->syntax)
		return (struct match){ .is_generated = is_artificial && !is_lambda };
	if (is_lambda)
		function = find_by_code(catalog, proc, scope, key, true);
	if (!function && !is_artificial)
		function = catalog_declared_at(catalog, key.file, key.line, key.symbol);
	if (!function && key.line)
		function = find_by_code(catalog, proc, scope, key, false);
	bool is_implicit = !function && is_artificial && !is_lambda;
	return (struct match){ function, .is_generated = is_implicit, .is_implicit = is_implicit,
			       .is_defaulted = !function && is_defaulted(file, key.line) };
}

static struct match match_once(const struct catalog *catalog, struct match_entry **known,
			       const struct proc *proc, uint32_t scope)
{
	struct match_key key = { proc->name, proc->file, proc->line };
	if (scope != NO_INDEX)
		key = (struct match_key){ proc->scopes[scope].name, proc->scopes[scope].file,
					  proc->scopes[scope].line };
	ptrdiff_t at = hmgeti(*known, key);
	if (at >= 0)
		return (*known)[at].value;
	struct match match = find_match(catalog, proc, scope, key);
	match.symbol = key.symbol;
	/* gcc may give a lambda neither a name of its own nor a line. */
	bool depends_on_code =
		may_be_lambda(key.symbol) && (!match.function || key.symbol[0] != '_');
	if (!depends_on_code && (match.function || proc->evidence.blocks))
		hmput(*known, key, match);
	return match;
}

void catalog_find_matches(struct catalog *catalog)
{
	struct match_entry *known = NULL;
	FOR_EACH(proc, catalog->profile->procs) {
		/* Another build may have put other code under the same symbol. */
		if (proc > catalog->profile->procs && proc->object != proc[-1].object)
			hmfree(known);
		struct match body = match_once(catalog, &known, proc, NO_INDEX);
		if (body.function && is_hollow(proc, body.function->source))
			body = (struct match){ .is_generated = true, .hollowed = body.function };
		arrput(catalog->first_matches, arrlenu(catalog->matches));
		arrput(catalog->matches, body);
		for (uint32_t scope = 0; scope < arrlenu(proc->scopes); scope++)
			arrput(catalog->matches, match_once(catalog, &known, proc, scope));
	}
	hmfree(known);
}

struct match catalog_match(const struct catalog *catalog, const struct proc *proc, uint32_t scope)
{
	return catalog
		->matches[catalog->first_matches[proc_index(catalog->profile, proc)] + scope + 1];
}

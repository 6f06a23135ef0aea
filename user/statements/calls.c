/* What a call by name may mean, and whether it must leave code. */
#include "base/text.h"
#include "statements/catalog.h"

#include <string.h>

#define DEEPEST_CALL 32

/* With a class's name, only its members will do. */
static struct known_function *meaning_from(struct known_function *function,
					   const struct named_call *call, uint32_t class_name)
{
	while (function && (!function_fits_call(function->source, call) ||
			    (class_name && function->source->class_name != class_name)))
		function = function->namesake;
	return function;
}

struct known_function *catalog_first_meaning(struct catalog *catalog,
					     const struct known_function *caller,
					     const struct named_call *call)
{
	struct name_entry *names = catalog->names[catalog->files[caller->file].is_system];
	ptrdiff_t scratch;
	struct known_function *first = names ? hmget_ts(names, call->name, scratch) : NULL;
	return meaning_from(first, call, call->class_name) ?: meaning_from(first, call, 0);
}

struct known_function *function_next_meaning(const struct known_function *function,
					     const struct named_call *call)
{
	bool hides_others = function->source->class_name == call->class_name;
	return meaning_from(function->namesake, call, hides_others ? call->class_name : 0);
}

/* Compilers know these, and may expand them in place or leave them out. */
static bool is_builtin(const char *name)
{
	static const char *const prefixes[] = {
		"_",	  "mem",  "str",     "is",	   "to",       "abs",	  "labs",
		"llabs",  "fabs", "sqrt",    "floor",	   "ceil",     "trunc",	  "fmin",
		"fmax",	  "pow",  "hton",    "ntoh",	   "bswap",    "bzero",	  "alloca",
		"malloc", "free", "signbit", "fpclassify", "copysign", "atomic_", "va_",
	};
	for (size_t i = 0; i < COUNT_OF(prefixes); i++)
		if (name[0] == prefixes[i][0] && text_starts_with(name, prefixes[i]))
			return true;
	return false;
}

/* It calls nothing but small functions that are inlined. */
static bool may_be_leaf(struct catalog *catalog, const struct known_function *function)
{
	FOR_EACH(call, function->source->calls) {
		const struct known_function *callee =
			catalog_first_meaning(catalog, function, call);
		if (!callee || callee->is_called || !function_is_slight(callee->source))
			return false;
	}
	return true;
}

/* A leaf that no code calls, where it could be inlined, may have left no word there. */
static bool may_vanish(struct catalog *catalog, const struct known_function *caller,
		       const struct known_function *function)
{
	bool is_uncalled = caller->file == function->file
				   ? !function->is_called_nearby
				   : !function->is_called &&
					     catalog->files[function->file].is_inlined_elsewhere;
	return is_uncalled && catalog->files[caller->file].is_optimised &&
	       (!function->source->calls ||
		(function_is_slight(function->source) && may_be_leaf(catalog, function)));
}

bool call_may_be_builtin(const struct named_call *call)
{
	return !call->is_on_object && is_builtin(call->name) &&
	       !call->name[strspn(call->name, "abcdefghijklmnopqrstuvwxyz")];
}

/* In C++, an unknown name is as likely an inline function of the library, or a type. */
bool catalog_call_is_real(struct catalog *catalog, const struct known_function *caller,
			  const struct named_call *call)
{
	const struct known_function *function = catalog_first_meaning(catalog, caller, call);
	if (!function)
		return !catalog->files[caller->file].syntax->is_cplusplus &&
		       !is_builtin(call->name);
	for (; function; function = function_next_meaning(function, call))
		if (function->is_inlined || !function->has_own_code ||
		    may_vanish(catalog, caller, function))
			return false;
	return true;
}

enum answer {
	NOT_ASKED,
	NO,
	YES,
};

/* It makes a call on every way through it. */
static bool function_leaves_code(struct catalog *catalog, struct known_function *function,
				 unsigned depth);

static bool call_leaves_code(struct catalog *catalog, const struct known_function *caller,
			     const struct named_call *call, unsigned depth)
{
	struct known_function *function = catalog_first_meaning(catalog, caller, call);
	if (catalog_call_is_real(catalog, caller, call))
		return true;
	if (!function || call->is_on_object || depth > DEEPEST_CALL)
		return false;
	while (function && function_leaves_code(catalog, function, depth + 1))
		function = function_next_meaning(function, call);
	return !function;
}

static bool function_leaves_code(struct catalog *catalog, struct known_function *function,
				 unsigned depth)
{
	const struct source_function *source = function->source;
	if (function->leaves_code != NOT_ASKED)
		return function->leaves_code == YES;
	function->leaves_code = NO;
	for (uint32_t at = HEADING_NODE; at != NO_INDEX; at = source->nodes[at].post_dominator) {
		const struct node *node = &source->nodes[at];
		for (uint32_t i = 0; i < node->call_count && !node->is_opaque; i++)
			if (call_leaves_code(catalog, function,
					     &source->calls[node->first_call + i], depth))
				function->leaves_code = YES;
	}
	return function->leaves_code == YES;
}

void catalog_find_leaving_code(struct catalog *catalog)
{
	FOR_EACH(file, catalog->files)
		FOR_EACH(function, file->functions)
			function_leaves_code(catalog, function, 0);
}

bool catalog_call_leaves_code(struct catalog *catalog, const struct known_function *caller,
			      const struct named_call *call)
{
	return call_leaves_code(catalog, caller, call, 0);
}

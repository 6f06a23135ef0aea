/* What a call by name may mean, and whether it must leave code. */
#include "base/text.h"
#include "statements/catalog/build.h"

#include <string.h>

#define DEEPEST_CALL 32

static bool is_in_known_file(const struct build *build, const struct known_function *function)
{
	return build_file(build, function)->lines;
}

/* What is private to another program's unit is out of reach. */
static struct known_function *namesake_from(const struct build *build,
					    struct known_function *function, bool is_known)
{
	while (function &&
	       (is_in_known_file(build, function) != is_known ||
		(!is_known && function->source->is_static && function->source->is_always_emitted)))
		function = function->namesake;
	return function;
}

struct known_function *build_next_namesake(const struct build *build,
					   const struct known_function *function)
{
	return namesake_from(build, function->namesake, is_in_known_file(build, function));
}

/* With a class's name, only its members will do. */
static struct known_function *meaning_from(const struct build *build,
					   struct known_function *function,
					   const struct named_call *call, uint32_t class_name)
{
	while (function && (!function_fits_call(function->source, call) ||
			    (class_name && function->source->class_name != class_name)))
		function = build_next_namesake(build, function);
	return function;
}

static struct known_function *first_meaning(const struct build *build, struct known_function *first,
					    const struct named_call *call)
{
	return meaning_from(build, first, call, call->class_name)
		       ?: meaning_from(build, first, call, 0);
}

struct known_function *build_first_meaning(const struct build *build,
					   const struct known_function *caller,
					   const struct named_call *call)
{
	const struct catalog *catalog = build->catalog;
	struct name_entry *names = catalog->names[catalog->files[caller->file].is_system];
	ptrdiff_t scratch;
	struct known_function *first = names ? hmget_ts(names, call->name, scratch) : NULL;
	return first_meaning(build, namesake_from(build, first, true), call)
		       ?: first_meaning(build, namesake_from(build, first, false), call);
}

struct known_function *build_next_meaning(const struct build *build,
					  const struct known_function *function,
					  const struct named_call *call)
{
	bool hides_others = function->source->class_name == call->class_name;
	return meaning_from(build, build_next_namesake(build, function), call,
			    hides_others ? call->class_name : 0);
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
static bool may_be_leaf(const struct build *build, const struct known_function *function)
{
	FOR_EACH(call, function->source->calls) {
		const struct known_function *callee = build_first_meaning(build, function, call);
		if (!callee || !is_in_known_file(build, callee) ||
		    build_function(build, callee)->is_called || !function_is_slight(callee->source))
			return false;
	}
	return true;
}

/* A leaf that no code calls, where it could be inlined, may have left no word there. */
static bool may_vanish(const struct build *build, const struct known_function *caller,
		       const struct known_function *function)
{
	const struct built_function *built = build_function(build, function);
	bool is_uncalled =
		caller->file == function->file
			? !built->is_called_nearby
			: !built->is_called && build_file(build, function)->is_inlined_elsewhere;
	return is_uncalled && build_file(build, caller)->is_optimised &&
	       (!function->source->calls ||
		(function_is_slight(function->source) && may_be_leaf(build, function)));
}

/* One in a unit that the build does not know is a library's. */
static bool needs_call(const struct build *build, const struct known_function *caller,
		       const struct known_function *function)
{
	if (!is_in_known_file(build, function))
		return function->source->is_always_emitted;
	const struct built_function *built = build_function(build, function);
	return built->has_own_code && !built->is_inlined && !may_vanish(build, caller, function);
}

bool call_may_be_builtin(const struct named_call *call)
{
	return !call->is_on_object && is_builtin(call->name) &&
	       !call->name[strspn(call->name, "abcdefghijklmnopqrstuvwxyz")];
}

/* In C++, an unknown name is as likely an inline function of the library, or a type. */
bool build_call_is_real(const struct build *build, const struct known_function *caller,
			const struct named_call *call)
{
	const struct known_function *function = build_first_meaning(build, caller, call);
	if (!function)
		return !build->catalog->files[caller->file].syntax->is_cplusplus &&
		       !is_builtin(call->name);
	while (function && needs_call(build, caller, function))
		function = build_next_meaning(build, function, call);
	return !function;
}

enum answer {
	NOT_ASKED,
	NO,
	YES,
};

/* It makes a call on every way through it. */
static bool function_leaves_code(struct build *build, struct known_function *function,
				 unsigned depth);

static bool call_leaves_code(struct build *build, const struct known_function *caller,
			     const struct named_call *call, unsigned depth)
{
	struct known_function *function = build_first_meaning(build, caller, call);
	if (build_call_is_real(build, caller, call))
		return true;
	if (!function || call->is_on_object || depth > DEEPEST_CALL)
		return false;
	while (function && function_leaves_code(build, function, depth + 1))
		function = build_next_meaning(build, function, call);
	return !function;
}

static bool function_leaves_code(struct build *build, struct known_function *function,
				 unsigned depth)
{
	const struct source_function *source = function->source;
	if (!is_in_known_file(build, function))
		return false;
	struct built_function *built = build_note(build, function);
	if (built->leaves_code != NOT_ASKED)
		return built->leaves_code == YES;
	built->leaves_code = NO;
	for (uint32_t at = HEADING_NODE; at != NO_INDEX; at = source->nodes[at].post_dominator) {
		const struct node *node = &source->nodes[at];
		for (uint32_t i = 0; i < node->call_count && !node->is_opaque; i++)
			if (call_leaves_code(build, function, &source->calls[node->first_call + i],
					     depth))
				built->leaves_code = YES;
	}
	return built->leaves_code == YES;
}

void build_find_leaving_code(struct build *build)
{
	FOR_EACH(file, build->files)
		FOR_EACH(function, (*file)->file->functions)
			function_leaves_code(build, function, 0);
}

bool build_call_leaves_code(struct build *build, const struct known_function *caller,
			    const struct named_call *call)
{
	return call_leaves_code(build, caller, call, 0);
}

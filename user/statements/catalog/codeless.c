/*
 * An optimised build lists the functions that an unoptimised one would have code for. gcc describes
 * most of those that it has dropped, and clang none, so the source must tell the rest.
 */
#include "statements/catalog/build.h"

static bool is_claimed(const struct build *build, const struct known_function *function)
{
	return build_function(build, function)->is_claimed;
}

static bool is_listed(const struct build *build, const struct known_function *function)
{
	return build_function(build, function)->is_listed;
}

static bool is_unknown(const struct build *build, const struct known_function *function)
{
	return !is_claimed(build, function) && !is_listed(build, function);
}

/* An unoptimised build has all the virtual members of a class that it uses. */
static void list_virtual(struct build *build, struct known_function *functions)
{
	struct {
		uint32_t key;
		bool value;
	} *used = NULL;
	FOR_EACH(function, functions)
		if (is_listed(build, function) && function->source->class_name &&
		    (function->source->is_virtual || function->source->is_constructor))
			hmput(used, function->source->class_name, true);
	FOR_EACH(function, functions)
		if (function->source->is_virtual && !is_claimed(build, function) &&
		    hmgeti(used, function->source->class_name) >= 0)
			build_list(build, function);
	hmfree(used);
}

/* One that was inlined may have left no trace, and no statement names it. */
static void list_lambdas(struct build *build, struct known_function *functions)
{
	const struct known_function *outer = NULL;
	FOR_EACH(function, functions) {
		if (!function->source->is_lambda) {
			outer = function;
		} else if (outer && is_claimed(build, outer) && is_listed(build, outer) &&
			   function_holds(outer->source, function->source->start.line)) {
			build_list(build, function);
			build_note(build, function)->may_have_run |=
				build_function(build, outer)->may_have_run;
		}
	}
}

/* Of one without code. clang's LTO drops so much that one with a call is taken as dropped. */
static bool may_have_vanished(const struct built_file *file, const struct source_function *source)
{
	return function_is_slight(source) && !(file->lacks_marks && source->calls);
}

/* Where a function that is too large to vanish was dropped, so was any such class without code. */
static void list_dropped_classes(struct build *build, const struct built_file *file)
{
	enum {
		HAS_LARGE_MEMBER = 1,
		HAS_CODE = 2
	};
	struct {
		uint32_t key;
		unsigned value;
	} *classes = NULL;
	bool has_dropped = false;
	FOR_EACH(function, file->file->functions) {
		const struct source_function *source = function->source;
		has_dropped |= source->is_always_emitted && !is_claimed(build, function) &&
			       !may_have_vanished(file, source);
		if (!source->class_name)
			continue;
		unsigned flags = hmget(classes, source->class_name);
		flags |= is_claimed(build, function)
				 ? HAS_CODE
				 : !function_is_slight(source) * HAS_LARGE_MEMBER;
		hmput(classes, source->class_name, flags);
	}
	FOR_EACH(function, has_dropped && classes ? file->file->functions : NULL)
		if (hmget(classes, function->source->class_name) == HAS_LARGE_MEMBER)
			build_list(build, function);
	hmfree(classes);
}

static void list_callees_of(struct build *build, const struct known_function *caller,
			    const struct known_function ***callers)
{
	FOR_EACH(call, caller->source->calls) {
		for (struct known_function *callee = build_first_meaning(build, caller, call);
		     callee; callee = build_next_meaning(build, callee, call)) {
			if (callee->file != caller->file || !is_unknown(build, callee))
				continue;
			build_list(build, callee);
			arrput(*callers, callee);
		}
	}
}

/* What only dropped functions call was dropped with them. Within one file, names tell which. */
static void list_callees(struct build *build, const struct known_function *functions)
{
	AUTO(arrfree) const struct known_function **callers = NULL;
	FOR_EACH(function, functions)
		if (function->source->is_always_emitted && !is_claimed(build, function))
			arrput(callers, function);
	while (arrlenu(callers))
		list_callees_of(build, arrpop(callers), &callers);
}

static void list_named_in(struct build *build, const struct known_function *caller,
			  const struct node *node, const struct known_function ***callers)
{
	for (uint32_t i = 0; i < node->call_count; i++) {
		const struct named_call *call = &caller->source->calls[node->first_call + i];
		struct known_function *callee = build_first_meaning(build, caller, call);
		if (!callee || !is_unknown(build, callee) || callee->source->is_always_emitted ||
		    build_next_meaning(build, callee, call) || !function_is_slight(callee->source))
			continue;
		build_list(build, callee);
		arrput(*callers, callee);
	}
}

/* A small function may vanish from all its callers. It is used if a call can mean no other. */
static void list_named(struct build *build)
{
	AUTO(arrfree) const struct known_function **callers = NULL;
	FOR_EACH(file, build->files)
		FOR_EACH(function, (*file)->lacks_marks ? (*file)->file->functions : NULL)
			if (is_listed(build, function))
				arrput(callers, function);
	while (arrlenu(callers)) {
		const struct known_function *caller = arrpop(callers);
		FOR_EACH(line, caller->source->lines)
			if (line_listing(line) == LIST_ALWAYS)
				list_named_in(build, caller, &caller->source->nodes[line->node],
					      &callers);
	}
}

/*
 * Only clang's LTO drops an external function without a word. That a conditional group has no code
 * then says nothing about whether it was compiled, and few builds opt out of one.
 */
static bool drops_silently(const struct build *build, const struct built_file *file)
{
	FOR_EACH(function, file->is_whole && file->lacks_marks ? file->file->functions : NULL)
		if (function->source->is_always_emitted && !function->source->is_static &&
		    is_unknown(build, function) && !may_have_vanished(file, function->source))
			return true;
	return false;
}

static void list_described(struct build *build, const struct dropped_function *dropped)
{
	const struct catalog *catalog = build->catalog;
	struct built_file *file = build->by_index[catalog->files[dropped->file].original];
	if (!file)
		return;
	file->is_whole |= !dropped->line;
	struct known_function *function =
		catalog_declared_at(catalog, dropped->file, dropped->line, dropped->name);
	if (!function || is_claimed(build, function))
		return;
	if (!function->is_claimed)
		function->symbol = dropped->name;
	build_list(build, function);
}

static void list_in_file(struct build *build, const struct built_file *file, bool lists_opt_outs)
{
	struct known_function *functions = file->file->functions;
	if (file->is_whole) {
		FOR_EACH(function, functions)
			if (!is_claimed(build, function) &&
			    (function->source->is_always_emitted ||
			     (lists_opt_outs && function->source->is_opt_out)))
				build_list(build, function);
		list_callees(build, functions);
		list_dropped_classes(build, file);
		list_virtual(build, functions);
	}
	if (file->is_optimised)
		list_lambdas(build, functions);
}

void build_list_codeless(struct build *build)
{
	FOR_EACH(dropped, build->catalog->profile->dropped)
		list_described(build, dropped);
	bool lists_opt_outs = false;
	FOR_EACH(file, build->files)
		lists_opt_outs = lists_opt_outs || drops_silently(build, *file);
	FOR_EACH(file, build->files)
		list_in_file(build, *file, lists_opt_outs);
	list_named(build);
}

/*
 * An optimised build lists the functions that an unoptimised one would have code for. gcc describes
 * most of those that it has dropped, and clang none, so the source must tell the rest.
 */
#include "statements/catalog.h"

/* An unoptimised build has all the virtual members of a class that it uses. */
static void list_virtual(struct catalog_file *file)
{
	struct {
		uint32_t key;
		bool value;
	} *used = NULL;
	FOR_EACH(function, file->functions)
		if (function->is_listed && function->source->class_name &&
		    (function->source->is_virtual || function->source->is_constructor))
			hmput(used, function->source->class_name, true);
	FOR_EACH(function, file->functions)
		function->is_listed |= function->source->is_virtual && !function->is_claimed &&
				       hmgeti(used, function->source->class_name) >= 0;
	hmfree(used);
}

/* One that was inlined may have left no trace, and no statement names it. */
static void list_lambdas(struct catalog_file *file)
{
	const struct known_function *outer = NULL;
	FOR_EACH(function, file->functions) {
		if (!function->source->is_lambda)
			outer = function;
		else if (outer && outer->is_claimed &&
			 function_holds(outer->source, function->source->start.line))
			function->is_listed |= outer->is_listed;
	}
}

/* Of one without code. clang's LTO drops so much that one with a call is taken as dropped. */
static bool may_have_vanished(const struct catalog_file *file, const struct source_function *source)
{
	return function_is_slight(source) && !(file->lacks_marks && source->calls);
}

/* Where a function that is too large to vanish was dropped, so was any such class without code. */
static void list_dropped_classes(struct catalog_file *file)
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
	FOR_EACH(function, file->functions) {
		const struct source_function *source = function->source;
		has_dropped |= source->is_always_emitted && !function->is_claimed &&
			       !may_have_vanished(file, source);
		if (!source->class_name)
			continue;
		unsigned flags = hmget(classes, source->class_name);
		flags |= function->is_claimed ? HAS_CODE
					      : !function_is_slight(source) * HAS_LARGE_MEMBER;
		hmput(classes, source->class_name, flags);
	}
	FOR_EACH(function, has_dropped && classes ? file->functions : NULL)
		function->is_listed |=
			hmget(classes, function->source->class_name) == HAS_LARGE_MEMBER;
	hmfree(classes);
}

static void list_callees_of(struct catalog *catalog, const struct known_function *caller,
			    const struct known_function ***callers)
{
	FOR_EACH(call, caller->source->calls) {
		for (struct known_function *callee = catalog_first_meaning(catalog, caller, call);
		     callee; callee = function_next_meaning(callee, call)) {
			if (callee->file != caller->file || callee->is_listed || callee->is_claimed)
				continue;
			callee->is_listed = true;
			arrput(*callers, callee);
		}
	}
}

/* What only dropped functions call was dropped with them. Within one file, names tell which. */
static void list_callees(struct catalog *catalog, struct catalog_file *file)
{
	AUTO(arrfree) const struct known_function **callers = NULL;
	FOR_EACH(function, file->functions)
		if (function->source->is_always_emitted && !function->is_claimed)
			arrput(callers, function);
	while (arrlenu(callers))
		list_callees_of(catalog, arrpop(callers), &callers);
}

static void list_named_in(struct catalog *catalog, const struct known_function *caller,
			  const struct node *node, const struct known_function ***callers)
{
	for (uint32_t i = 0; i < node->call_count; i++) {
		const struct named_call *call = &caller->source->calls[node->first_call + i];
		struct known_function *callee = catalog_first_meaning(catalog, caller, call);
		if (!callee || callee->is_listed || callee->is_claimed ||
		    callee->source->is_always_emitted || function_next_meaning(callee, call) ||
		    !function_is_slight(callee->source))
			continue;
		callee->is_listed = true;
		arrput(*callers, callee);
	}
}

/* A small function may vanish from all its callers. It is used if a call can mean no other. */
static void list_named(struct catalog *catalog)
{
	AUTO(arrfree) const struct known_function **callers = NULL;
	FOR_EACH(file, catalog->files)
		FOR_EACH(function, file->lacks_marks ? file->functions : NULL)
			if (function->is_listed)
				arrput(callers, function);
	while (arrlenu(callers)) {
		const struct known_function *caller = arrpop(callers);
		FOR_EACH(line, caller->source->lines)
			if (line_listing(line) == LIST_ALWAYS)
				list_named_in(catalog, caller, &caller->source->nodes[line->node],
					      &callers);
	}
}

/*
 * Only clang's LTO drops an external function without a word. That a conditional group has no code
 * then says nothing about whether it was compiled, and few builds opt out of one.
 */
static bool drops_silently(const struct catalog_file *file)
{
	FOR_EACH(function, file->is_whole && file->lacks_marks ? file->functions : NULL)
		if (function->source->is_always_emitted && !function->source->is_static &&
		    !function->is_listed && !function->is_claimed &&
		    !may_have_vanished(file, function->source))
			return true;
	return false;
}

void catalog_list_codeless(struct catalog *catalog)
{
	FOR_EACH(dropped, catalog->profile->dropped) {
		if (!dropped->line)
			catalog_file(catalog, dropped->file)->is_whole = true;
		struct known_function *function =
			catalog_declared_at(catalog, dropped->file, dropped->line, dropped->name);
		if (function && !function->is_claimed) {
			function->symbol = dropped->name;
			function->is_listed = true;
		}
	}
	bool lists_opt_outs = false;
	FOR_EACH(file, catalog->files)
		lists_opt_outs = lists_opt_outs || drops_silently(file);
	FOR_EACH(file, catalog->files) {
		FOR_EACH(function, file->functions)
			function->is_listed |= file->is_whole && !function->is_claimed &&
					       (function->source->is_always_emitted ||
						(lists_opt_outs && function->source->is_opt_out));
		if (file->is_whole) {
			list_callees(catalog, file);
			list_dropped_classes(file);
			list_virtual(file);
		}
		if (file->is_optimised)
			list_lambdas(file);
	}
	list_named(catalog);
}

/*
 * Which functions may have run without any code of their own. No statement names a lambda, a
 * constructor, a destructor or an operator, so nothing says whether a small one vanished.
 */
#include "statements/catalog/build.h"

#include <sys/param.h>

/* What has run of a class, in code of its own. */
enum {
	MEMBER_HAS_RUN = 1,
	CONSTRUCTOR_HAS_RUN = 2
};

struct class_entry {
	uint32_t key;
	unsigned value;
};

static bool constructs(const struct known_function *function)
{
	return function->source->is_constructor && !symbol_is_destructor(function->symbol);
}

static struct class_entry *find_used_classes(const struct build *build)
{
	struct class_entry *classes = NULL;
	FOR_EACH(file, build->files) {
		FOR_EACH(function, (*file)->file->functions) {
			uint32_t name = function->source->class_name;
			if (!name || !build_function(build, function)->has_run)
				continue;
			unsigned flags = hmget(classes, name);
			hmput(classes, name,
			      flags | (constructs(function) ? CONSTRUCTOR_HAS_RUN
							    : MEMBER_HAS_RUN));
		}
	}
	return classes;
}

/* At most it sets members, for which its caller's instructions may do. */
static bool only_initialises(const struct source_function *source)
{
	FOR_EACH(call, source->calls)
		if (!call->is_initialiser)
			return false;
	return !function_decides(source);
}

static bool may_vanish(const struct known_function *function, const struct built_function *built,
		       struct class_entry **classes)
{
	const struct source_function *source = function->source;
	/* An empty destructor vanishes from its callers, even if a virtual table keeps a copy. */
	if (arrlenu(source->nodes) == HEADING_NODE + 1 &&
	    (!built->is_claimed || symbol_is_destructor(function->symbol)))
		return true;
	if (!built->is_claimed)
		return !source->is_always_emitted && function_is_slight(source);
	/* Something has made the object on which a member ran. */
	return constructs(function) && !built->has_own_code && only_initialises(source) &&
	       hmget(*classes, source->class_name) == MEMBER_HAS_RUN;
}

static bool is_within(const struct catalog *catalog, const struct proc *proc, struct place place,
		      const struct known_function *function)
{
	for (uint32_t scope = place.scope;; scope = proc->scopes[scope].call.scope) {
		const struct known_function *own = catalog_match(catalog, proc, scope).function;
		if (own == function)
			return true;
		if (scope == NO_INDEX)
			return false;
	}
}

/* gcc 16 may lose the record of an inlined call, and leave its lines in the caller. */
static void find_strays(struct build *build, const struct proc *proc)
{
	const struct catalog *catalog = build->catalog;
	FOR_EACH(block,
		 proc->calls && proc->evidence.marks_statements ? proc->evidence.blocks : NULL) {
		if (!block->landmark_count || !proc->points[block->point].count)
			continue;
		const struct landmark *last =
			&proc->evidence
				 .landmarks[block->first_landmark + block->landmark_count - 1];
		struct place place = last->place;
		const struct known_function *own =
			catalog_match(catalog, proc, place.scope).function;
		if ((last->kind != LANDMARK_CALL && last->kind != LANDMARK_BRANCH) || !own ||
		    !place.line || place.file == NO_INDEX ||
		    function_holds(own->source, catalog_line_at(catalog, own, place)))
			continue;
		const struct known_function *holder =
			catalog_holder(catalog_file(catalog, place.file), place.line);
		if (holder && !is_within(catalog, proc, place, holder))
			build_note(build, holder)->has_strayed = true;
	}
}

static enum doubt find_doubt(const struct build *build, const struct known_function *function,
			     struct class_entry **classes)
{
	const struct built_function *built = build_function(build, function);
	if (built->is_folded && (!built->has_own_code || built->is_bypassed))
		return DOUBT_FOLDED;
	if (built->has_strayed)
		return DOUBT_NO_TRACE;
	if (!built->is_listed)
		return DOUBT_NONE;
	if (function->source->is_lambda && !built->is_claimed)
		return built->may_have_run ? DOUBT_NO_TRACE : DOUBT_NONE;
	return build_file(build, function)->is_optimised && function->source->is_called_unnamed &&
			       may_vanish(function, built, classes)
		       ? DOUBT_NO_TRACE
		       : DOUBT_NONE;
}

void build_find_doubts(struct build *build)
{
	struct class_entry *classes = find_used_classes(build);
	FOR_EACH(proc, build->procs)
		find_strays(build, *proc);
	FOR_EACH(file, build->files) {
		FOR_EACH(function, (*file)->file->functions) {
			enum doubt doubt = find_doubt(build, function, &classes);
			function->doubt = MAX(function->doubt, doubt);
		}
	}
	hmfree(classes);
}

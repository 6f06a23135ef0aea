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

/* The function at whose line the landmark is, unless its own scope is a copy of that; or NULL. */
static const struct known_function *other_holder(const struct catalog *catalog,
						 const struct proc *proc, struct place place)
{
	const struct known_function *own = catalog_match(catalog, proc, place.scope).function;
	if (!own || !place.line || place.file == NO_INDEX ||
	    function_holds(own->source, catalog_line_at(catalog, own, place)))
		return NULL;
	const struct known_function *holder =
		catalog_holder(catalog_file(catalog, place.file), place.line);
	for (uint32_t scope = place.scope; holder && scope != NO_INDEX;) {
		scope = proc->scopes[scope].call.scope;
		if (catalog_match(catalog, proc, scope).function == holder)
			return NULL;
	}
	return holder;
}

/*
 * gcc 16 may lose the record of an inlined call, and leave its lines in the caller. A single line's
 * call or jump may only have been merged with another's.
 */
static void note_stray(struct build *build, const struct proc *proc, const struct code_block *block)
{
	const struct landmark *last = &proc->evidence.landmarks[block_last_landmark(block)];
	if (last->kind != LANDMARK_CALL && last->kind != LANDMARK_BRANCH)
		return;
	const struct known_function *holder = other_holder(build->catalog, proc, last->place);
	if (!holder)
		return;
	struct built_function *built = build_note(build, holder);
	built->has_strayed |= built->stray_line && built->stray_line != last->place.line;
	built->stray_line = last->place.line;
}

static void find_strays(struct build *build, const struct proc *proc)
{
	FOR_EACH(block,
		 proc->calls && proc->evidence.marks_statements ? proc->evidence.blocks : NULL)
		if (block->landmark_count && proc->points[block->point].count)
			note_stray(build, proc, block);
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

/* Gives each context its test, and takes the functions that were traced only as hooks out again. */
#include "profile/tests.h"
#include "base/text.h"
#include "drain/drainer.h"
#include "profile/packed.h"
#include "profile/shared_counts.h"

static const struct proc *find_proc(void *argument, uint32_t function_id)
{
	const struct drainer *drainer = argument;
	const struct function_entry *function = function_numbered(drainer, function_id);
	return function ? &drainer->profile->procs[function->proc] : NULL;
}

void tests_begin(struct drainer *drainer)
{
	const struct profile *names = drainer->observed->tests.names;
	if (!names)
		return;
	AUTO(arrfree) uint32_t *places = profile_copy_tests(drainer->profile, names);
	drainer->owners = (struct owner_search){ drainer->observed, drainer->profile, find_proc,
						 drainer, NULL };
}

/* What outlives a case is its program's, and what outlives a runner's test is everyone's. */
static uint32_t test_above(struct profile *profile, uint32_t test)
{
	uint32_t program = test_holder(profile, test, ROLE_PROGRAM);
	return program ? program : profile->tests[test].parent;
}

uint32_t tests_owner(struct drainer *drainer, uint32_t id)
{
	if (!drainer->owners.names)
		return ROOT_TEST;
	const struct context_record *record = &drainer->readings.contexts[id];
	struct merged_context *merged = &drainer->contexts[id];
	if (record->parent && record->parent < id)
		merged->function_case =
			drainer->contexts[record->parent].function_case
				?: owner_search_site(&drainer->owners, record->parent, record->site)
				?: owner_search_function(&drainer->owners, id);
	const struct logged_root *root = test_log_root(&drainer->observed->tests, record->root);
	if (!root)
		return ROOT_TEST;
	if (root->outlives_test)
		return test_above(drainer->profile, root->test);
	return test_role(drainer->profile, root->test) == ROLE_PROGRAM && merged->function_case
		       ? merged->function_case
		       : root->test;
}

static bool ran_in_scope(const struct proc *proc, const struct context *context, uint32_t scope)
{
	FOR_EACH(count, context->counts) {
		FOR_EACH(row, proc->rows) {
			uint32_t at = row->point == count->point && count->value ? row->place.scope
										 : NO_INDEX;
			while (at != NO_INDEX && at > scope)
				at = proc->scopes[at].call.scope;
			if (at == scope)
				return true;
		}
	}
	return false;
}

/* An inlined case that calls nothing has no context. */
static void add_inlined_cases(struct drainer *drainer)
{
	struct profile *profile = drainer->profile;
	profile_unshare(profile);
	FOR_EACH(context, profile->contexts) {
		const struct proc *proc = &profile->procs[context->proc];
		if (test_role(profile, context->test) != ROLE_PROGRAM)
			continue;
		for (uint32_t scope = 0; scope < arrlenu(proc->scopes); scope++)
			if (owner_search_scope(&drainer->owners, proc, scope) == scope &&
			    ran_in_scope(proc, context, scope))
				owner_search_symbol(&drainer->owners, proc->scopes[scope].name,
						    context->test);
	}
}

static void warn_of_merged_tests(struct profile *profile)
{
	size_t count = 0;
	FOR_EACH(test, profile->tests)
		count += test->is_merged;
	if (count)
		profile_warn(profile,
			     "%zu tests began at the memory cap and are not told apart; `covtrace "
			     "tests` marks them, and chooses them together; raise --max-memory",
			     count);
}

/* They are transparent, so nothing hangs under them. */
static void empty_hook_contexts(struct profile *profile, const uint32_t *places)
{
	FOR_EACH(crash, profile->crashes)
		if (places[profile->contexts[crash->context].proc] == NO_INDEX)
			*crash = (struct crash){ crash->signal,
						 profile->contexts[crash->context].parent, 0,
						 NO_PLACE };
	FOR_EACH(context, profile->contexts)
		FOR_EACH(call, context->callees)
			if (places[profile->contexts[call->callee].proc] == NO_INDEX)
				call->count = 0;
	FOR_EACH(context, profile->contexts) {
		if (places[context->proc] == NO_INDEX)
			context_release(context);
		context->proc =
			places[context->proc] == NO_INDEX ? ROOT_PROC : places[context->proc];
	}
}

static void drop_empty_objects(struct profile *profile)
{
	AUTO(free) uint32_t *places = xcalloc(arrlenu(profile->objects), sizeof(*places));
	FOR_EACH(proc, profile->procs)
		if (proc->object != NO_INDEX)
			places[proc->object] = 1;
	size_t kept = 0;
	for (size_t i = 0; i < arrlenu(profile->objects); i++) {
		if (!places[i])
			continue;
		places[i] = kept;
		profile->objects[kept++] = profile->objects[i];
	}
	arrtruncate(profile->objects, kept);
	FOR_EACH(proc, profile->procs)
		if (proc->object != NO_INDEX)
			proc->object = places[proc->object];
}

static void drop_hooks(struct drainer *drainer)
{
	struct profile *profile = drainer->profile;
	AUTO(free) uint32_t *places = xcalloc(arrlenu(profile->procs), sizeof(*places));
	FOR_EACH(proc, drainer->hook_procs)
		places[*proc] = NO_INDEX;
	size_t kept = 0;
	for (size_t i = 0; i < arrlenu(profile->procs); i++) {
		if (places[i] == NO_INDEX) {
			proc_release(&profile->procs[i]);
			continue;
		}
		places[i] = kept;
		profile->procs[kept++] = profile->procs[i];
	}
	arrtruncate(profile->procs, kept);
	FOR_EACH(proc, profile->procs)
		FOR_EACH(site, proc->sites)
			if (site->callee != NO_INDEX)
				site->callee = places[site->callee];
	empty_hook_contexts(profile, places);
	drop_empty_objects(profile);
}

static bool has_named_test(const struct profile *profile)
{
	FOR_EACH(test, profile->tests)
		if (test_is_named(test))
			return true;
	return false;
}

static bool has_case_by(const struct profile *profile, const char *pattern)
{
	FOR_EACH(test, profile->tests)
		if (!text_compare(test->pattern, pattern))
			return true;
	return false;
}

void tests_end(struct drainer *drainer)
{
	if (drainer->owners.names && drainer->observed->job->options->test_functions)
		add_inlined_cases(drainer);
	warn_of_merged_tests(drainer->profile);
	if (drainer->hook_procs)
		drop_hooks(drainer);
	FOR_EACH(glob, drainer->observed->job->options->test_functions)
		if (!has_case_by(drainer->profile, *glob))
			profile_warn(drainer->profile, "--test-function '%s' named no case", *glob);
}

void tests_drop_if_unnamed(struct profile *profile)
{
	if (!profile->tests || has_named_test(profile))
		return;
	profile_unpack(profile);
	profile_fold_tests(profile);
	arrfree(profile->tests);
}

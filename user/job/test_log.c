#include "job/test_log.h"

#include "base/demangle.h"
#include "job/observations.h"
#include "job/test_hooks.h"
#include "profile/tests.h"

struct symbol_verdict {
	const char *key; /* Compared as a pointer. */
	const char *value;
};

uint32_t test_log_add(struct test_log *log, struct test test)
{
	log->names = log->names ?: profile_new("", COVERAGE_NONE);
	return profile_add_test(log->names, test);
}

void test_log_add_root(struct test_log *log, uint32_t root, uint32_t test)
{
	if (root && test != ROOT_TEST)
		hmputs(log->roots, ((struct logged_root){ root, test, false }));
}

struct logged_root *test_log_root(const struct test_log *log, uint32_t root)
{
	struct logged_root *roots = log->roots;
	return roots ? hmgetp_null(roots, root) : NULL;
}

uint32_t test_log_merge(struct test_log *log, uint32_t test)
{
	log->names->tests[test].is_merged = true;
	return test_log_add(log, (struct test){ .role = ROLE_MERGED });
}

void test_log_release(struct test_log *log)
{
	profile_free(log->names);
	hmfree(log->roots);
	hmfree(log->calls);
}

void owner_search_release(struct owner_search *search)
{
	hmfree(search->verdicts);
}

static const char *pattern_of(struct owner_search *search, const char *symbol)
{
	if (hmgeti(search->verdicts, symbol) < 0)
		hmput(search->verdicts, symbol, job_test_pattern(search->observed->job, symbol));
	return hmget(search->verdicts, symbol);
}

uint32_t owner_search_symbol(struct owner_search *search, const char *symbol, uint32_t program)
{
	const char *pattern = pattern_of(search, symbol);
	if (!pattern)
		return ROOT_TEST;
	AUTO(free) char *stem = xasprintf("%.*s", symbol_stem_length(symbol), symbol);
	AUTO(free) char *name = demangle_briefly(stem);
	return profile_add_test(search->names, (struct test){ .role = ROLE_CASE,
							      .name = name,
							      .framework = FUNCTION_FRAMEWORK,
							      .symbol = stem,
							      .pattern = pattern,
							      .parent = program });
}

/* The context as it began, which a stand-in in another tree goes on with. NULL for a root. */
static const struct context_record *origin_of(const struct owner_search *search, uint32_t context)
{
	const struct backend *backend = search->observed->backend;
	uint32_t count = backend_context_count(backend);
	if (context >= count || backend_context(backend, context)->origin >= count)
		return NULL;
	const struct context_record *origin =
		backend_context(backend, backend_context(backend, context)->origin);
	return plan_of_function(search->observed->files, origin->function_id) ? origin : NULL;
}

/* The program in which --test-function finds cases, or ROOT_TEST. */
static uint32_t program_of(const struct owner_search *search, const struct context_record *record)
{
	if (!search->observed->job->options->test_functions)
		return ROOT_TEST;
	const struct logged_root *root = test_log_root(&search->observed->tests, record->root);
	return root && test_role(search->names, root->test) == ROLE_PROGRAM ? root->test
									    : ROOT_TEST;
}

uint32_t owner_search_function(struct owner_search *search, uint32_t context)
{
	const struct context_record *record = origin_of(search, context);
	/* A context with no parent is shared at the memory cap. */
	if (!record || !record->parent)
		return ROOT_TEST;
	struct logged_call *calls = search->observed->tests.calls;
	struct logged_call_key key = { record->root, record->function_id };
	uint32_t hooked = calls ? hmget(calls, key) : ROOT_TEST;
	uint32_t program = hooked ? ROOT_TEST : program_of(search, record);
	if (!program)
		return hooked;
	const struct proc *proc = search->find_proc(search->argument, record->function_id);
	return proc ? owner_search_symbol(search, proc->name, program) : ROOT_TEST;
}

uint32_t owner_search_scope(struct owner_search *search, const struct proc *proc, uint32_t scope)
{
	uint32_t outermost = NO_INDEX;
	for (; scope != NO_INDEX; scope = proc->scopes[scope].call.scope)
		if (pattern_of(search, proc->scopes[scope].name))
			outermost = scope;
	return outermost;
}

uint32_t owner_search_site(struct owner_search *search, uint32_t context, uint32_t site)
{
	const struct context_record *record =
		search->observed->job->options->test_functions ? origin_of(search, context) : NULL;
	uint32_t program = record ? program_of(search, record) : ROOT_TEST;
	const struct proc *proc =
		program ? search->find_proc(search->argument, record->function_id) : NULL;
	uint32_t scope = proc && site < arrlenu(proc->sites)
				 ? owner_search_scope(search, proc, proc->sites[site].place.scope)
				 : NO_INDEX;
	return scope == NO_INDEX ? ROOT_TEST
				 : owner_search_symbol(search, proc->scopes[scope].name, program);
}

uint32_t owner_search_chain(struct owner_search *search, uint32_t context, uint32_t site)
{
	const struct backend *backend = search->observed->backend;
	AUTO(arrfree) uint64_t *calls = NULL;
	for (uint32_t above = backend_context_count(backend); context && context < above;) {
		arrput(calls, (uint64_t)context << 32 | site);
		above = context;
		site = backend_context(backend, above)->site;
		context = backend_context(backend, above)->parent;
	}
	uint32_t test = ROOT_TEST;
	while (arrlenu(calls) && !test) {
		uint64_t call = arrpop(calls);
		test = owner_search_function(search, call >> 32)
			       ?: owner_search_site(search, call >> 32, (uint32_t)call);
	}
	return test;
}

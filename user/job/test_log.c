#include "job/test_log.h"

#include "base/demangle.h"
#include "job/observations.h"
#include "job/test_hooks.h"
#include "profile/tests.h"

struct site_case {
	uint64_t key;	   /* A function's id, and a site. */
	const char *value; /* The symbol, or NULL. */
};

struct symbol_verdict {
	const char *key; /* Compared as a pointer. */
	bool value;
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
	hmfree(search->sites);
	hmfree(search->verdicts);
}

bool owner_search_names_case(struct owner_search *search, const char *symbol)
{
	if (hmgeti(search->verdicts, symbol) < 0)
		hmput(search->verdicts, symbol, job_names_test(search->observed->job, symbol));
	return hmget(search->verdicts, symbol);
}

uint32_t owner_search_symbol(struct owner_search *search, const char *symbol, uint32_t program)
{
	if (!symbol || !owner_search_names_case(search, symbol))
		return ROOT_TEST;
	AUTO(free) char *stem = xasprintf("%.*s", symbol_stem_length(symbol), symbol);
	AUTO(free) char *name = demangle_briefly(stem);
	return profile_add_test(search->names, (struct test){ .role = ROLE_CASE,
							      .name = name,
							      .framework = FUNCTION_FRAMEWORK,
							      .symbol = stem,
							      .parent = program });
}

/* The context as it began, which a stand-in in another tree goes on with. NULL for a root. */
static const struct context_record *origin_of(const struct owner_search *search, uint32_t context)
{
	const struct backend *backend = search->observed->backend;
	uint32_t count = backend_context_count(backend);
	if (context >= count || backend->contexts[context].origin >= count)
		return NULL;
	const struct context_record *origin = &backend->contexts[backend->contexts[context].origin];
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
	const struct plan *plan = plan_of_function(search->observed->files, record->function_id);
	uint32_t index = record->function_id - plan->request.first_function_id;
	return owner_search_symbol(search, plan->file->program->graphs[index].function->name,
				   program);
}

static const char *find_inlined_case(struct owner_search *search, uint32_t function_id,
				     uint32_t site)
{
	const struct plan *plan = plan_of_function(search->observed->files, function_id);
	AUTO(arrfree)
	const char **symbols = description_inlined_at(
		file_description(plan->file), function_id - plan->request.first_function_id, site);
	while (arrlenu(symbols))
		if (owner_search_names_case(search, arrlast(symbols)))
			return arrlast(symbols);
		else
			(void)arrpop(symbols);
	return NULL;
}

uint32_t owner_search_site(struct owner_search *search, uint32_t context, uint32_t site)
{
	const struct context_record *record =
		search->observed->job->options->test_functions ? origin_of(search, context) : NULL;
	uint32_t program = record ? program_of(search, record) : ROOT_TEST;
	if (!program)
		return ROOT_TEST;
	uint64_t key = (uint64_t)record->function_id << 32 | site;
	if (hmgeti(search->sites, key) < 0) {
		const char *symbol = find_inlined_case(search, record->function_id, site);
		hmput(search->sites, key, symbol);
	}
	return owner_search_symbol(search, hmget(search->sites, key), program);
}

uint32_t owner_search_chain(struct owner_search *search, uint32_t context, uint32_t site)
{
	const struct backend *backend = search->observed->backend;
	AUTO(arrfree) uint64_t *calls = NULL;
	for (uint32_t above = backend_context_count(backend); context && context < above;) {
		arrput(calls, (uint64_t)context << 32 | site);
		above = context;
		site = backend->contexts[above].site;
		context = backend->contexts[above].parent;
	}
	uint32_t test = ROOT_TEST;
	while (arrlenu(calls) && !test) {
		uint64_t call = arrpop(calls);
		test = owner_search_function(search, call >> 32)
			       ?: owner_search_site(search, call >> 32, (uint32_t)call);
	}
	return test;
}

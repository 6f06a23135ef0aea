#include "statements/merged.h"

#include <sys/param.h>

/* For one function in one caller. */
struct copies_entry {
	struct copies_key {
		const struct known_function *function;
		uint64_t caller; /* A scope. */
	} key;
	uint32_t value; /* How many of its calls, inlined or not, have a position. */
};

static struct copies_key key_of(const struct catalog *catalog, const struct proc *proc,
				uint32_t scope)
{
	return (struct copies_key){ catalog_match(catalog, proc, scope).function,
				    proc->scopes[scope].call.scope };
}

static struct copies_entry *count_placed(const struct catalog *catalog, const struct proc *proc)
{
	struct copies_entry *placed = NULL;
	FOR_EACH(scope, proc->scopes) {
		struct copies_key key = key_of(catalog, proc, scope - proc->scopes);
		uint32_t count = hmget(placed, key);
		hmput(placed, key, count + (scope->call_column != 0));
	}
	FOR_EACH(site, proc->sites) {
		struct copies_key key = { catalog_callee(catalog, site), site->place.scope };
		struct copies_entry *entry = site->place.line ? hmgetp_null(placed, key) : NULL;
		if (entry)
			entry->value++;
	}
	return placed;
}

/* If some call has no copy, the one without a position may be all that is left of it. */
static bool is_fragment(const struct catalog *catalog, const struct proc *proc, uint32_t scope,
			struct copies_entry **placed)
{
	if (proc->scopes[scope].call_column)
		return false;
	struct copies_key key = key_of(catalog, proc, scope);
	const struct known_function *caller = catalog_match(catalog, proc, key.caller).function;
	if (!key.function || !caller)
		return false;
	uint32_t calls = 0;
	FOR_EACH(call, caller->source->calls)
		calls += call->name == key.function->source->name &&
			 function_fits_call(key.function->source, call);
	return hmget(*placed, key) >= MAX(calls, 2);
}

/* For each scope, the outermost fragment that it is or lies in, or NO_INDEX. NULL for none. */
static uint32_t *find_fragments(const struct catalog *catalog, const struct proc *proc)
{
	bool lacks_position = false, has_any = false;
	FOR_EACH(scope, proc->scopes)
		lacks_position |= !scope->call_column;
	if (!lacks_position)
		return NULL;
	struct copies_entry *placed = count_placed(catalog, proc);
	AUTO(arrfree) uint32_t *fragments = NULL;
	for (uint32_t scope = 0; scope < arrlenu(proc->scopes); scope++) {
		uint32_t caller = proc->scopes[scope].call.scope;
		uint32_t fragment = caller == NO_INDEX ? NO_INDEX : fragments[caller];
		if (fragment == NO_INDEX && is_fragment(catalog, proc, scope, &placed))
			fragment = scope;
		has_any |= fragment != NO_INDEX;
		arrput(fragments, fragment);
	}
	hmfree(placed);
	return has_any ? TAKE(fragments) : NULL;
}

/* True if it lies in a fragment, whose call it then gets. */
static bool move_out(const struct proc *proc, const uint32_t *fragments, struct place *place)
{
	if (place->scope == NO_INDEX || fragments[place->scope] == NO_INDEX)
		return false;
	*place = proc->scopes[fragments[place->scope]].call;
	return true;
}

struct proc *merged_view_new(const struct catalog *catalog, const struct proc *proc)
{
	AUTO(arrfree) uint32_t *fragments = find_fragments(catalog, proc);
	if (!fragments)
		return NULL;
	struct proc *view = xmalloc(sizeof(*view));
	*view = *proc;
	view->viewed = proc->viewed ?: proc;
	view->sites = NULL;
	view->evidence.landmarks = NULL;
	FOR_EACH(site, proc->sites) {
		arrput(view->sites, *site);
		move_out(proc, fragments, &arrlast(view->sites).place);
	}
	FOR_EACH(landmark, proc->evidence.landmarks) {
		arrput(view->evidence.landmarks, *landmark);
		if (move_out(proc, fragments, &arrlast(view->evidence.landmarks).place))
			arrlast(view->evidence.landmarks).column = 0;
	}
	return view;
}

void merged_view_free(struct proc *view)
{
	if (!view)
		return;
	arrfree(view->sites);
	arrfree(view->evidence.landmarks);
	free(view);
}

#include "statements/catalog/twins.h"

struct call_search {
	const struct build *build;
	const struct known_function *caller;
	const struct known_function *callee;
	enum kinship kinship;
};

static bool is_kin(struct call_search search, const struct known_function *other)
{
	const struct known_function *function = search.callee;
	const struct built_function *built = build_function(search.build, other);
	bool is_alike =
		other != function && other->source->fingerprint == function->source->fingerprint;
	switch (search.kinship) {
	case IS_SAME:
		return other == function;
	case IS_TWIN:
		return is_alike && other->is_listed && !built->has_own_code;
	case IS_CODELESS_TWIN:
		return is_alike && other->is_listed && !built->is_claimed;
	case IS_BYPASSED_TWIN:
		return is_alike && built->has_own_code && !built->is_called_nearby &&
		       !built->is_inlined && other->file == function->file;
	case IS_ALIAS:
		return built->alias_of == function;
	case IS_UNFOLDED_ALIAS:
		return built->alias_of == function && !built->is_folded;
	}
	return false;
}

static struct known_function *find_in_nodes(struct call_search search, uint32_t first,
					    uint32_t last)
{
	const struct source_function *source = search.caller->source;
	for (const struct node *node = &source->nodes[first]; node <= &source->nodes[last];
	     node++) {
		for (uint32_t i = 0; i < node->call_count; i++) {
			const struct named_call *call = &source->calls[node->first_call + i];
			struct known_function *other =
				build_first_meaning(search.build, search.caller, call);
			while (other && !is_kin(search, other))
				other = build_next_meaning(search.build, other, call);
			if (other)
				return other;
		}
	}
	return NULL;
}

static struct known_function *find_on_line(struct call_search search, uint32_t line)
{
	const struct source_function *source = search.caller->source;
	size_t end = function_lines_up_to(source, line);
	struct known_function *found = NULL;
	for (size_t at = end;
	     !found && at > 0 && source->lines[at - 1].line == source->lines[end - 1].line; at--) {
		const struct node *listed = &source->nodes[source->lines[at - 1].node];
		found = find_in_nodes(search, listed->first_sibling, listed->last_sibling);
	}
	return found;
}

/* A call in a hollow function has no line, so it may be any of that function's. */
struct known_function *twins_meant_at(const struct build *build, const struct proc *proc,
				      struct place call, const struct known_function *callee,
				      enum kinship kinship)
{
	struct match match = catalog_match(build->catalog, proc, call.scope);
	struct call_search search = { build, match.function ?: match.hollowed, callee, kinship };
	if (!search.caller || !callee)
		return NULL;
	/* The caller's twin calls the callee's. */
	struct known_function *twin = build_function(build, callee)->twin;
	if ((kinship == IS_TWIN || kinship == IS_CODELESS_TWIN) && twin &&
	    (match.is_folded || build_function(build, search.caller)->is_folded) &&
	    is_kin(search, twin))
		return twin;
	return match.function
		       ? find_on_line(search, catalog_line_at(build->catalog, match.function, call))
		       : find_in_nodes(search, 0, arrlenu(search.caller->source->nodes) - 1);
}

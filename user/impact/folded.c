/*
 * An optimiser may work out `add(2, 2)` and leave nothing of `add` in its caller. So each statement
 * that names an edited function must show a call or an inlined copy of it, in every copy of the
 * caller. A copy that shows none is a suspect itself. The same goes for the callers of those that
 * the function may have become a part of.
 */
#include "impact/suspects.h"

/* A name to look for, and the function that it stands for. They differ for a macro. */
struct lead {
	char *name;
	const char *callee;
	struct project_file *file; /* Of the callee. */
	bool has_own_code;
};

struct search {
	struct suspects *suspects;
	struct lead *leads;
	struct seen_name {
		char *key;
	} * seen;
};

enum trace {
	TRACE_NONE,
	TRACE_INLINED,
	TRACE_CALL,
};

/* A statement of a file. */
struct statement {
	const struct project_file *file;
	uint32_t first, last;
};

static void add_lead(struct search *search, const struct lexeme *name, struct lead like)
{
	like.name = lexeme_text(name);
	like.callee = like.callee ?: like.name;
	AUTO(free) char *key = xasprintf("%s %s %p", like.name, like.callee, (void *)like.file);
	if (shgeti(search->seen, key) >= 0) {
		free(like.name);
		return;
	}
	shputs(search->seen, (struct seen_name){ key });
	arrput(search->leads, like);
}

static void add_function_lead(struct search *search, struct project_file *file,
			      const struct piece *function, const struct code_copy *copies)
{
	struct lead lead = { .file = file };
	FOR_EACH(copy, copies)
		lead.has_own_code |= copy->scope == NO_INDEX;
	if (function->name != NO_INDEX)
		add_lead(search, &file->pieces.lexemes[function->name], lead);
}

static struct statement statement_at(struct mention mention, const struct piece *function)
{
	const struct lexeme *lexemes = mention.file->pieces.lexemes;
	uint32_t first = mention.lexeme, last = first;
	while (first > function->first && !lexeme_is_among(&lexemes[first - 1], " ; { } "))
		first--;
	while (last + 1 < function->end && !lexeme_is_among(&lexemes[last], " ; { } "))
		last++;
	return (struct statement){ mention.file, lexemes[first].line, lexemes[last].line };
}

static bool is_in(const struct search *search, struct place place, uint32_t scope,
		  struct statement statement)
{
	return place.scope == scope && place.file != NO_INDEX &&
	       search->suspects->project->recorded[place.file] == statement.file &&
	       statement.first <= place.line && place.line <= statement.last;
}

/* A call out of the object can be of the callee only if no inlining could reach that. */
static bool may_call(const struct search *search, const struct call_site *site,
		     const struct lead *lead, bool is_apart)
{
	if (site->kind == CALL_DIRECT)
		return symbol_has_name(search->suspects->profile->procs[site->callee].name,
				       lead->callee);
	return site->kind == CALL_INDIRECT || is_apart;
}

static bool is_in_object(const struct search *search, const struct project_file *file,
			 uint32_t object)
{
	FOR_EACH(index, file->recorded_as)
		FOR_EACH(copy, search->suspects->by_file[*index])
			if (search->suspects->profile->procs[copy->proc].object == object)
				return true;
	return false;
}

static enum trace find_trace(const struct search *search, struct code_copy copy,
			     struct statement statement, const struct lead *lead)
{
	const struct proc *proc = &search->suspects->profile->procs[copy.proc];
	bool is_apart = !project_is_included(search->suspects->project, lead->file) &&
			!is_in_object(search, lead->file, proc->object);
	FOR_EACH(scope, proc->scopes)
		if (is_in(search, scope->call, copy.scope, statement) &&
		    symbol_has_name(scope->name, lead->callee))
			return TRACE_INLINED;
	FOR_EACH(site, proc->sites)
		if (is_in(search, site->place, copy.scope, statement) &&
		    may_call(search, site, lead, is_apart))
			return TRACE_CALL;
	return TRACE_NONE;
}

/* A function with no code of its own may have been passed as an argument, and inlined there. */
static bool may_be_call(struct mention mention, const struct lead *lead)
{
	const struct lexeme *name = &mention.file->pieces.lexemes[mention.lexeme];
	if (lexeme_is_among(name + 1, " ( ! ") || lead->name != lead->callee)
		return true;
	if (lexeme_is(name + 1, "<") || (lexeme_is(name + 1, ":") && mention.file->pieces.is_rust))
		return true;
	return !lead->has_own_code && lexeme_is_among(name + 1, " , ) ") &&
	       lexeme_is_among(name - 1, " ( , & : ");
}

static void check_caller(struct search *search, struct mention mention, const struct piece *caller,
			 const struct lead *lead)
{
	AUTO(arrfree)
	struct code_copy *copies = suspects_copies_of(search->suspects, mention.file, caller);
	struct statement statement = statement_at(mention, caller);
	bool may_hold_callee = !copies;
	FOR_EACH(copy, copies) {
		enum trace trace = find_trace(search, *copy, statement, lead);
		may_hold_callee |= trace != TRACE_CALL;
		if (trace == TRACE_NONE)
			suspects_add_copy(search->suspects, *copy);
	}
	if (may_hold_callee)
		add_function_lead(search, mention.file, caller, copies);
}

static void follow(struct search *search, struct lead lead)
{
	const struct mention *mentions = project_mentions(search->suspects->project, lead.name);
	FOR_EACH(mention, mentions) {
		const struct pieces *pieces = &mention->file->pieces;
		const struct piece *piece = pieces_holding(pieces, mention->lexeme);
		const struct lexeme *start = &pieces->lexemes[piece->first];
		bool is_macro = piece->kind == PIECE_DIRECTIVE ? lexeme_is(start + 1, "define")
							       : lexeme_is(start, "macro_rules");
		if (is_macro && mention->lexeme > piece->first + 2)
			add_lead(search, start + 2, lead);
		else if (piece->kind == PIECE_FUNCTION && mention->lexeme != piece->name &&
			 mention->lexeme > piece->first && may_be_call(*mention, &lead))
			check_caller(search, *mention, piece, &lead);
	}
}

void suspects_add_folded_callers(struct suspects *suspects, struct project_file *file,
				 const struct piece *function)
{
	struct search search = { .suspects = suspects };
	sh_new_arena(search.seen);
	AUTO(arrfree) struct code_copy *copies = suspects_copies_of(suspects, file, function);
	add_function_lead(&search, file, function, copies);
	for (size_t i = 0; i < arrlenu(search.leads); i++)
		follow(&search, search.leads[i]);
	FOR_EACH(lead, search.leads)
		free(lead->name);
	arrfree(search.leads);
	shfree(search.seen);
}

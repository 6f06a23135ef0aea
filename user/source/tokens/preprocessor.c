#include "source/tokens/preprocessor.h"

#include "source/tokens/constants.h"

#include <string.h>

/* Real files make a few tokens for each that they hold. */
enum {
	SPARE_STEPS = 1 << 22,
	STEPS_PER_TOKEN = 64,
	DEEPEST_INSERT = 16,
};

/* The tokens of a directive, from its name on. */
struct directive {
	const struct token *name;
	const struct token *end;
	uint32_t next_branch; /* In a conditional, the next #elif, #else or #endif. */
};

/* An #if whose #endif is still to come. */
struct conditional {
	uint16_t outer_flags;
	bool was_live;
	unsigned coded_count;		    /* How many of its groups have code. */
	const struct directive *sure_group; /* The one that the sources alone choose; or NULL. */
	bool is_decided;		    /* An earlier group was chosen. */
	bool is_assumed;		    /* By the conditions so far. */
	bool asks_for_feature;		    /* One of those does. */
};

/* What a file has come to so far, with those that its functions include. */
struct output {
	struct expander expander;
	struct token *tokens;
	size_t scanned;	     /* The rest is as of so many tokens. */
	size_t body_depth;   /* Of braces, from a function's own on. */
	bool has_parameters; /* The declaration in progress may be a function's heading. */
	uint16_t next_flags; /* Of the next live token alone. */
	uint64_t inserts;    /* Those of the function, as bits. */
};

struct pass {
	struct preprocessor *preprocessor;
	struct words *words;
	struct output *out;
	uint32_t *const *builds;
	uint32_t insert; /* The number of the file, or 0 for the first. */
	unsigned nesting;
	struct directive *directives;
	struct conditional *open;
	bool is_live;
	uint16_t flags;	       /* Of the live tokens. */
	bool is_foreign;       /* After a #line. */
	struct token *pending; /* Live, and not yet expanded. */
};

static struct error *list_directives(struct pass *pass, const struct token *token)
{
	AUTO(arrfree) uint32_t *open = NULL;
	for (; token->word != WORD_END; token++) {
		if (token->word != '#' || !(token->flags & TOKEN_STARTS_LINE))
			continue;
		struct directive directive = { token + 1, token + 1, NO_INDEX };
		while (!(directive.end->flags & TOKEN_STARTS_LINE))
			directive.end++;
		uint32_t word = directive.name < directive.end ? directive.name->word : WORD_END;
		if (word_continues_conditional(word) || word == WORD_ENDIF) {
			if (!arrlenu(open))
				return error_new("the directive on line %u has no #if",
						 token->line);
			pass->directives[arrpop(open)].next_branch = arrlenu(pass->directives);
		}
		if (word_opens_conditional(word) || word_continues_conditional(word))
			arrput(open, arrlenu(pass->directives));
		arrput(pass->directives, directive);
	}
	if (arrlenu(open))
		return error_new("the directive on line %u has no #endif",
				 pass->directives[arrlast(open)].name->line);
	return NULL;
}

static size_t builds_with_code(const struct pass *pass, const struct directive *group)
{
	return builds_with_code_between(pass->builds, group->name->line,
					pass->directives[group->next_branch].name->line);
}

static void set_macro(struct pass *pass, uint32_t name, struct macro *macro,
		      enum certainty certainty)
{
	struct word *word = &pass->words->all[name];
	arrput(pass->preprocessor->replaced,
	       ((struct old_definition){ name, word->macro, word->certainty }));
	word->macro = macro;
	word->certainty = certainty;
}

/* Of a name that is no macro so far: what the compiler's options may have made it, or 0. */
static uint32_t likely_value(const struct word *word)
{
	return word->certainty == UNSEEN ? word->likely_value : 0;
}

static struct token truth_token(struct pass *pass, uint32_t name, bool *is_assumed)
{
	const struct word *word = &pass->words->all[name];
	bool is_absent = word->certainty == UNSEEN && word->seems_undefined && !word->likely_value;
	*is_assumed |= word->certainty != CERTAIN && !is_absent;
	return (struct token){ .word = word->macro || likely_value(word) ? WORD_TRUE : WORD_FALSE };
}

static struct token *replace_defined(struct pass *pass, const struct token *first,
				     const struct token *end, bool *is_assumed)
{
	struct token *tokens = NULL;
	for (const struct token *token = first; token < end; token++) {
		const struct token *name = token + 1 + (token[1].word == '(');
		if (token->word != WORD_DEFINED || name >= end) {
			arrput(tokens, *token);
			continue;
		}
		arrput(tokens, truth_token(pass, name->word, is_assumed));
		token = name + (token[1].word == '(');
	}
	return tokens;
}

/* What is left of the names counts as 0, with any arguments, as for __has_include(...). */
static void replace_names(struct pass *pass, struct token *tokens, bool *is_assumed)
{
	size_t kept = 0, count = arrlenu(tokens);
	for (size_t i = 0; i < count; i++) {
		struct token token = tokens[i];
		*is_assumed |= (token.flags & TOKEN_ASSUMED) != 0;
		if (word_is_name(pass->words, token.word)) {
			*is_assumed |= pass->words->all[token.word].certainty != CERTAIN;
			token.word = likely_value(&pass->words->all[token.word]) ?: WORD_FALSE;
			if (i + 1 < count && tokens[i + 1].word == '(')
				for (*is_assumed = true; i < count && tokens[i].word != ')';)
					i++;
		}
		tokens[kept++] = token;
	}
	arrtruncate(tokens, kept);
}

static bool expression_holds(struct pass *pass, const struct token *first, const struct token *end,
			     bool *is_assumed)
{
	AUTO(arrfree) struct token *written = replace_defined(pass, first, end, is_assumed);
	AUTO(arrfree) struct token *expanded = NULL;
	macros_expand(&pass->out->expander, written, arrlenu(written), &expanded);
	replace_names(pass, expanded, is_assumed);
	int64_t value = 0;
	bool is_valid = constant_evaluate(pass->words, expanded, arrlenu(expanded), &value);
	*is_assumed |= !is_valid;
	return is_valid && value;
}

/* Where one operand of || is known to hold, the others do not matter. */
static bool has_sure_alternative(struct pass *pass, const struct token *first,
				 const struct token *end)
{
	bool has_one = false;
	ptrdiff_t depth = 0;
	for (const struct token *at = first; at <= end; at++) {
		if (at < end && at->word == '?')
			return false;
		if (at == end || (!depth && at->word == WORD_OR)) {
			bool is_assumed = false;
			has_one = has_one ||
				  (expression_holds(pass, first, at, &is_assumed) && !is_assumed);
			first = at + 1;
		}
		depth += (at->word == '(') - (at->word == ')');
	}
	return has_one;
}

static bool condition_holds(struct pass *pass, const struct directive *directive, bool *is_assumed)
{
	uint32_t kind = directive->name->word;
	const struct token *first = directive->name + 1;
	if (kind == WORD_ELSE)
		return true;
	if (kind != WORD_IF && kind != WORD_ELIF)
		return (truth_token(pass, first->word, is_assumed).word == WORD_TRUE) ==
		       (kind == WORD_IFDEF || kind == WORD_ELIFDEF);
	bool has_unknown = false,
	     holds = expression_holds(pass, first, directive->end, &has_unknown);
	*is_assumed |= has_unknown && !(holds && has_sure_alternative(pass, first, directive->end));
	return holds;
}

/* The one macro that a condition asks about, or WORD_END; and whether it asks for its absence. */
static uint32_t tested_macro(const struct pass *pass, const struct directive *directive,
			     bool *is_negated)
{
	uint32_t kind = directive->name->word, found = WORD_END;
	*is_negated = kind == WORD_IFNDEF || kind == WORD_ELIFNDEF;
	for (const struct token *token = directive->name + 1; token < directive->end; token++) {
		if (token->word == '!')
			*is_negated = !*is_negated;
		else if (token->word == WORD_DEFINED || token->word == '(' || token->word == ')')
			continue;
		else if (found == WORD_END && word_is_name(pass->words, token->word))
			found = token->word;
		else
			return WORD_END;
	}
	return found;
}

/* The code shows how a condition came out, and so may settle a macro for the rest of the file. */
static void learn(struct pass *pass, const struct directive *directive, bool holds)
{
	bool is_negated;
	uint32_t name = tested_macro(pass, directive, &is_negated);
	if (name == WORD_END)
		return;
	struct word *word = &pass->words->all[name];
	struct token value = { .word = word->likely_value ?: WORD_TRUE };
	if (word->certainty == UNSEEN)
		set_macro(pass, name, holds != is_negated ? macro_new(&value, 1) : NULL, CERTAIN);
	else if (word->macro && !word->macro->body && holds != is_negated)
		word->certainty = CERTAIN;
}

/* #ifndef X, and then #define X: an include guard, or a default that a build seldom changes. */
static bool is_guard(const struct pass *pass, const struct directive *directive)
{
	bool is_negated;
	uint32_t name = tested_macro(pass, directive, &is_negated);
	return is_negated && directive[1].name->word == WORD_DEFINE &&
	       directive[1].name[1].word == name;
}

/* Builds often have what `#ifdef HAVE_STRDUP` asks for, and seldom what `#ifdef NO_STDIO` does. */
static bool asks_for_feature(const struct pass *pass, const struct directive *directive)
{
	for (const struct token *token = directive->name + 1; token < directive->end; token++) {
		const struct word *word = &pass->words->all[token->word];
		if (token->word != WORD_DEFINED && word_is_name(pass->words, token->word) &&
		    word->certainty == UNSEEN && word_names_feature(word))
			return true;
	}
	return false;
}

/* Of a group that no code vouches for, within those that have these flags. */
static uint16_t assumed_flags(const struct conditional *conditional)
{
	uint16_t outer = conditional->outer_flags;
	bool is_only_opt_out = !conditional->asks_for_feature &&
			       (outer & TOKEN_OPT_OUT || !(outer & TOKEN_ASSUMED));
	return (outer & ~TOKEN_OPT_OUT) | TOKEN_ASSUMED | TOKEN_OPTIONAL |
	       (is_only_opt_out ? TOKEN_OPT_OUT : 0);
}

/* Groups that each open or close a bracket cannot all be read, one after another. */
static bool is_balanced(const struct pass *pass, const struct directive *group)
{
	ptrdiff_t depth = 0;
	for (const struct token *token = group->end;
	     token < pass->directives[group->next_branch].name && depth >= 0; token++)
		depth += word_opens(token->word) - word_closes(token->word);
	return depth == 0;
}

static void enter_coded_group(struct pass *pass, const struct directive *group)
{
	struct conditional *conditional = &arrlast(pass->open);
	size_t count = builds_with_code(pass, group);
	bool is_mixed = conditional->coded_count > 1 || (count && count < arrlenu(pass->builds) &&
							 group != conditional->sure_group);
	pass->is_live = count && (!conditional->is_decided || is_balanced(pass, group));
	if (conditional->coded_count == 1 && !conditional->is_decided)
		learn(pass, group, count > 0);
	pass->flags = is_mixed ? TOKEN_OPTIONAL : 0;
}

static void enter_group(struct pass *pass, const struct directive *group)
{
	struct conditional *conditional = &arrlast(pass->open);
	pass->is_live = false;
	if (!conditional->was_live)
		return;
	if (conditional->coded_count) {
		enter_coded_group(pass, group);
	} else if (!conditional->is_decided) {
		if (is_guard(pass, group))
			pass->words->all[group[1].name[1].word].likely_value = 0;
		pass->is_live = condition_holds(pass, group, &conditional->is_assumed);
		bool is_assumed = conditional->is_assumed && !is_guard(pass, group);
		conditional->asks_for_feature |= asks_for_feature(pass, group);
		pass->flags = is_assumed ? assumed_flags(conditional) : conditional->outer_flags;
		if (is_guard(pass, group) && group[1].name + 2 < group[1].end)
			pass->flags |= TOKEN_DEFAULT;
	}
	conditional->is_decided |= pass->is_live;
}

static const struct directive *find_sure_group(struct pass *pass, const struct directive *group)
{
	bool is_assumed = false;
	while (group->next_branch != NO_INDEX && !condition_holds(pass, group, &is_assumed))
		group = &pass->directives[group->next_branch];
	return is_assumed ? NULL : group;
}

static void open_conditional(struct pass *pass, const struct directive *first)
{
	struct conditional conditional = { .outer_flags = pass->flags, .was_live = pass->is_live };
	for (const struct directive *group = first; group->next_branch != NO_INDEX && pass->is_live;
	     group = &pass->directives[group->next_branch])
		conditional.coded_count += builds_with_code(pass, group) > 0;
	if (conditional.coded_count == 1 && arrlenu(pass->builds) > 1)
		conditional.sure_group = find_sure_group(pass, first);
	arrput(pass->open, conditional);
	enter_group(pass, first);
}

static void expand_pending(struct pass *pass)
{
	macros_expand(&pass->out->expander, pass->pending, arrlenu(pass->pending),
		      &pass->out->tokens);
	arrclear(pass->pending);
}

/* A generator's own lines follow a #line that gives the true number of the next line. */
static bool returns_to_own_lines(const struct pass *pass, const struct token *number)
{
	return strtoul(pass->words->all[number->word].text, NULL, 10) == number->line + 1;
}

static void scan_token(struct output *out, uint32_t word)
{
	if (word == '{' && (out->body_depth || out->has_parameters))
		out->body_depth++;
	else if (word == '}' && out->body_depth)
		out->body_depth--;
	if (word == ')' || word == ';' || word == '{' || word == '}' || word == '=')
		out->has_parameters = word == ')';
	if (!out->body_depth)
		out->inserts = 0;
}

static bool is_in_function(struct output *out)
{
	while (out->scanned < arrlenu(out->tokens))
		scan_token(out, out->tokens[out->scanned++].word);
	return out->body_depth;
}

static struct error *run_pass(struct pass pass, const struct token *tokens);

/* The positions in a file that one function includes twice would not tell which is meant. */
static bool insert(struct pass *pass, const char *name)
{
	struct preprocessor *preprocessor = pass->preprocessor;
	struct output *out = pass->out;
	struct insertion insertion;
	if (!out->expander.steps || !preprocessor->insert(preprocessor->state, name, &insertion))
		return false;
	AUTO(arrfree) struct token *tokens = insertion.tokens;
	uint64_t bit = UINT64_C(1) << insertion.number;
	if (!expander_take_steps(&out->expander, arrlenu(tokens)) || out->inserts & bit ||
	    pass->nesting == DEEPEST_INSERT)
		return false;
	out->inserts |= bit;
	struct pass inner = { preprocessor,	pass->words,	  out,
			      insertion.builds, insertion.number, pass->nesting + 1,
			      .is_live = true };
	size_t first = arrlenu(out->tokens);
	AUTO(error_free) struct error *error = run_pass(inner, tokens);
	for (size_t i = first; i < arrlenu(out->tokens); i++)
		out->tokens[i].flags |= pass->flags;
	return !error;
}

static void include(struct pass *pass, const struct token *operand)
{
	const char *name = pass->words->all[operand->word].text;
	expand_pending(pass);
	if (is_in_function(pass->out) && insert(pass, name))
		return;
	pass->preprocessor->include(pass->preprocessor->state, name);
	pass->out->next_flags = TOKEN_FOREIGN;
}

static void obey(struct pass *pass, const struct directive *directive)
{
	const struct token *operand = directive->name + 1;
	uint32_t kind = directive->name->word;
	if (operand >= directive->end)
		return;
	if (kind == WORD_LINE || pass->words->all[kind].is_number) {
		pass->is_foreign =
			!returns_to_own_lines(pass, kind == WORD_LINE ? operand : directive->name);
		pass->out->next_flags = TOKEN_FOREIGN;
	} else if (kind == WORD_INCLUDE) {
		include(pass, operand);
	} else if ((kind == WORD_DEFINE || kind == WORD_UNDEF) &&
		   word_is_name(pass->words, operand->word)) {
		expand_pending(pass);
		size_t count = directive->end - operand - 1;
		struct macro *macro = kind == WORD_DEFINE ? macro_new(operand + 1, count) : NULL;
		for (size_t i = 0; macro && pass->flags & TOKEN_DEFAULT && i < arrlenu(macro->body);
		     i++)
			macro->body[i].flags |= TOKEN_DEFAULT;
		set_macro(pass, operand->word, macro,
			  pass->flags & TOKEN_ASSUMED ? ASSUMED : CERTAIN);
	}
}

static void run_directive(struct pass *pass, const struct directive *directive)
{
	uint32_t kind = directive->name < directive->end ? directive->name->word : WORD_END;
	if (word_opens_conditional(kind)) {
		open_conditional(pass, directive);
	} else if (word_continues_conditional(kind)) {
		enter_group(pass, directive);
	} else if (kind == WORD_ENDIF) {
		struct conditional closed = arrpop(pass->open);
		pass->is_live = closed.was_live;
		pass->flags = closed.outer_flags;
	} else if (pass->is_live) {
		obey(pass, directive);
	}
}

static void add_text(struct pass *pass, const struct token *token, const struct token *end)
{
	if (!pass->is_live || token >= end)
		return;
	size_t first = arrlenu(pass->pending);
	uint16_t flags = pass->flags | (pass->is_foreign ? TOKEN_FOREIGN : 0);
	tokens_append(&pass->pending, token, end);
	pass->pending[first].flags |= pass->out->next_flags;
	pass->out->next_flags = 0;
	for (size_t i = first; (flags || pass->insert) && i < arrlenu(pass->pending); i++) {
		pass->pending[i].flags |= flags;
		pass->pending[i].line |= pass->insert << LINE_BITS;
	}
}

static void run_directives(struct pass *pass, const struct token *tokens)
{
	const struct token *next = tokens;
	FOR_EACH(directive, pass->directives) {
		add_text(pass, next, directive->name - 1);
		run_directive(pass, directive);
		next = directive->end;
	}
	add_text(pass, next, &arrlast(tokens));
	expand_pending(pass);
}

static struct error *run_pass(struct pass pass, const struct token *tokens)
{
	struct error *error = list_directives(&pass, tokens);
	if (!error)
		run_directives(&pass, tokens);
	arrfree(pass.directives);
	arrfree(pass.open);
	arrfree(pass.pending);
	return error;
}

struct error *preprocess(struct preprocessor *preprocessor, const struct token *tokens,
			 struct token **out)
{
	struct output output = { .expander = { preprocessor->words,
					       SPARE_STEPS + STEPS_PER_TOKEN * arrlenu(tokens), 0,
					       NULL } };
	struct pass pass = { preprocessor, preprocessor->words, &output, preprocessor->builds,
			     .is_live = true };
	arrsetcap(output.tokens, 2 * arrlenu(tokens));
	struct error *error = run_pass(pass, tokens);
	arrput(output.tokens, arrlast(tokens));
	*out = output.tokens;
	if (!error && !output.expander.steps)
		error = error_new("its macros expand beyond the limit");
	expander_release(&output.expander);
	return error;
}

void preprocessor_undo(struct preprocessor *preprocessor)
{
	while (arrlenu(preprocessor->replaced)) {
		struct old_definition old = arrpop(preprocessor->replaced);
		struct word *word = &preprocessor->words->all[old.word];
		macro_free(word->macro);
		word->macro = old.macro;
		word->certainty = old.certainty;
	}
	arrfree(preprocessor->replaced);
}

void preprocessor_keep(struct preprocessor *preprocessor)
{
	FOR_EACH(old, preprocessor->replaced)
		macro_free(old->macro);
	arrfree(preprocessor->replaced);
}

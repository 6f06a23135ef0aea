/*
 * A macro's tokens are pushed in front of the input and read again. Beneath them goes a mark, at
 * which the macro may be expanded once more.
 */
#include "source/syntax/macros.h"

#include <string.h>

enum {
	DEEPEST_ARGUMENT = 200,
	LONGEST_PASTE = 1024,
};

struct input {
	struct token *pushed; /* The next one is last. A mark has its macro's word for a line. */
	const struct token *next;
	const struct token *end;
};

/* A stretch of a call's tokens. */
struct argument {
	uint32_t first;
	uint32_t count;
};

struct macro_call {
	const struct macro *macro;
	struct token *tokens;
	struct argument *arguments;
	struct token *result;
};

struct macro *macro_new(const struct token *tokens, size_t count)
{
	struct macro *macro = xcalloc(1, sizeof(*macro));
	size_t at = 0;
	macro->takes_arguments =
		count && tokens[0].word == '(' && !(tokens[0].flags & TOKEN_AFTER_SPACE);
	while (macro->takes_arguments && ++at < count && tokens[at].word != ')') {
		uint32_t word = tokens[at].word, before = tokens[at - 1].word;
		macro->is_variadic |= word == WORD_ELLIPSIS;
		if (before == '(' || before == ',')
			arrput(macro->parameters, word == WORD_ELLIPSIS ? WORD_VA_ARGS : word);
	}
	for (at += macro->takes_arguments; at < count; at++)
		arrput(macro->body, tokens[at]);
	return macro;
}

void macro_free(struct macro *macro)
{
	if (!macro)
		return;
	arrfree(macro->body);
	arrfree(macro->parameters);
	free(macro);
}

bool expander_take_steps(struct expander *expander, uint64_t count)
{
	expander->steps -= count < expander->steps ? count : expander->steps;
	return expander->steps > 0;
}

/* NULL at the end. */
static const struct token *peek(struct expander *expander, struct input *input)
{
	while (arrlenu(input->pushed) && arrlast(input->pushed).word == WORD_EXPANDED)
		expander->words->all[arrpop(input->pushed).line].macro->is_expanding = false;
	if (arrlenu(input->pushed))
		return &arrlast(input->pushed);
	return input->next < input->end ? input->next : NULL;
}

/* After peek has found one. */
static struct token take(struct input *input)
{
	return arrlenu(input->pushed) ? arrpop(input->pushed) : *input->next++;
}

static void read_arguments(struct expander *expander, struct input *input, struct macro_call *call)
{
	size_t depth = 0, wanted = arrlenu(call->macro->parameters);
	take(input);
	arrput(call->arguments, (struct argument){ 0 });
	while (peek(expander, input) && expander_take_steps(expander, 1)) {
		struct token token = take(input);
		if (token.word == ')' && depth-- == 0)
			break;
		depth += token.word == '(';
		if (token.word == ',' && !depth && arrlenu(call->arguments) < wanted) {
			arrput(call->arguments, ((struct argument){ arrlenu(call->tokens), 0 }));
		} else {
			arrput(call->tokens, token);
			arrlast(call->arguments).count++;
		}
	}
	while (arrlenu(call->arguments) < wanted)
		arrput(call->arguments, (struct argument){ 0 });
}

static const struct argument *argument_for(const struct macro_call *call, uint32_t word)
{
	FOR_EACH(parameter, call->macro->parameters)
		if (*parameter == word)
			return &call->arguments[parameter - call->macro->parameters];
	return NULL;
}

/* Joins the token at `at` to the one before it, if they make one identifier or number. */
static void paste(struct expander *expander, struct token *tokens, size_t at)
{
	const struct word *words = expander->words->all;
	struct token *left = &tokens[at - 1];
	if (left->word < WORD_VOID || tokens[at].word < WORD_VOID)
		return;
	char text[LONGEST_PASTE];
	snprintf(text, sizeof(text), "%s%s", words[left->word].text, words[tokens[at].word].text);
	expander_take_steps(expander, strlen(text));
	left->word = words_intern(expander->words, text, strlen(text));
	left->flags &= ~TOKEN_NEVER_EXPANDS;
	arrdel(tokens, at);
}

static void substitute_one(struct expander *expander, struct macro_call *call,
			   const struct token *token, bool is_pasted)
{
	const struct argument *argument = argument_for(call, token->word);
	if (!argument) {
		arrput(call->result, *token);
	} else if (argument->count && is_pasted) {
		memcpy(arraddnptr(call->result, argument->count), &call->tokens[argument->first],
		       argument->count * sizeof(*token));
	} else if (argument->count) {
		macros_expand(expander, &call->tokens[argument->first], argument->count,
			      &call->result);
	}
}

/* The index of the bracket that closes __VA_OPT__'s. */
static size_t end_of_optional(const struct token *body, size_t at)
{
	for (size_t depth = 0; ++at < arrlenu(body);) {
		depth += body[at].word == '(';
		if (body[at].word == ')' && depth-- <= 1)
			break;
	}
	return at;
}

static void substitute(struct expander *expander, struct macro_call *call)
{
	const struct token *body = call->macro->body;
	size_t count = arrlenu(body), left_start = 0, optional_end = SIZE_MAX;
	for (size_t i = 0; i < count && expander_take_steps(expander, 1 + arrlenu(call->arguments));
	     i++) {
		size_t start = arrlenu(call->result);
		if (body[i].word == WORD_PASTE || i == optional_end)
			continue;
		if (body[i].word == WORD_VA_OPT && call->macro->is_variadic) {
			optional_end = end_of_optional(body, i);
			expander_take_steps(expander, optional_end - i);
			i = arrlast(call->arguments).count ? i + 1 : optional_end;
			continue;
		}
		if (body[i].word == '#' && call->macro->takes_arguments) {
			arrput(call->result, ((struct token){ .word = WORD_LITERAL }));
			i++;
			continue;
		}
		bool joins_left = i > 0 && body[i - 1].word == WORD_PASTE;
		substitute_one(expander, call, &body[i],
			       joins_left || (i + 1 < count && body[i + 1].word == WORD_PASTE));
		expander_take_steps(expander, arrlenu(call->result) - start);
		if (joins_left && left_start < start && start < arrlenu(call->result))
			paste(expander, call->result, start);
		left_start = joins_left ? left_start : start;
	}
}

static void expand_call(struct expander *expander, struct input *input, struct token name)
{
	const struct word *word = &expander->words->all[name.word];
	struct macro *macro = word->macro;
	uint16_t inherited = TOKEN_FROM_MACRO | (word->certainty == CERTAIN ? 0 : TOKEN_ASSUMED) |
			     (name.flags & (TOKEN_ASSUMED | TOKEN_OPTIONAL | TOKEN_FOREIGN));
	struct macro_call call = { .macro = macro };
	if (macro->takes_arguments)
		read_arguments(expander, input, &call);
	substitute(expander, &call);
	macro->is_expanding = true;
	arrput(input->pushed, ((struct token){ .word = WORD_EXPANDED, .line = name.word }));
	for (size_t i = arrlenu(call.result); i-- > 0;) {
		struct token token = call.result[i];
		uint16_t kept = TOKEN_AFTER_SPACE | TOKEN_NEVER_EXPANDS | TOKEN_ASSUMED;
		arrput(input->pushed, ((struct token){ token.word, name.line, name.column,
						       inherited | (token.flags & kept) }));
	}
	arrfree(call.tokens);
	arrfree(call.arguments);
	arrfree(call.result);
}

static bool is_called(struct expander *expander, struct input *input, struct token *name)
{
	const struct macro *macro = expander->words->all[name->word].macro;
	if (!macro || (name->flags & TOKEN_NEVER_EXPANDS) || !expander->steps)
		return false;
	if (macro->is_expanding) {
		name->flags |= TOKEN_NEVER_EXPANDS;
		return false;
	}
	const struct token *next = macro->takes_arguments ? peek(expander, input) : NULL;
	return !macro->takes_arguments || (next && next->word == '(');
}

/* Most tokens are no macros, and are copied in runs. */
static void copy_plain_words(const struct words *words, struct input *input, struct token **out)
{
	const struct token *first = input->next;
	while (!arrlenu(input->pushed) && input->next < input->end &&
	       !words->all[input->next->word].macro)
		input->next++;
	size_t count = input->next - first;
	if (count)
		memcpy(arraddnptr(*out, count), first, count * sizeof(*first));
}

bool macros_expand(struct expander *expander, const struct token *tokens, size_t count,
		   struct token **out)
{
	if (!count)
		return expander->steps > 0;
	struct input input = { NULL, tokens, tokens + count };
	if (++expander->depth > DEEPEST_ARGUMENT)
		expander->steps = 0;
	while (peek(expander, &input)) {
		struct token token = take(&input);
		if (is_called(expander, &input, &token))
			expand_call(expander, &input, token);
		else
			arrput(*out, token);
		copy_plain_words(expander->words, &input, out);
	}
	expander->depth--;
	arrfree(input.pushed);
	return expander->steps > 0;
}

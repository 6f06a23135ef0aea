/*
 * A macro's tokens are pushed in front of the input and read again. Beneath them goes a mark, at
 * which the macro may be expanded once more.
 */
#include "source/tokens/macros.h"

#include <string.h>
#include <sys/param.h>

enum {
	DEEPEST_ARGUMENT = 200,
	LONGEST_PASTE = 1024,
};

/* A stretch of a call's tokens. */
struct argument {
	uint32_t first;
	uint32_t count;
};

struct input {
	struct token *pushed; /* The next one is last. A mark has its macro's word for a line. */
	const struct token *next;
	const struct token *end;
};

struct macro_call {
	const struct macro *macro;
	struct token *tokens;
	struct argument *arguments;
	struct token *result;
};

/* Its arrays are used again and again. */
struct macro_level {
	struct input input;
	struct macro_call call;
};

static uint32_t parameter_number(const uint32_t *parameters, uint32_t word)
{
	FOR_EACH(parameter, parameters)
		if (*parameter == word)
			return parameter - parameters + 1;
	return 0;
}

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
	at += macro->takes_arguments;
	tokens_append(&macro->body, tokens + MIN(at, count), tokens + count);
	FOR_EACH(token, macro->body)
		token->line = NO_INDEX;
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
static inline const struct token *peek(struct expander *expander, struct input *input)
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

/* Takes a token within a call's brackets, unless it closes them. */
static inline bool note_argument(struct macro_call *call, uint32_t word, uint32_t at, size_t *depth)
{
	if (word == ')' && (*depth)-- == 0)
		return false;
	*depth += word == '(';
	if (word == ',' && !*depth && arrlenu(call->arguments) < arrlenu(call->macro->parameters))
		arrput(call->arguments, ((struct argument){ at + 1, 0 }));
	else
		arrlast(call->arguments).count++;
	return true;
}

static void read_arguments(struct expander *expander, struct input *input, struct macro_call *call)
{
	size_t depth = 0;
	bool is_open = true;
	take(input);
	arrput(call->arguments, (struct argument){ 0 });
	while (is_open && peek(expander, input) && arrlenu(input->pushed)) {
		struct token token = take(input);
		is_open = note_argument(call, token.word, arrlenu(call->tokens), &depth);
		arrput(call->tokens, token);
	}
	const struct token *first = input->next, *next = first;
	for (uint32_t at = arrlenu(call->tokens); is_open && next < input->end; at++)
		is_open = note_argument(call, next++->word, at, &depth);
	tokens_append(&call->tokens, first, input->next = next);
	expander_take_steps(expander, arrlenu(call->tokens));
	while (arrlenu(call->arguments) < arrlenu(call->macro->parameters))
		arrput(call->arguments, (struct argument){ 0 });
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

static void substitute_one(struct expander *expander, struct macro_call *call, struct token *token,
			   bool is_pasted)
{
	if (token->line == NO_INDEX)
		token->line = parameter_number(call->macro->parameters, token->word);
	if (!token->line)
		return (void)arrput(call->result, *token);
	struct argument argument = call->arguments[token->line - 1];
	if (!argument.count)
		return;
	const struct token *first = &call->tokens[argument.first];
	if (is_pasted)
		tokens_append(&call->result, first, first + argument.count);
	else
		macros_expand(expander, first, argument.count, &call->result);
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
	struct token *body = call->macro->body;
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

/* Most tokens are no macros, and are copied in runs. Returns the first that is one, or the end. */
static const struct token *copy_plain_words(const struct words *words, const struct token *first,
					    const struct token *end, struct token **out)
{
	const struct token *next = first;
	while (next < end && !words->all[next->word].macro)
		next++;
	tokens_append(out, first, next);
	return next;
}

/* What comes before the first macro of the result needs no second look. */
static void expand_call(struct expander *expander, struct macro_level *level, struct token name,
			struct token **out)
{
	const struct word *word = &expander->words->all[name.word];
	struct macro *macro = word->macro;
	uint16_t inherited = TOKEN_FROM_MACRO | (word->certainty == CERTAIN ? 0 : TOKEN_ASSUMED) |
			     (name.flags & (TOKEN_ASSUMED | TOKEN_OPTIONAL | TOKEN_FOREIGN |
					    TOKEN_DEFAULT | TOKEN_OPT_OUT));
	struct macro_call *call = &level->call;
	call->macro = macro;
	arrclear(call->tokens);
	arrclear(call->arguments);
	arrclear(call->result);
	if (macro->takes_arguments)
		read_arguments(expander, &level->input, call);
	substitute(expander, call);
	if (!arrlenu(call->result) || !expander->steps)
		return;
	uint16_t kept = TOKEN_AFTER_SPACE | TOKEN_NEVER_EXPANDS | TOKEN_ASSUMED | TOKEN_DEFAULT;
	FOR_EACH(token, call->result)
		*token = (struct token){ token->word, name.line, name.column,
					 inherited | (token->flags & kept) };
	const struct token *end = call->result + arrlenu(call->result);
	const struct token *rest = copy_plain_words(expander->words, call->result, end, out);
	if (rest == end)
		return;
	macro->is_expanding = true;
	struct token *pushed = arraddnptr(level->input.pushed, 1 + (end - rest));
	*pushed++ = (struct token){ .word = WORD_EXPANDED, .line = name.word };
	while (end > rest)
		*pushed++ = *--end;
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

bool macros_expand(struct expander *expander, const struct token *tokens, size_t count,
		   struct token **out)
{
	if (!count)
		return expander->steps > 0;
	if (expander->depth == arrlenu(expander->levels))
		arrput(expander->levels, xcalloc(1, sizeof(struct macro_level)));
	struct macro_level *level = expander->levels[expander->depth];
	struct input *input = &level->input;
	*input = (struct input){ input->pushed, tokens, tokens + count };
	if (++expander->depth > DEEPEST_ARGUMENT)
		expander->steps = 0;
	while (peek(expander, input)) {
		struct token token = take(input);
		if (is_called(expander, input, &token))
			expand_call(expander, level, token, out);
		else
			arrput(*out, token);
		if (!arrlenu(input->pushed))
			input->next =
				copy_plain_words(expander->words, input->next, input->end, out);
	}
	expander->depth--;
	return expander->steps > 0;
}

void expander_release(struct expander *expander)
{
	FOR_EACH(level, expander->levels) {
		arrfree((*level)->input.pushed);
		arrfree((*level)->call.tokens);
		arrfree((*level)->call.arguments);
		arrfree((*level)->call.result);
		free(*level);
	}
	arrfree(expander->levels);
}

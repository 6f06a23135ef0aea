/*
 * The compiler's options are not recorded. But a conditional group that has code shows that its
 * condition held, and so what a macro that no header defines is likely to be, in any file.
 */
#include "base/search.h"
#include "source/tokens/preprocessor.h"

static int compare_lines(const void *a, const void *b)
{
	return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

size_t builds_with_code_between(uint32_t *const *builds, uint32_t from, uint32_t to)
{
	size_t count = 0;
	FOR_EACH(lines, builds)
		count += COUNT_UP_TO(*lines, &from, compare_lines) <
			 COUNT_UP_TO(*lines, &to, compare_lines);
	return count;
}

/* `X`, `defined X`, `!defined X` or `X == 8`, with any brackets. */
static void note_operand(struct words *words, const struct token *token, const struct token *end)
{
	uint32_t parts[3], count = 0;
	bool is_absent = token[-1].word == WORD_IFNDEF ||
			 (token->word == '!' && token[1].word == WORD_DEFINED);
	token += is_absent && token->word == '!';
	for (; token < end; token++) {
		if (token->word == '(' || token->word == ')' || token->word == WORD_DEFINED)
			continue;
		if (count == COUNT_OF(parts))
			return;
		parts[count++] = token->word;
	}
	if (!count || !word_is_name(words, parts[0]))
		return;
	struct word *macro = &words->all[parts[0]];
	if (is_absent)
		macro->seems_undefined |= count == 1;
	else if (count == 3 && parts[1] == WORD_EQUAL && words->all[parts[2]].is_number)
		macro->likely_value = parts[2];
	else if (count == 1 && !macro->likely_value)
		macro->likely_value = WORD_TRUE;
}

static void note_condition(struct words *words, const struct token *name)
{
	const struct token *end = name;
	for (; !(end->flags & TOKEN_STARTS_LINE); end++)
		if (end->word == WORD_OR || end->word == '?' ||
		    (end->word == '!' && end[1].word == '('))
			return;
	for (const struct token *first = name + 1, *at = first; at <= end; at++) {
		if (at == end || at->word == WORD_AND) {
			note_operand(words, first, at);
			first = at + 1;
		}
	}
}

void preprocessor_infer_options(struct words *words, uint32_t *const *builds,
				const struct token *token)
{
	AUTO(arrfree) const struct token **open = NULL;
	for (; token->word != WORD_END; token++) {
		if (token->word != '#' || !(token->flags & TOKEN_STARTS_LINE) ||
		    token[1].flags & TOKEN_STARTS_LINE)
			continue;
		uint32_t kind = token[1].word;
		if ((word_continues_conditional(kind) || kind == WORD_ENDIF) && arrlenu(open)) {
			const struct token *name = arrpop(open);
			bool has_condition =
				word_opens_conditional(name->word) || name->word == WORD_ELIF;
			if (has_condition &&
			    builds_with_code_between(builds, name->line, token->line) ==
				    arrlenu(builds))
				note_condition(words, name);
		}
		if (word_opens_conditional(kind) || word_continues_conditional(kind))
			arrput(open, token + 1);
	}
}

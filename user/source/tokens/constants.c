/* Precedence climbing. Sums wrap round, and whatever would trap gives 0. */
#include "source/tokens/constants.h"

#include <string.h>

enum {
	DEEPEST_OPERAND = 200
};

struct evaluator {
	const struct words *words;
	const struct token *next;
	const struct token *end;
	unsigned depth;
	bool failed;
	bool knows_names;
};

static int64_t read_expression(struct evaluator *evaluator, int weakest);

static uint32_t next_word(const struct evaluator *evaluator)
{
	return evaluator->next < evaluator->end && !evaluator->failed ? evaluator->next->word
								      : WORD_END;
}

static void expect(struct evaluator *evaluator, uint32_t word)
{
	if (next_word(evaluator) == word)
		evaluator->next++;
	else
		evaluator->failed = true;
}

static int64_t read_number(struct evaluator *evaluator, const struct word *word)
{
	if (evaluator->knows_names && word->enumerator == KNOWN_ENUMERATOR)
		return word->value;
	char *suffix;
	uint64_t value = strtoull(word->text, &suffix, 0);
	evaluator->failed |= !word->is_number || suffix[strspn(suffix, "uUlL")];
	return value;
}

static int64_t read_operand(struct evaluator *evaluator)
{
	enum {
		STRONGEST = 100
	};
	while (evaluator->end - evaluator->next > 2 && evaluator->next[1].word == WORD_SCOPE)
		evaluator->next += 2;
	uint32_t word = next_word(evaluator);
	evaluator->next += word != WORD_END;
	switch (word) {
	case '(': {
		int64_t value = read_expression(evaluator, 1);
		expect(evaluator, ')');
		return value;
	}
	case '!':
		return !read_expression(evaluator, STRONGEST);
	case '~':
		return ~read_expression(evaluator, STRONGEST);
	case '-':
		return -(uint64_t)read_expression(evaluator, STRONGEST);
	case '+':
		return read_expression(evaluator, STRONGEST);
	case WORD_TRUE:
	case WORD_FALSE:
		return word == WORD_TRUE;
	default:
		return read_number(evaluator, &evaluator->words->all[word]);
	}
}

/* 0 if the word is no binary operator. */
static int precedence_of(uint32_t word)
{
	static const uint32_t levels[][4] = {
		{ '?' },
		{ WORD_OR },
		{ WORD_AND },
		{ '|' },
		{ '^' },
		{ '&' },
		{ WORD_EQUAL, WORD_NOT_EQUAL },
		{ '<', '>', WORD_AT_MOST, WORD_AT_LEAST },
		{ WORD_SHIFT_LEFT, WORD_SHIFT_RIGHT },
		{ '+', '-' },
		{ '*', '/', '%' },
	};
	for (size_t level = 0; word != WORD_END && level < COUNT_OF(levels); level++)
		for (size_t i = 0; i < COUNT_OF(levels[level]); i++)
			if (levels[level][i] == word)
				return level + 1;
	return 0;
}

static int64_t apply(uint32_t word, int64_t a, int64_t b)
{
	switch (word) {
	case WORD_OR:
		return a || b;
	case WORD_AND:
		return a && b;
	case '|':
		return a | b;
	case '^':
		return a ^ b;
	case '&':
		return a & b;
	case WORD_EQUAL:
		return a == b;
	case WORD_NOT_EQUAL:
		return a != b;
	case '<':
		return a < b;
	case '>':
		return a > b;
	case WORD_AT_MOST:
		return a <= b;
	case WORD_AT_LEAST:
		return a >= b;
	case WORD_SHIFT_LEFT:
		return (uint64_t)a << (b & 63);
	case WORD_SHIFT_RIGHT:
		return a >> (b & 63);
	case '+':
		return (uint64_t)a + b;
	case '-':
		return (uint64_t)a - b;
	case '*':
		return (uint64_t)a * b;
	default:
		return b <= 0 ? 0 : word == '/' ? a / b : a % b;
	}
}

static int64_t read_choice(struct evaluator *evaluator, int64_t condition)
{
	int64_t if_true = read_expression(evaluator, 1);
	expect(evaluator, ':');
	int64_t if_false = read_expression(evaluator, 1);
	return condition ? if_true : if_false;
}

static int64_t read_expression(struct evaluator *evaluator, int weakest)
{
	evaluator->failed |= ++evaluator->depth > DEEPEST_OPERAND;
	int64_t value = read_operand(evaluator);
	for (int precedence; (precedence = precedence_of(next_word(evaluator))) >= weakest;) {
		uint32_t word = evaluator->next++->word;
		value = word == '?'
				? read_choice(evaluator, value)
				: apply(word, value, read_expression(evaluator, precedence + 1));
	}
	evaluator->depth--;
	return value;
}

static bool evaluate(struct evaluator evaluator, int64_t *value)
{
	*value = read_expression(&evaluator, 1);
	return !evaluator.failed && evaluator.next == evaluator.end;
}

bool constant_evaluate(const struct words *words, const struct token *tokens, size_t count,
		       int64_t *value)
{
	return count &&
	       evaluate((struct evaluator){ words, tokens, tokens + count, .knows_names = false },
			value);
}

bool constant_evaluate_named(const struct words *words, const struct token *tokens, size_t count,
			     int64_t *value)
{
	return count &&
	       evaluate((struct evaluator){ words, tokens, tokens + count, .knows_names = true },
			value);
}

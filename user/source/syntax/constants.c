/*
 * The values of enumerators, of constant variables and of case labels. A name is known by itself,
 * and an enumerator also as `scope::name`, which tells it from its namesakes.
 */
#include "base/text.h"
#include "source/syntax/builder.h"

#include <ctype.h>
#include <string.h>

/* A value above INT32_MAX keeps its 32 bits. */
static bool evaluate(struct parser *parser, struct extent extent, int64_t most, int32_t *out)
{
	int64_t value;
	if (!operand_evaluate(parser, extent, &value))
		return false;
	*out = (int32_t)value;
	return value >= INT32_MIN && value <= most;
}

static void define_enumerator(struct word *word, bool is_known, bool may_vary, int32_t value)
{
	bool agrees = word->enumerator == NO_ENUMERATOR ||
		      (word->enumerator == KNOWN_ENUMERATOR && word->value == value);
	word->enumerator = is_known && agrees ? KNOWN_ENUMERATOR : UNKNOWN_ENUMERATOR;
	word->value = value;
	word->may_vary |= may_vary;
}

static uint32_t qualified_word(struct words *words, uint32_t scope, uint32_t name)
{
	AUTO(free) char *text = xasprintf("%s::%s", words->all[scope].text, words->all[name].text);
	return words_intern(words, text, strlen(text));
}

void parse_enumerators(struct parser *parser, struct extent rest, uint32_t scope)
{
	bool is_known = true, may_vary = false;
	for (int32_t value = 0; rest.first < rest.end; value = (int32_t)((uint32_t)value + 1)) {
		struct extent item = { rest.first, parser_find(parser, rest, ',') };
		uint32_t equals = parser_find(parser, item, '=');
		if (equals < item.end) {
			struct extent given = { equals + 1, item.end };
			is_known = evaluate(parser, given, INT32_MAX, &value);
			may_vary = operand_may_vary(parser, given);
		}
		/* An unknown macro may stand for any number of enumerators. */
		is_known &= word_at(parser, item.first + 1) != '(';
		rest.first = item.end + 1;
		if (!is_name_at(parser, item.first) || parser->is_in_body)
			continue;
		uint32_t name = word_at(parser, item.first);
		define_enumerator(&parser->words->all[name], is_known, may_vary, value);
		if (scope && parser->is_cplusplus) {
			name = qualified_word(parser->words, scope, name);
			define_enumerator(&parser->words->all[name], is_known, may_vary, value);
		}
	}
}

struct enumeration {
	uint32_t end;
	bool is_local; /* To a function, so its names are not defined. */
};

static uint32_t end_of_enumeration(const struct parser *parser, uint32_t keyword)
{
	uint32_t at = keyword + 1;
	while (word_at(parser, at) == WORD_CLASS || word_at(parser, at) == WORD_STRUCT ||
	       word_at(parser, at) == ':' || word_at(parser, at) == WORD_SCOPE ||
	       may_be_type(parser, at))
		at++;
	return token_after(parser, at);
}

/* As in `int READ`, in `int a, READ = 1`, or in `enum { READ }` within a function. */
static bool may_be_declared(const struct parser *parser, uint32_t at, struct enumeration last)
{
	uint32_t before = word_at(parser, at - 1);
	if (at < last.end && (before == '{' || before == ','))
		return last.is_local;
	return may_be_type(parser, at - 1) ||
	       (word_assigns(word_at(parser, at + 1)) && at >= last.end);
}

/* Any other name may as well be that of a variable which the reader does not see declared. */
static bool is_named_as_constant(const struct word *word)
{
	return word->looks_like_macro ||
	       (word->text[0] == 'k' && isupper((unsigned char)word->text[1]));
}

/* As in `static const int kLimit = 8`. */
static bool declares_constant(const struct parser *parser, uint32_t name)
{
	if (word_at(parser, name + 1) != '=' ||
	    !is_named_as_constant(&parser->words->all[word_at(parser, name)]))
		return false;
	bool is_constant = false;
	for (uint32_t at = name; at-- > 0;) {
		uint32_t word = word_at(parser, at);
		if (word == ';' || word == '{' || word == '}' || word == ':')
			break;
		is_constant |= word == WORD_CONST || word == WORD_CONSTEXPR;
		if (!is_integer_type(parser, at) && word != WORD_CONST && word != WORD_CONSTEXPR &&
		    word != WORD_STATIC && word != WORD_INLINE && word != WORD_STD &&
		    word != WORD_SCOPE)
			return false;
	}
	return is_constant;
}

/* Its type may have no sign. */
static void define_constant(struct parser *parser, uint32_t name)
{
	struct extent given = { name + 2, arrlenu(parser->tokens) - 1 };
	given.end = parser_find(parser, given, ';');
	int32_t value = 0;
	bool is_known = evaluate(parser, given, INT32_MAX, &value) && value >= 0;
	define_enumerator(&parser->words->all[word_at(parser, name)], is_known,
			  operand_may_vary(parser, given), value);
}

static void qualify(struct parser *parser, struct token *name)
{
	uint32_t word = qualified_word(parser->words, name[-2].word, name->word);
	if (parser->words->all[word].enumerator && name[1].word != '(')
		name->word = word;
}

static void note_name(struct parser *parser, struct token *tokens, uint32_t at,
		      struct enumeration last)
{
	struct word *word = &parser->words->all[word_at(parser, at)];
	if (!word->enumerator && !is_named_as_constant(word))
		return;
	if (declares_constant(parser, at))
		define_constant(parser, at);
	else if (may_be_declared(parser, at, last))
		word->may_vary = true;
	else if (word->enumerator && word_at(parser, at - 1) == WORD_SCOPE && at > 1 &&
		 is_name_at(parser, at - 2))
		qualify(parser, &tokens[at]);
}

void parse_constant_names(struct parser *parser, struct token *tokens)
{
	const struct definition *definition = parser->definitions;
	const struct definition *end = definition ? &arrlast(parser->definitions) + 1 : NULL;
	struct enumeration last = { 0 };
	for (uint32_t at = 0; at < arrlenu(parser->tokens); at++) {
		while (definition < end && definition->end <= at)
			definition++;
		if (word_at(parser, at) == WORD_ENUM)
			last = (struct enumeration){ end_of_enumeration(parser, at),
						     definition < end && definition->body < at };
		else if (at && is_name_at(parser, at))
			note_name(parser, tokens, at, last);
	}
}

/* The code compares 32 bits, so a label without a sign may take all of those. */
void build_case_label(struct builder *builder, uint32_t arm, struct extent value)
{
	struct case_label label = { .selector = builder->targets.selector, .arm = arm };
	uint32_t dots = parser_find(builder->parser, value, WORD_ELLIPSIS);
	label.is_known = evaluate(builder->parser, (struct extent){ value.first, dots }, UINT32_MAX,
				  &label.low);
	label.high = label.low;
	if (dots < value.end)
		label.is_known &= evaluate(builder->parser, (struct extent){ dots + 1, value.end },
					   UINT32_MAX, &label.high) &&
				  label.low <= label.high;
	label.is_sure = label.is_known && !operand_may_vary(builder->parser, value);
	arrput(builder->function->labels, label);
}

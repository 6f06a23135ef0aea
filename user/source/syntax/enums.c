/* The values of enumerators and of case labels. Names are known without their scopes. */
#include "source/syntax/builder.h"

/* A value above INT32_MAX keeps its 32 bits. */
static bool evaluate(const struct parser *parser, struct extent extent, int64_t most, int32_t *out)
{
	int64_t value;
	if (!extent_evaluate(parser, extent, &value))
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

void parse_enumerators(struct parser *parser, struct extent rest)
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
		if (is_name_at(parser, item.first) && !parser->is_in_body)
			define_enumerator(&parser->words->all[word_at(parser, item.first)],
					  is_known, may_vary, value);
		rest.first = item.end + 1;
	}
}

/* As in `int READ`, or in `enum { READ }` within a function. */
static bool may_be_declared(const struct parser *parser, uint32_t at, uint32_t end_of_enum)
{
	uint32_t before = word_at(parser, at - 1);
	return word_is_type(before) || is_name_at(parser, at - 1) ||
	       (at < end_of_enum && (before == '{' || before == ','));
}

void parse_hidden_enumerators(struct parser *parser)
{
	const struct definition *definition = parser->definitions;
	const struct definition *end = definition ? &arrlast(parser->definitions) + 1 : NULL;
	for (uint32_t at = 1, end_of_enum = 0; at < arrlenu(parser->tokens); at++) {
		while (definition < end && definition->end <= at)
			definition++;
		uint32_t word = word_at(parser, at);
		if (word == WORD_ENUM && definition < end && definition->body < at)
			end_of_enum =
				parser_find(parser, (struct extent){ at, definition->end }, ';');
		if (word >= WORD_DEFINE && may_be_declared(parser, at, end_of_enum) &&
		    parser->words->all[word].enumerator)
			parser->words->all[word].may_vary = true;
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

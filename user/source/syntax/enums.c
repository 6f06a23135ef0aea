/* The values of enumerators and of case labels. Names are known without their scopes. */
#include "source/syntax/builder.h"
#include "source/syntax/constants.h"

static bool evaluate(const struct parser *parser, struct extent extent, int32_t *out)
{
	int64_t value;
	if (extent.first >= extent.end ||
	    !constant_evaluate_named(parser->words, &parser->tokens[extent.first],
				     extent.end - extent.first, &value))
		return false;
	*out = (int32_t)value;
	return *out == value;
}

static void define_enumerator(struct word *word, bool is_known, int32_t value)
{
	bool agrees = word->enumerator == NO_ENUMERATOR ||
		      (word->enumerator == KNOWN_ENUMERATOR && word->value == value);
	word->enumerator = is_known && agrees ? KNOWN_ENUMERATOR : UNKNOWN_ENUMERATOR;
	word->value = value;
}

void parse_enumerators(struct parser *parser, struct extent rest)
{
	bool is_known = true;
	for (int32_t value = 0; rest.first < rest.end; value = (int32_t)((uint32_t)value + 1)) {
		struct extent item = { rest.first, parser_find(parser, rest, ',') };
		uint32_t equals = parser_find(parser, item, '=');
		if (equals < item.end)
			is_known =
				evaluate(parser, (struct extent){ equals + 1, item.end }, &value);
		/* An unknown macro may stand for any number of enumerators. */
		is_known &= word_at(parser, item.first + 1) != '(';
		if (is_name_at(parser, item.first) && !parser->is_in_body)
			define_enumerator(&parser->words->all[word_at(parser, item.first)],
					  is_known, value);
		rest.first = item.end + 1;
	}
}

void build_case_label(struct builder *builder, uint32_t arm, struct extent value)
{
	struct case_label label = { .selector = builder->targets.selector, .arm = arm };
	uint32_t dots = parser_find(builder->parser, value, WORD_ELLIPSIS);
	label.is_known =
		evaluate(builder->parser, (struct extent){ value.first, dots }, &label.low);
	label.high = label.low;
	if (dots < value.end)
		label.is_known &= evaluate(builder->parser, (struct extent){ dots + 1, value.end },
					   &label.high) &&
				  label.low <= label.high;
	arrput(builder->function->labels, label);
}

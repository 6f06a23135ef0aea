/*
 * An expression is cut only where it decides: at &&, || and ?:, wherever they are nested. Each
 * operand of those is a node, and all that surrounds them is one more, which comes after them.
 * An operator that a macro wrote has no position of its own, so the expression stays whole there.
 */
#include "source/syntax/builder.h"
#include "source/tokens/constants.h"

static struct outcomes condition(struct builder *builder, struct extent extent);
static uint32_t value(struct builder *builder, struct extent extent, enum listing listing);

/* The next token that is outside brackets, template arguments and lambdas. */
static uint32_t next_operator(struct parser *parser, uint32_t at, uint32_t end)
{
	if (!parser->is_cplusplus)
		return token_after(parser, at);
	uint32_t skipped = parser_skip_template(parser, at, end);
	return skipped > at ? skipped
			    : token_after(parser, parser_lambda_body(parser, at, end) ?: at);
}

/* The operators outside brackets, from the weakest on. Each is the first, or the extent's end. */
struct operators {
	uint32_t separator; /* A comma or an assignment, before any question mark. */
	uint32_t question;
	uint32_t any_or;
	uint32_t any_and;
};

static struct operators find_operators(struct parser *parser, struct extent extent)
{
	struct operators found = { extent.end, extent.end, extent.end, extent.end };
	for (uint32_t at = extent.first; at < extent.end;
	     at = next_operator(parser, at, extent.end)) {
		uint32_t word = word_at(parser, at);
		if (word == ',' || word == ';' || word_assigns(word)) {
			found.separator = at;
			break;
		}
		if (is_from_macro(parser, at))
			continue;
		if (word == '?') {
			found.question = at;
			break;
		}
		if (word == WORD_OR && found.any_or == extent.end)
			found.any_or = at;
		if (word == WORD_AND && found.any_and == extent.end && is_connective(parser, at))
			found.any_and = at;
	}
	return found;
}

/* The next such operator that the source itself has, outside brackets; or the extent's end. */
static uint32_t find_written(struct parser *parser, struct extent extent, uint32_t word)
{
	uint32_t at = extent.first;
	while (at < extent.end && (word_at(parser, at) != word || is_from_macro(parser, at) ||
				   !is_connective(parser, at)))
		at = next_operator(parser, at, extent.end);
	return at < extent.end ? at : extent.end;
}

/* The colon that belongs to a question mark, or the comma that ends the whole choice. */
static uint32_t find_in_choice(struct parser *parser, struct extent extent, uint32_t wanted)
{
	ptrdiff_t depth = 0;
	uint32_t at = extent.first;
	for (; at < extent.end; at = next_operator(parser, at, extent.end)) {
		uint32_t word = word_at(parser, at);
		if (word == wanted && depth <= 0)
			return at;
		depth += (word == '?') - (word == ':');
	}
	return extent.end;
}

static void own_token(struct builder *builder, uint32_t at, uint32_t node, enum token_role role)
{
	if (node < arrlenu(builder->function->nodes))
		builder_own(builder, (struct extent){ at, at + 1 }, node, role);
}

static uint32_t add_outcome(struct builder *builder, uint32_t **ends)
{
	uint32_t node = builder_add_node(builder, NODE_WAYPOINT);
	FOR_EACH(end, *ends)
		builder_add_edge(builder, *end, node);
	(*ends)[0] = node;
	arrtruncate(*ends, 1);
	return node;
}

/*
 * Where there are several tests, the ways to true meet at one node, and those to false at another.
 */
static struct outcomes whole_condition(struct builder *builder, struct extent extent)
{
	uint32_t first = arrlenu(builder->function->nodes);
	struct outcomes outcomes = condition(builder, extent);
	size_t trues = arrlenu(outcomes.if_true), falses = arrlenu(outcomes.if_false);
	if (!trues || !falses || trues + falses < 3 || builder->in_macro_test)
		return outcomes;
	uint32_t outcome = add_outcome(builder, &outcomes.if_true);
	add_outcome(builder, &outcomes.if_false);
	for (uint32_t i = first; i < outcome; i++)
		if (builder->function->nodes[i].kind == NODE_TEST &&
		    !builder->function->nodes[i].outcome)
			builder->function->nodes[i].outcome = outcome;
	return outcomes;
}

static void build_side(struct builder *builder, struct extent side, bool is_result)
{
	if (is_result)
		builder->result = operand_unwrap(builder->parser, side);
	value(builder, side, LIST_IF_CODE);
}

static void build_choice(struct builder *builder, struct extent extent, uint32_t question)
{
	uint32_t colon =
		find_in_choice(builder->parser, (struct extent){ question + 1, extent.end }, ':');
	uint32_t first = arrlenu(builder->function->nodes);
	bool is_result = builder_is_result(builder, extent);
	struct outcomes outcomes =
		whole_condition(builder, (struct extent){ extent.first, question });
	own_token(builder, question, first, ROLE_KEYWORD);
	ends_join(&builder->ends, &outcomes.if_true);
	if (question + 1 < colon)
		build_side(builder, (struct extent){ question + 1, colon }, is_result);
	uint32_t *after_true = TAKE(builder->ends);
	builder->ends = outcomes.if_false;
	if (colon + 1 < extent.end) {
		own_token(builder, colon, first, ROLE_KEYWORD);
		build_side(builder, (struct extent){ colon + 1, extent.end }, is_result);
	}
	ends_join(&builder->ends, &after_true);
}

static void build_inner_decisions(struct builder *builder, struct extent extent);

static bool is_unknown_macro(const struct parser *parser, uint32_t open)
{
	return parser->words->all[called_word(parser, open)].looks_like_macro;
}

static void build_groups(struct builder *builder, struct extent extent)
{
	struct parser *parser = builder->parser;
	for (uint32_t at = extent.first; at < extent.end;
	     at = next_operator(parser, at, extent.end)) {
		uint32_t body = parser_lambda_body(parser, at, extent.end);
		if (body) {
			parse_lambda(parser, at, body);
			builder_own(builder, (struct extent){ body, token_after(parser, body) },
				    NO_INDEX, ROLE_OPERAND);
		} else if (word_at(parser, at) == '(' && word_at(parser, at + 1) == '{' &&
			   word_at(parser, parser->partners[at + 1] - 1) == ';') {
			build_statements(builder, inside(parser, at + 1));
		} else if (word_opens(word_at(parser, at)) &&
			   !word_is_unevaluating(word_at(parser, at - 1)) &&
			   !is_unknown_macro(parser, at)) {
			build_inner_decisions(builder, inside(parser, at));
		}
	}
}

/* Builds the decisions of the first operand of a list, and returns where that ends. */
static uint32_t build_operand(struct builder *builder, struct extent rest)
{
	struct operators found = find_operators(builder->parser, rest);
	struct extent operand = { rest.first, found.separator };
	if (found.question < rest.end) {
		operand.end = find_in_choice(builder->parser,
					     (struct extent){ found.question, rest.end }, ',');
		build_choice(builder, operand, found.question);
	} else if (found.any_or < operand.end || found.any_and < operand.end) {
		struct outcomes outcomes = condition(builder, operand);
		if (builder_is_result(builder, operand))
			builder_set_outcomes(builder, outcomes);
		ends_join(&builder->ends, &outcomes.if_true);
		ends_join(&builder->ends, &outcomes.if_false);
	} else {
		build_groups(builder, operand);
	}
	return operand.end;
}

static void build_inner_decisions(struct builder *builder, struct extent extent)
{
	if (parser_enter(builder->parser, extent))
		while (extent.first < extent.end && builder->parser->steps)
			extent.first = build_operand(builder, extent) + 1;
	parser_leave(builder->parser);
}

static uint32_t value(struct builder *builder, struct extent extent, enum listing listing)
{
	uint32_t first = arrlenu(builder->function->nodes);
	build_inner_decisions(builder, extent);
	bool surrounds = arrlenu(builder->function->nodes) > first;
	uint32_t node = builder_step(builder, NODE_STATEMENT, extent.first);
	builder_list(builder, extent.first, surrounds ? first : node, listing);
	builder_fill_node(builder, node, extent, surrounds ? ROLE_SURROUNDING : ROLE_OPERAND);
	if (!surrounds && builder_is_result(builder, extent))
		builder_read_result(builder, node);
	return node;
}

struct outcomes build_arms(struct builder *builder, uint32_t node)
{
	struct outcomes outcomes = { 0 };
	if (!arrlenu(builder->ends))
		return outcomes;
	arrclear(builder->ends);
	builder->function->nodes[node].kind = NODE_TEST;
	for (int i = 0; i < 2; i++) {
		uint32_t arm = builder_add_node(builder, NODE_ARM);
		builder_add_edge(builder, node, arm);
		arrput(*(i == 0 ? &outcomes.if_true : &outcomes.if_false), arm);
	}
	return outcomes;
}

/* A test that a macro wrote has its outcomes, but no arms in the graph. */
static struct outcomes hide_arms(struct builder *builder, uint32_t node)
{
	struct outcomes outcomes = { .if_true = TAKE(builder->ends) };
	if (arrlenu(outcomes.if_true)) {
		builder->function->nodes[node].hides_decisions = true;
		builder->function->nodes[node].is_opaque = true;
		arrput(outcomes.if_false, node);
	}
	return outcomes;
}

/* That is false whenever the program runs, and true after `if constexpr`. */
static bool asks_if_compiling(const struct parser *parser, struct extent extent)
{
	uint32_t at = extent.first;
	bool is_standard = word_at(parser, at) == WORD_STD && word_at(parser, at + 1) == WORD_SCOPE;
	at += 2 * is_standard;
	return at + 3 == extent.end && word_at(parser, at + 1) == '(' &&
	       token_is_spelled(parser, at,
				is_standard ? "is_constant_evaluated"
					    : "__builtin_is_constant_evaluated");
}

static struct outcomes test(struct builder *builder, struct extent extent)
{
	struct parser *parser = builder->parser;
	struct outcomes outcomes = { 0 };
	int64_t constant = builder->in_constant;
	bool asks = asks_if_compiling(parser, extent);
	builder->asks_if_compiling |= asks;
	if (asks || constant_evaluate(parser->words, &parser->tokens[extent.first],
				      extent.end - extent.first, &constant)) {
		*(constant ? &outcomes.if_true : &outcomes.if_false) = TAKE(builder->ends);
		return outcomes;
	}
	bool is_constant = builder->in_constant || is_compile_time_constant(parser, extent);
	uint32_t node = value(builder, extent, is_constant ? LIST_IF_CODE : LIST_ALWAYS);
	builder->has_constant_test |= is_constant;
	if (builder->in_macro_test) {
		builder_hide_tests(builder, node, !is_constant);
		return hide_arms(builder, node);
	}
	builder->function->nodes[node].is_constant = is_constant;
	struct extent asked = { 0 };
	builder->function->nodes[node].question = question_read(builder, extent, &asked);
	builder_find_asked_call(builder, node, asked);
	return build_arms(builder, node);
}

static struct outcomes connect(struct builder *builder, struct extent extent, uint32_t connective)
{
	struct outcomes all = { 0 };
	uint32_t **settled = connective == WORD_OR ? &all.if_true : &all.if_false;
	for (;;) {
		uint32_t end = find_written(builder->parser, extent, connective);
		struct outcomes one = condition(builder, (struct extent){ extent.first, end });
		if (end == extent.end) {
			ends_join(&all.if_true, &one.if_true);
			ends_join(&all.if_false, &one.if_false);
			return all;
		}
		ends_join(settled, connective == WORD_OR ? &one.if_true : &one.if_false);
		ends_join(&builder->ends, connective == WORD_OR ? &one.if_false : &one.if_true);
		*builder_owner(builder, end) =
			(struct owner){ arrlenu(builder->function->nodes), ROLE_CONNECTIVE };
		extent.first = end + 1;
	}
}

static bool is_compound(struct parser *parser, struct extent extent, uint32_t *connective)
{
	struct operators found = find_operators(parser, extent);
	*connective = found.any_or < extent.end ? WORD_OR : WORD_AND;
	return found.separator == extent.end && found.question == extent.end &&
	       (found.any_or < extent.end || found.any_and < extent.end);
}

static struct outcomes split_condition(struct builder *builder, struct extent extent)
{
	struct parser *parser = builder->parser;
	struct extent within = extent;
	bool is_negated = false;
	uint32_t connective, first = arrlenu(builder->function->nodes);
	for (;; is_negated = !is_negated, within.first++) {
		while (extent_is_group(parser, within))
			within = inside(parser, within.first);
		if (word_at(parser, within.first) != '!' ||
		    !extent_is_group(parser, (struct extent){ within.first + 1, within.end }))
			break;
	}
	if (!is_compound(parser, within, &connective))
		return test(builder, extent);
	struct outcomes outcomes = connect(builder, within, connective);
	for (uint32_t at = extent.first; at < within.first; at++)
		own_token(builder, at, first, ROLE_KEYWORD);
	return is_negated ? (struct outcomes){ outcomes.if_false, outcomes.if_true } : outcomes;
}

static struct outcomes condition(struct builder *builder, struct extent extent)
{
	struct outcomes outcomes = { 0 };
	if (parser_enter(builder->parser, extent) && extent.first < extent.end)
		outcomes = split_condition(builder, extent);
	else
		outcomes.if_true = TAKE(builder->ends);
	parser_leave(builder->parser);
	return outcomes;
}

/* Makes the nodes from `first` on one expression's, and gives the first the keyword. */
static void end_expression(struct builder *builder, uint32_t first, struct extent keyword,
			   enum listing listing)
{
	struct node *nodes = builder->function->nodes;
	uint32_t count = arrlenu(nodes);
	for (uint32_t i = first; i < count; i++) {
		if (nodes[i].first_sibling == i && nodes[i].last_sibling == i) {
			nodes[i].first_sibling = first;
			nodes[i].last_sibling = count - 1;
		}
	}
	if (first < count && keyword.first < keyword.end) {
		builder_own(builder, keyword, first, ROLE_KEYWORD);
		if (word_at(builder->parser, keyword.first) != ';')
			builder_list(builder, keyword.first, first, listing);
	}
}

uint32_t build_value(struct builder *builder, uint32_t keyword, struct extent extent,
		     enum listing listing)
{
	uint32_t first = arrlenu(builder->function->nodes);
	bool is_bare = extent.first >= extent.end;
	uint32_t node = value(builder, is_bare ? (struct extent){ keyword, keyword + 1 } : extent,
			      keyword == extent.first || is_bare ? listing : LIST_IF_CODE);
	end_expression(builder, first, (struct extent){ keyword, extent.first }, listing);
	builder->last_value.extent = extent;
	builder->last_value.node = node;
	if (first == arrlenu(builder->function->nodes))
		builder_list(builder, keyword, node, listing);
	return node;
}

struct outcomes build_condition(struct builder *builder, uint32_t keyword, struct extent extent)
{
	uint32_t first = arrlenu(builder->function->nodes);
	builder->in_macro_test = is_from_macro(builder->parser, keyword);
	builder->in_constant = word_at(builder->parser, keyword + 1) == WORD_CONSTEXPR;
	builder->has_constant_test = false;
	struct outcomes outcomes = whole_condition(builder, extent);
	end_expression(builder, first, (struct extent){ keyword, extent.first },
		       builder->has_constant_test ? LIST_IF_CODE : LIST_ALWAYS);
	builder->in_macro_test = builder->in_constant = false;
	return outcomes;
}

uint32_t build_opaque(struct builder *builder, struct extent extent, enum listing listing)
{
	uint32_t node = builder_step(builder, NODE_STATEMENT, extent.first);
	builder_list(builder, extent.first, node, listing);
	builder_fill_node(builder, node, extent, ROLE_OPERAND);
	builder->function->nodes[node].is_opaque = true;
	return node;
}

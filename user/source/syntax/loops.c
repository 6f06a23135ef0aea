/* The rules for loops. */
#include "source/syntax/builder.h"

/* Leaves the ends that go round again, and adds those that break to `*leaving`. */
static uint32_t loop_body(struct builder *builder, struct extent rest, uint32_t **leaving)
{
	struct jump_targets outer = builder->targets;
	uint32_t *continuing = NULL, macro_node = builder->macro_node;
	builder->targets.breaks = leaving;
	builder->targets.continues = &continuing;
	builder->targets.labels = builder->labels_ahead;
	builder->targets.outer = &outer;
	builder->loop_depth++;
	uint32_t end = build_statement(builder, rest);
	builder->loop_depth--;
	ends_join(&builder->ends, &continuing);
	builder->targets = outer;
	builder->macro_node = macro_node;
	return end;
}

static struct outcomes loop_test(struct builder *builder, uint32_t keyword, struct extent condition)
{
	uint32_t first = arrlenu(builder->function->nodes);
	struct outcomes outcomes = build_condition(builder, keyword, condition);
	for (uint32_t i = first; i < arrlenu(builder->function->nodes); i++)
		builder_node(builder, i)->is_loop_test = builder_node(builder, i)->is_in_loop_head =
			true;
	return outcomes;
}

/* The first or the last part of a `for`. */
static void loop_statement(struct builder *builder, uint32_t keyword, struct extent extent)
{
	uint32_t first = arrlenu(builder->function->nodes);
	if (extent.first < extent.end)
		build_simple(builder, keyword, extent);
	for (uint32_t i = first; i < arrlenu(builder->function->nodes); i++)
		builder_node(builder, i)->is_in_loop_head = true;
}

/* `keyword` is the token before the condition. */
static uint32_t loop(struct builder *builder, uint32_t keyword, struct extent condition,
		     struct extent step, struct extent rest)
{
	uint32_t top = build_waypoint(builder, keyword);
	builder->loop_depth++;
	struct outcomes outcomes = loop_test(builder, keyword, condition);
	ends_join(&builder->ends, &outcomes.if_true);
	uint32_t end = loop_body(builder, rest, &outcomes.if_false);
	loop_statement(builder, step.first, step);
	builder->loop_depth--;
	builder_jump(builder, top);
	ends_join(&builder->ends, &outcomes.if_false);
	return end;
}

/*
 * A loop whose parts have no positions of their own: a for over a range, which has a test, or an
 * unknown macro before a block, which may run it any number of times.
 */
uint32_t build_opaque_loop(struct builder *builder, struct extent head, struct extent rest)
{
	bool is_for = word_at(builder->parser, head.first) == WORD_FOR;
	uint32_t node = build_opaque(builder, head, is_for ? LIST_ALWAYS : LIST_IF_CODE);
	struct outcomes outcomes = { 0 };
	builder_node(builder, node)->is_loop_test = builder_node(builder, node)->is_in_loop_head =
		true;
	if (is_for && !is_from_macro(builder->parser, head.first)) {
		outcomes = build_arms(builder, node);
		ends_join(&builder->ends, &outcomes.if_true);
	} else {
		builder_node(builder, node)->hides_decisions = true;
		arrput(outcomes.if_false, node);
	}
	uint32_t end = loop_body(builder, extent_from(head.end, rest), &outcomes.if_false);
	if (!is_for)
		FOR_EACH(last, builder->ends)
			arrput(outcomes.if_false, *last);
	builder_jump(builder, node);
	ends_join(&builder->ends, &outcomes.if_false);
	return end;
}

uint32_t build_for(struct builder *builder, struct extent rest)
{
	struct extent within = inside(builder->parser, rest.first + 1);
	uint32_t first = parser_find(builder->parser, within, ';'),
		 second = parser_find(builder->parser, extent_from(first + 1, within), ';');
	if (second == within.end)
		return build_opaque_loop(builder, (struct extent){ rest.first, within.end + 1 },
					 rest);
	uint32_t keyword = within.first < first ? first : rest.first;
	struct loop_parts parts = { { within.first, first },
				    { first + 1, second },
				    extent_from(second + 1, within),
				    extent_from(within.end + 1, rest) };
	uint32_t start = arrlenu(builder->function->nodes);
	loop_statement(builder, rest.first, parts.start);
	parts.body.end = loop(builder, keyword, parts.test, parts.step, parts.body);
	uint32_t test = start + START_TO_TEST;
	if (test < arrlenu(builder->function->nodes) &&
	    builder_node(builder, test)->kind == NODE_TEST &&
	    builder_node(builder, test)->is_loop_test &&
	    !is_from_macro(builder->parser, rest.first))
		builder_node(builder, test)->rounds = count_rounds(builder->parser, parts);
	return parts.body.end;
}

uint32_t build_while(struct builder *builder, struct extent rest)
{
	uint32_t open = rest.first + 1;
	return loop(builder, rest.first, inside(builder->parser, open), (struct extent){ 0 },
		    extent_from(token_after(builder->parser, open), rest));
}

uint32_t build_do(struct builder *builder, struct extent rest)
{
	struct parser *parser = builder->parser;
	uint32_t top = build_waypoint(builder, rest.first), *leaving = NULL;
	builder_node(builder, top)->is_do_macro |= is_from_macro(parser, rest.first);
	uint32_t at = loop_body(builder, extent_from(rest.first + 1, rest), &leaving);
	if (at < rest.end && word_at(parser, at) == WORD_WHILE && word_at(parser, at + 1) == '(') {
		struct outcomes outcomes = loop_test(builder, at, inside(parser, at + 1));
		ends_join(&builder->ends, &outcomes.if_true);
		builder_jump(builder, top);
		ends_join(&leaving, &outcomes.if_false);
		at = token_after(parser, at + 1);
	}
	ends_join(&builder->ends, &leaving);
	return at + (at < rest.end && word_at(parser, at) == ';');
}

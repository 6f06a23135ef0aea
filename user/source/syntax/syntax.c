#include "source/syntax/syntax.h"

#include "base/search.h"

int span_compare(const void *left, const void *right)
{
	const struct span *a = left, *b = right;
	return position_compare(a->position, b->position);
}

static const struct span *only_span(const struct span *span, const struct span *end, uint32_t line)
{
	const struct span *found = NULL;
	for (; span < end && span->position.line == line; span++) {
		if (span->node == NO_INDEX)
			continue;
		if (found && found->node != span->node)
			return NULL;
		found = span;
	}
	return found;
}

const struct span *function_span_at(const struct source_function *function,
				    struct position position)
{
	const struct span *spans = function->spans;
	struct span key = { .position = position };
	size_t after = COUNT_UP_TO(spans, &key, span_compare), count = arrlenu(spans);
	if (!count)
		return NULL;
	if (!position.column)
		return only_span(spans + after, spans + count, position.line);
	if (after && spans[after - 1].position.line == position.line)
		return &spans[after - 1];
	/* A macro that expands to nothing leaves no token. */
	return after < count && spans[after].position.line == position.line ? &spans[after] : NULL;
}

static int compare_lines(const void *left, const void *right)
{
	const struct statement_line *a = left, *b = right;
	return COMPARE(a->line, b->line);
}

static uint32_t case_for(const struct source_function *function, uint32_t selector, int32_t value)
{
	bool are_known = true;
	FOR_EACH(label, function->labels) {
		if (label->selector != selector)
			continue;
		if (label->is_sure && label->low <= value && value <= label->high)
			return label->arm;
		are_known &= label->is_sure;
	}
	for (uint32_t i = 0; are_known && i < function->nodes[selector].edge_count; i++)
		if (function->nodes[node_successor(function, selector, i)].is_default)
			return node_successor(function, selector, i);
	return NO_INDEX;
}

uint32_t function_arm_for(const struct source_function *function, uint32_t decision, int32_t value)
{
	struct question question = function->nodes[decision].question;
	value = question.mask ? (int32_t)(value & question.mask) : value;
	if (function->nodes[decision].kind == NODE_SWITCH)
		return case_for(function, decision, value);
	bool holds = question.kind == ASKS_BELOW_CONSTANT ? value < question.constant
							  : value == question.constant;
	return node_successor(function, decision, holds == question.is_negated);
}

static int compare_arms(const void *left, const void *right)
{
	const struct case_label *a = left, *b = right;
	return COMPARE(a->arm, b->arm);
}

uint32_t function_switch_before(const struct source_function *function, uint32_t node)
{
	size_t count =
		COUNT_UP_TO(function->labels, &(struct case_label){ .arm = node }, compare_arms);
	return count ? function->labels[count - 1].selector : NO_INDEX;
}

/* A constructor goes by the name of its class. */
static bool is_out_of_sight(const struct source_function *function, const struct named_call *call)
{
	if (function->is_of_class && !function->is_constructor)
		return call->is_global || call->is_outside_class;
	return call->is_global && function->is_in_namespace;
}

bool function_fits_call(const struct source_function *function, const struct named_call *call)
{
	if (call->is_standard || (call->is_on_object && !function->is_member) ||
	    (call->is_initialiser && !function->is_constructor) || is_out_of_sight(function, call))
		return false;
	return call->argument_count == ANY_ARGUMENTS ||
	       (function->fewest_arguments <= call->argument_count &&
		call->argument_count <= function->most_arguments);
}

bool function_decides(const struct source_function *function)
{
	FOR_EACH(node, function->nodes)
		if (node_arm_count(node))
			return true;
	return false;
}

bool node_makes_call(const struct source_function *function, uint32_t index, const char *name)
{
	const struct node *node = &function->nodes[index];
	for (uint32_t i = 0; i < node->call_count; i++)
		if (function->calls[node->first_call + i].name == name)
			return true;
	return false;
}

size_t function_lines_up_to(const struct source_function *function, uint32_t line)
{
	return COUNT_UP_TO(function->lines, &(struct statement_line){ .line = line },
			   compare_lines);
}

bool function_has_line(const struct source_function *function, uint32_t line)
{
	size_t after = function_lines_up_to(function, line);
	return after && function->lines[after - 1].line == line;
}

void source_function_release(struct source_function *function)
{
	arrfree(function->nodes);
	arrfree(function->successors);
	arrfree(function->calls);
	arrfree(function->arguments);
	arrfree(function->labels);
	arrfree(function->spans);
	arrfree(function->try_ends);
	arrfree(function->lines);
}

void syntax_release(struct syntax *syntax)
{
	FOR_EACH(function, syntax->functions)
		source_function_release(function);
	arrfree(syntax->functions);
	arrfree(syntax->defaulted);
	arrfree(syntax->inserts);
}

bool function_is_slight(const struct source_function *function)
{
	size_t statements = 0, tests = 0;
	FOR_EACH(node, function->nodes) {
		if (node->is_loop_test || node->kind == NODE_SWITCH)
			return false;
		statements += node->kind == NODE_STATEMENT && node->call_count;
		tests += node->kind == NODE_TEST;
	}
	return statements <= 2 && tests <= 1;
}

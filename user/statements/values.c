#include "statements/values.h"

#include <sys/param.h>

enum {
	MOST_VALUES = 2048
};

uint32_t *run_tests(const struct source_function *function, uint32_t run)
{
	const struct node *nodes = function->nodes;
	uint32_t *tests = NULL;
	for (uint32_t at = run, last = run; at <= last && nodes[run].kind == NODE_TEST; at++) {
		if (nodes[at].run != run)
			continue;
		if (nodes[at].kind == NODE_TEST)
			arrput(tests, at);
		for (uint32_t i = 0; i < nodes[at].edge_count; i++)
			if (nodes[node_successor(function, at, i)].run == run)
				last = MAX(last, node_successor(function, at, i));
	}
	return tests;
}

static int compare_values(const void *a, const void *b)
{
	return COMPARE(*(const int32_t *)a, *(const int32_t *)b);
}

static int32_t *with_neighbours(int32_t *constants, int64_t least)
{
	int32_t *values = NULL;
	ARRAY_SORT(constants, compare_values);
	FOR_EACH(constant, constants)
		for (; (least = MAX(least, *constant - 1LL)) <= MIN(*constant + 1LL, INT32_MAX);
		     least++)
			arrput(values, (int32_t)least);
	if (arrlenu(values) > MOST_VALUES)
		arrfree(values);
	return values;
}

/* What the tests of a run ask for. */
struct demands {
	bool is_unsure;	   /* The code may have another constant than one of them. */
	bool orders;	   /* One asks for a value below a constant. */
	bool is_signed;	   /* That constant is 0. */
	bool has_negative; /* One asks for a negative constant, which may be a large one. */
};

static struct demands add_tests(const struct source_function *function, uint32_t run,
				int32_t **constants)
{
	AUTO(arrfree) uint32_t *tests = run_tests(function, run);
	struct demands demands = { 0 };
	FOR_EACH(test, tests) {
		struct question question = function->nodes[*test].question;
		bool orders = question.kind == ASKS_BELOW_CONSTANT;
		arrput(*constants, question.constant);
		demands.is_unsure |=
			question.is_unsure || (question.is_sum && question.is_computed);
		demands.orders |= orders;
		demands.is_signed |= orders && !question.constant;
		demands.has_negative |= question.constant < 0;
	}
	return demands;
}

/* Otherwise a compiler may drop the sign, to have one jump for the values on both sides. */
static bool tells_extremes_apart(const struct source_function *function, uint32_t run)
{
	AUTO(arrfree) uint32_t *passed = NULL;
	return run_follow(function, run, -1, &passed) !=
	       run_follow(function, run, INT32_MAX, &passed);
}

int32_t *run_values(const struct source_function *function, uint32_t run, bool may_have_no_sign)
{
	AUTO(arrfree) int32_t *constants = NULL;
	struct demands demands = add_tests(function, run, &constants);
	if (demands.is_unsure || (demands.orders && demands.has_negative && !demands.is_signed))
		return NULL;
	FOR_EACH(label, function->nodes[run].kind == NODE_SWITCH ? function->labels : NULL) {
		if (label->selector != run)
			continue;
		if (!label->is_sure)
			return NULL;
		arrput(constants, label->low);
		arrput(constants, label->high);
	}
	bool has_no_sign = may_have_no_sign && demands.orders && !demands.is_signed &&
			   tells_extremes_apart(function, run);
	if (demands.orders && !has_no_sign)
		arrput(constants, -1);
	return with_neighbours(constants, has_no_sign ? 0 : INT32_MIN);
}

uint32_t run_follow(const struct source_function *function, uint32_t run, int32_t value,
		    uint32_t **passed)
{
	const struct node *nodes = function->nodes;
	uint32_t at = run;
	do {
		arrput(*passed, at);
		at = node_decides(&nodes[at]) ? function_arm_for(function, at, value)
					      : node_successor(function, at, 0);
	} while (at > run && nodes[at].run == run && nodes[at].edge_count);
	return at;
}

static unsigned unused_bits(struct condition condition)
{
	return 8 * (sizeof(int32_t) - condition.width);
}

uint32_t condition_operand(struct condition condition, int32_t value)
{
	return ((uint32_t)value + condition.added) & UINT32_MAX >> unused_bits(condition);
}

/* Of the value with the constant, as the processor has it. */
static int compare_as_code(struct condition condition, int32_t value)
{
	uint32_t left = condition_operand(condition, value) << unused_bits(condition);
	uint32_t right = (uint32_t)condition.constant << unused_bits(condition);
	return condition.is_unsigned ? COMPARE(left, right)
				     : COMPARE((int32_t)left, (int32_t)right);
}

bool condition_holds_for(struct condition condition, int32_t value)
{
	int order = compare_as_code(condition, value);
	return condition.relation == RELATION_BELOW_CONSTANT ? order < 0 : order == 0;
}

/* A bound must have one of them on either side. */
static bool compares_with_any(struct condition condition, const int32_t *values)
{
	FOR_EACH(value, values)
		if (!compare_as_code(condition, *value) &&
		    (condition.relation != RELATION_BELOW_CONSTANT ||
		     (value > values && value[-1] + 1 == *value)))
			return true;
	return false;
}

/* But for the check of a range, what the code has just added may be the source's own addition. */
bool condition_fit(struct condition *condition, const int32_t *values)
{
	if (condition->is_computed || (condition->relation != RELATION_EQUAL_TO_CONSTANT &&
				       condition->relation != RELATION_BELOW_CONSTANT))
		return false;
	bool fits_with = compares_with_any(*condition, values);
	if (!condition->added || condition->is_unsigned)
		return fits_with;
	struct condition without = *condition;
	without.added = 0;
	if (!fits_with)
		*condition = without;
	return fits_with != compares_with_any(without, values);
}

#include "statements/answers.h"

#include <sys/param.h>

bool constants_agree(int32_t source, int32_t code)
{
	return source == code || (code < 0 && (source == code + 0x100 || source == code + 0x10000));
}

/* The code may test only the byte of the value that has the bits. */
static bool masks_agree(uint32_t source, int32_t code)
{
	for (; source; source = source & UINT8_MAX ? 0 : source >> 8)
		if (constants_agree((int32_t)source, code))
			return true;
	return false;
}

bool constant_is_flag(int32_t constant)
{
	return (uint32_t)constant <= 1;
}

/* `is_true_if_taken` is as if the jump were taken when its condition holds. */
static struct answer answer_about_bits(struct question question, struct condition condition)
{
	bool is_one_bit = !(question.mask & (question.mask - 1));
	bool asks_for_none = !question.constant;
	bool asks_for_any =
		asks_for_none || (is_one_bit && question.mask == (uint32_t)question.constant);
	if (condition.relation == RELATION_NO_BITS && asks_for_any &&
	    masks_agree(question.mask, condition.constant))
		return (struct answer){ ASKS_THE_SAME, asks_for_none };
	if (condition.relation == RELATION_BELOW_CONSTANT && !condition.constant && asks_for_any &&
	    masks_agree(question.mask, INT8_MIN))
		return (struct answer){ ASKS_THE_SAME, !asks_for_none };
	if (condition.relation == RELATION_EQUAL_TO_CONSTANT &&
	    constants_agree(question.constant, condition.constant))
		return (struct answer){ constant_is_flag(question.constant) ? ASKS_ALIKE
									    : ASKS_THE_SAME,
					true };
	bool has_other_bits = condition.relation == RELATION_NO_BITS && !condition.is_computed &&
			      !question.is_computed;
	return (struct answer){ has_other_bits ? ASKS_OTHERWISE : MAY_ASK_ANYTHING, true };
}

static enum likeness liken_constants(struct question question, struct condition condition)
{
	bool asks_below = question.kind == ASKS_BELOW_CONSTANT;
	bool is_computed = question.is_computed || question.mask;
	int32_t before_adding = (int32_t)((uint32_t)condition.constant - condition.added);
	bool agrees = constants_agree(question.constant, condition.constant) ||
		      (!condition.is_unsigned && constants_agree(question.constant, before_adding));
	if (agrees && condition.relation ==
			      (asks_below ? RELATION_BELOW_CONSTANT : RELATION_EQUAL_TO_CONSTANT))
		return constant_is_flag(question.constant) ||
				       (condition.is_computed && !is_computed)
			       ? ASKS_ALIKE
			       : ASKS_THE_SAME;
	/* Without a sign, to be below 1 is to be 0. */
	if (asks_below && question.constant == 1 &&
	    condition.relation == RELATION_EQUAL_TO_CONSTANT && !condition.constant)
		return ASKS_ALIKE;
	bool may_be_truth =
		question.origin != ORIGIN_ELSEWHERE && constant_is_flag(question.constant);
	return is_computed || may_be_truth || condition.relation == RELATION_UNKNOWN
		       ? MAY_ASK_ANYTHING
		       : ASKS_OTHERWISE;
}

static struct answer answer_question(struct question question, struct condition condition)
{
	if (question.kind == ASKS_EQUAL_TO_CONSTANT && question.mask)
		return answer_about_bits(question, condition);
	if (question.kind >= ASKS_EQUAL_TO_CONSTANT)
		return (struct answer){ liken_constants(question, condition), true };
	bool is_alike = (question.kind == ASKS_EQUAL && condition.relation == RELATION_EQUAL) ||
			(question.kind == ASKS_ORDER && condition.relation == RELATION_ORDER);
	return (struct answer){ is_alike ? ASKS_ALIKE : MAY_ASK_ANYTHING, true };
}

/* The first test of a run stands for the run, where that has a test for each end of the range. */
static enum likeness liken_range(const struct node *nodes, uint32_t first,
				 struct condition condition)
{
	int32_t low = (int32_t) - (uint32_t)condition.added;
	int32_t end = (int32_t)((uint32_t)low + condition.constant);
	bool has_low = false, has_end = false;
	for (uint32_t at = first; at <= nodes[first].last_sibling; at++) {
		struct question question = nodes[at].question;
		if (nodes[at].kind != NODE_TEST || nodes[at].run != first)
			continue;
		has_low |= constants_agree(question.constant, low);
		has_end |= constants_agree((int32_t)((uint32_t)question.constant +
						     (question.kind != ASKS_BELOW_CONSTANT)),
					   end);
	}
	if (has_low && has_end)
		return ASKS_OF_RUN;
	return nodes[first].run && nodes[first].question.origin == ORIGIN_ELSEWHERE
		       ? ASKS_OTHERWISE
		       : MAY_ASK_ANYTHING;
}

struct answer condition_answer(struct condition condition, const struct node *nodes, uint32_t test)
{
	struct question question = nodes[test].question;
	if (condition.added && condition.is_unsigned && !question.is_computed)
		return (struct answer){ liken_range(nodes, test, condition), true };
	struct answer answer = answer_question(question, condition);
	answer.is_true_if_taken ^= condition.holds_if_taken == question.is_negated;
	/* A loop may count in its own way, and an inlined call may have jumps. */
	if (nodes[test].is_loop_test || nodes[test].call_count || question.is_unsure)
		answer.likeness = MAX(answer.likeness, MAY_ASK_ANYTHING);
	return answer;
}

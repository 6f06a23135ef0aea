/*
 * Reads what a conditional jump asks, from the instruction that set its flags and from those that
 * made the value compared. A constant tells a test from its neighbours, and its true from its
 * false, where positions do not.
 */
#include "sourcemap/conditions.h"

#include <sys/param.h>

enum {
	FARTHEST_BLOCK = 3
};

/* How a value came from one that the block found or loaded. */
struct derivation {
	int64_t added;
	bool is_computed; /* By more than that. */
	bool is_truth;	  /* It is the result of a comparison, or several in one. */
};

/* The last of the instructions from `first` up to `end` that writes any of these; or NULL. */
static const struct insn *last_writer(const struct insn *first, const struct insn *end,
				      regset written)
{
	while (end > first)
		if ((--end)->writes & written)
			return end;
	return NULL;
}

static bool is_register(uint8_t location)
{
	return location < REG_IP;
}

static bool adds_constant(const struct insn *insn)
{
	if (insn->action == ACTION_ADDRESS)
		return is_register(insn->operand.base) && insn->operand.index == REG_NONE;
	return (insn->action == ACTION_ADD || insn->action == ACTION_SUBTRACT) &&
	       insn->source == IN_IMMEDIATE;
}

/* Whether a register that it reads was made from the result of a comparison. */
static bool takes_truth(const struct insn *first, const struct insn *insn)
{
	regset wanted = insn->reads & REGSET_GENERAL;
	for (const struct insn *maker = insn; (maker = last_writer(first, maker, wanted));) {
		if (maker->selects && maker->width == 1)
			return true;
		wanted &= ~maker->writes;
		if (!maker->may_fault || maker->action != ACTION_MOVE)
			wanted |= maker->reads & REGSET_GENERAL;
	}
	return false;
}

/* Of the value that `user` finds in a location. */
static struct derivation derive(const struct insn *first, const struct insn *user, uint8_t location)
{
	struct derivation found = { 0 };
	while (is_register(location) && (user = last_writer(first, user, REG_BIT(location)))) {
		if (user->action == ACTION_MOVE || user->action == ACTION_MOVE_SIGNED) {
			location = user->source;
		} else if (user->action == ACTION_ADDRESS && adds_constant(user)) {
			found.added += user->operand.displacement;
			location = user->operand.base;
		} else if (adds_constant(user)) {
			found.added +=
				user->action == ACTION_ADD ? user->immediate : -user->immediate;
		} else {
			found.is_computed = true;
			found.is_truth =
				user->selects ? user->width == 1 : takes_truth(first, user);
			break;
		}
	}
	return found;
}

static struct condition compare_with_constant(uint8_t code, int64_t constant,
					      struct derivation value)
{
	bool is_inclusive = code == CONDITION_NOT_ABOVE || code == CONDITION_NOT_GREATER;
	return (struct condition){
		code == CONDITION_EQUAL ? RELATION_EQUAL_TO_CONSTANT : RELATION_BELOW_CONSTANT,
		.is_computed = value.is_computed,
		.is_unsigned = code == CONDITION_BELOW || code == CONDITION_NOT_ABOVE,
		.constant = (int32_t)(constant + is_inclusive),
		.added = (int32_t)value.added,
	};
}

static struct condition read_flags(const struct insn *first, const struct insn *setter,
				   uint8_t code)
{
	bool has_immediate = setter->source == IN_IMMEDIATE;
	bool masks = setter->action == ACTION_TEST || setter->action == ACTION_AND;
	struct derivation value = derive(first, setter, setter->destination);
	if (value.is_truth || (!has_immediate && takes_truth(first, setter)))
		return (struct condition){ .relation = RELATION_SEVERAL };
	if (has_immediate && masks && code == CONDITION_EQUAL)
		return (struct condition){ RELATION_NO_BITS, .constant = (int32_t)setter->immediate,
					   .is_computed = value.is_computed || value.added };
	if (has_immediate &&
	    (setter->action == ACTION_COMPARE || setter->action == ACTION_SUBTRACT))
		return compare_with_constant(code, setter->immediate, value);
	if (setter->action == ACTION_TEST && setter->source == setter->destination)
		return compare_with_constant(code, 0, value);
	if (setter->action == ACTION_COMPARE)
		return (struct condition){ .relation = code == CONDITION_EQUAL ? RELATION_EQUAL
									       : RELATION_ORDER };
	return (struct condition){ .relation = RELATION_UNKNOWN };
}

struct condition condition_of_jump(const struct graph *graph, const struct block *block)
{
	/* One comparison, or one value, may serve several jumps in a row. */
	const struct block *start = block;
	while (start > graph->blocks && block - start < FARTHEST_BLOCK &&
	       start[-1].flow == FLOW_BRANCH)
		start--;
	const struct insn *first = &graph->insns[start->first_insn];
	const struct insn *jump = block_last_insn(graph, block);
	uint8_t code = condition_base(jump->condition);
	const struct insn *setter = last_writer(first, jump, REGSET_FLAGS);
	if (jump->flow != FLOW_BRANCH || !setter || code == CONDITION_OTHER ||
	    code == CONDITION_OVERFLOW || code == CONDITION_UNORDERED)
		return (struct condition){ .relation = RELATION_UNKNOWN };
	struct condition condition = read_flags(first, setter, code);
	condition.holds_if_taken = code == jump->condition;
	condition.width = MIN(setter->width, sizeof(int32_t));
	return condition;
}

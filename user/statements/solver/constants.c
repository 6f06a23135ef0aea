/*
 * Where an inlined call has a constant for an argument, the compiler has decided each test of that
 * parameter, and left no code of it. The source says how.
 */
#include "statements/solver/solver.h"

static const struct known_value *argument_at(const struct copy *copy, uint8_t position)
{
	FOR_EACH(argument, copy->arguments)
		if (argument->position == position)
			return argument;
	return NULL;
}

struct known_value *solver_arguments_of(const struct solver *solver, const struct named_call *call)
{
	struct known_value *known = NULL;
	for (uint32_t i = 0; call->argument_count != ANY_ARGUMENTS && i < call->known_count; i++) {
		const struct known_value *given =
			&solver->function->arguments[call->first_known + i];
		const struct known_value *value = given->kind == VALUE_PARAMETER
							  ? argument_at(solver->copy, given->value)
							  : given;
		if (value)
			arrput(known, ((struct known_value){ value->value, value->kind,
							     given->position }));
	}
	return known;
}

/* NULL unless just one call of its node may mean the copy's function. */
static const struct named_call *call_of(const struct source_function *caller,
					const struct copy *copy)
{
	const struct node *node = &caller->nodes[copy->call_node];
	const struct source_function *callee = copy->match.function->source;
	const struct named_call *found = NULL;
	for (uint32_t i = 0; i < node->call_count; i++) {
		const struct named_call *call = &caller->calls[node->first_call + i];
		if (call->name != callee->name || !function_fits_call(callee, call))
			continue;
		if (found)
			return NULL;
		found = call;
	}
	return found;
}

void solver_pass_arguments(struct solver *solver)
{
	FOR_EACH(index, solver->copy->children) {
		struct copy *child = &solver->copies->all[*index];
		const struct named_call *call =
			child->call_node != NO_INDEX && child->match.function &&
					!child->is_variant && !solver->copy->is_variant
				? call_of(solver->function, child)
				: NULL;
		if (!call)
			continue;
		child->arguments = solver_arguments_of(solver, call);
		if (!child->is_tied)
			continue;
		bool is_returned = call->asker == EXIT_NODE;
		child->asking_copy = is_returned ? solver->copy->asking_copy : solver->index;
		child->asking_test = is_returned ? solver->copy->asking_test : call->asker;
	}
}

/* The parameter may be a bool, a char, or have no sign, and the decision then goes another way. */
static bool may_be_converted(const struct node *decision, int32_t value)
{
	struct question question = decision->question;
	bool asks_for_true = decision->kind == NODE_TEST &&
			     question.kind == ASKS_EQUAL_TO_CONSTANT && question.constant == 1;
	if (value < 0)
		return question.constant > 0 || question.mask || decision->kind != NODE_TEST ||
		       (question.constant && question.kind != ASKS_EQUAL_TO_CONSTANT);
	return (question.constant < 0 && question.kind != ASKS_EQUAL_TO_CONSTANT) ||
	       (value > 1 && asks_for_true) || (value > INT8_MAX && !question.mask);
}

static uint32_t arm_for(const struct source_function *function, uint32_t index,
			const struct known_value *argument)
{
	const struct node *node = &function->nodes[index];
	struct question question = node->question;
	if (!argument || argument->kind == VALUE_DERIVED || !node_decides(node) ||
	    node->hidden_test_count)
		return NO_INDEX;
	bool asks_for_null = node->kind == NODE_TEST && question.kind == ASKS_EQUAL_TO_CONSTANT &&
			     !question.constant && !question.mask;
	if (argument->kind == VALUE_ADDRESS)
		return asks_for_null ? function_arm_for(function, index, 1) : NO_INDEX;
	return may_be_converted(node, argument->value)
		       ? NO_INDEX
		       : function_arm_for(function, index, argument->value);
}

bool solver_asks_about_derived(const struct solver *solver, uint32_t index)
{
	const struct node *node = &solver->function->nodes[index];
	uint8_t parameter = node->question.parameter;
	FOR_EACH(argument, solver->copy->arguments)
		if (argument->kind == VALUE_DERIVED &&
		    (parameter ? argument->position == parameter
			       : node->question.origin == ORIGIN_CALLER && !node->has_address))
			return true;
	return false;
}

uint32_t solver_known_arm(const struct solver *solver, uint32_t index)
{
	return arm_for(
		solver->function, index,
		argument_at(solver->copy, solver->function->nodes[index].question.parameter));
}

uint32_t solver_answering_arm(const struct solver *solver, uint32_t node)
{
	const struct copy *copy = solver->copy;
	const struct known_value *result = &solver->function->nodes[node].result;
	if (!copy->asking_test || result->kind == VALUE_UNKNOWN)
		return NO_INDEX;
	const struct source_function *asker =
		solver->copies->all[copy->asking_copy].match.function->source;
	if (asker->nodes[copy->asking_test].question.is_unsure)
		return NO_INDEX;
	return arm_for(asker, copy->asking_test,
		       result->kind == VALUE_PARAMETER ? argument_at(copy, result->value) : result);
}

static void decide(struct solver *solver, uint32_t index)
{
	struct node_facts *facts = &solver->facts[index];
	uint32_t known = solver_known_arm(solver, index);
	facts->is_decided =
		known != NO_INDEX && !facts->branch_count && pooled_node(solver, index) == index;
	for (uint32_t i = 0; facts->is_decided && i < solver->function->nodes[index].edge_count;
	     i++) {
		uint32_t arm = node_successor(solver->function, index, i);
		solver->facts[arm].is_ruled_out = arm != known;
	}
}

void solver_decide_constants(struct solver *solver)
{
	for (uint32_t i = HEADING_NODE; solver->copy->arguments && i < arrlenu(solver->facts); i++)
		decide(solver, i);
}

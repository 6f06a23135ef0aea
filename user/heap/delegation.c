/*
 * Follows the direct calls of each untraced allocator, breadth first, and then keeps the functions
 * from which another allocator can be reached. What a traced allocator calls needs no search: it
 * runs in contexts below the allocator's.
 */
#include "heap/delegation.h"

#include "arch/x86_64/assembler.h"
#include "base/text.h"
#include "binary/linkage.h"

enum {
	MAX_DEPTH = 4,	     /* Of helpers below an allocator. */
	MAX_VISITS = 4096,   /* Only a file that was made to do harm has more. */
	TABLE_LOAD_REACH = 4 /* The instructions from a switch's load of its table to its jump. */
};

struct call {
	uint32_t insn;
	uint32_t callee; /* A visit; NO_INDEX for an allocator elsewhere, or for a pointer. */
};

struct visit {
	struct heap_function found;
	struct call *calls;
	uint32_t depth;
	bool is_needed;
};

struct search {
	const struct image *image;
	const struct program *program;
	struct visit *visits;
};

/* A function that is shorter than a patch may borrow the padding after it. */
static void add_padding(const struct image *image, struct insn **insns)
{
	uint64_t wanted = (*insns)[0].vaddr + JUMP_SIZE;
	for (uint64_t at = arrlast(*insns).vaddr + arrlast(*insns).size; at < wanted;) {
		const uint8_t *code = image_bytes(image, at, LONGEST_INSN);
		struct insn insn;
		if (!code || image_function_at(image, at) ||
		    !insn_decode(code, LONGEST_INSN, at, &insn) || !insn.is_padding)
			return;
		arrput(*insns, insn);
		at += insn.size;
	}
}

static struct insn *decode_function(const struct image *image, const struct function *function)
{
	AUTO(arrfree) struct insn *insns = NULL;
	FOR_EACH(part, function->parts) {
		const uint8_t *code = image_bytes(image, part->start, part->end - part->start);
		for (uint64_t at = part->start; at < part->end; at += arrlast(insns).size)
			if (!code || !insn_decode(code + (at - part->start), part->end - at, at,
						  arraddnptr(insns, 1)))
				return NULL;
	}
	if (insns && arrlenu(function->parts) == 1)
		add_padding(image, &insns);
	return TAKE(insns);
}

bool is_through_pointer(const struct image *image, const struct insn *insn)
{
	return insn_is_indirect(insn) &&
	       (insn->operand.base != REG_IP || !image_is_got(image, insn->target));
}

static bool is_switch(const struct insn *insns, size_t index)
{
	if (insns[index].flow != FLOW_INDIRECT_JUMP || insns[index].operand.base == REG_IP)
		return false;
	for (size_t back = 0; back <= index && back <= TABLE_LOAD_REACH; back++) {
		const struct operand *operand = &insns[index - back].operand;
		if (operand->in_memory && operand->index != REG_NONE)
			return true;
	}
	return false;
}

static bool can_return(const struct image *image, const struct heap_function *found)
{
	FOR_EACH(insn, found->insns)
		if (insn->flow == FLOW_RETURN || insn->flow == FLOW_INDIRECT_JUMP ||
		    (insn->flow == FLOW_JUMP &&
		     image_function_at(image, insn->target) != found->function))
			return true;
	return false;
}

/* NO_INDEX unless a function starts there. */
static uint32_t visit_at(struct search *search, uint64_t vaddr, uint32_t depth)
{
	const struct function *function = image_function_at(search->image, vaddr);
	if (!function || function->entry != vaddr)
		return NO_INDEX;
	FOR_EACH(visit, search->visits)
		if (visit->found.function == function)
			return visit - search->visits;
	if (depth > MAX_DEPTH || arrlenu(search->visits) == MAX_VISITS)
		return NO_INDEX;
	struct heap_function found = {
		.function = function,
		.allocator = image_allocator_at(search->image, vaddr),
		.is_traced =
			search->program && program_graph_at(search->program, vaddr) != NO_INDEX,
		.insns = decode_function(search->image, function),
	};
	for (size_t i = 0; i < arrlenu(found.insns); i++)
		found.has_switch |= is_switch(found.insns, i);
	arrput(search->visits, ((struct visit){ found, NULL, depth, found.allocator }));
	return arrlenu(search->visits) - 1;
}

/*
 * An allocator that is one short jump has no room for a patch, but its target does just the same.
 */
static void follow_alias(struct search *search, uint32_t index)
{
	const struct heap_function found = search->visits[index].found;
	if (!found.allocator || found.is_traced || arrlenu(found.insns) != 1 ||
	    found.insns[0].flow != FLOW_JUMP || found.insns[0].size >= JUMP_SIZE)
		return;
	uint32_t target = visit_at(search, found.insns[0].target, 0);
	if (target == NO_INDEX)
		return;
	struct visit *visit = &search->visits[target];
	if (!visit->found.allocator && !visit->found.is_traced) {
		visit->found.allocator = found.allocator;
		visit->is_needed = true;
	}
	search->visits[index].found.is_alias = visit->found.allocator;
}

static struct pointer destination_of(const struct image *image, const struct insn *insn)
{
	uint64_t slot = insn_is_indirect(insn) ? insn->target
					       : image_plt_stub(image, insn->target).got_vaddr;
	return slot ? image_pointer_at(image, slot) : (struct pointer){ .value = insn->target };
}

static void follow_insn(struct search *search, uint32_t caller, uint32_t index)
{
	const struct visit visit = search->visits[caller];
	const struct insn *insn = &visit.found.insns[index];
	if (insn->flow == FLOW_NEXT || insn->flow == FLOW_RETURN || insn->flow == FLOW_TRAP)
		return;
	struct call call = { index, NO_INDEX };
	bool may_delegate;
	if (is_through_pointer(search->image, insn)) {
		may_delegate = visit.found.allocator && !is_switch(visit.found.insns, index);
	} else {
		struct pointer to = destination_of(search->image, insn);
		may_delegate = to.symbol && allocator_named(to.symbol);
		if (!may_delegate)
			call.callee = visit_at(search,
					       to.symbol ? image_symbol(search->image, to.symbol)
							 : to.value,
					       visit.depth + 1);
	}
	if (may_delegate || call.callee != NO_INDEX)
		arrput(search->visits[caller].calls, call);
}

/* An exception that is thrown for lack of memory is an allocation of its own. */
static bool is_worth_following(const struct search *search, const struct heap_function *found)
{
	if (found->allocator)
		return !found->is_traced;
	return can_return(search->image, found) &&
	       !text_starts_with(found->function->name, "__cxa_");
}

static bool is_delegation(const struct search *search, const struct call *call)
{
	return call->callee == NO_INDEX || search->visits[call->callee].is_needed;
}

static void find_helpers(struct search *search)
{
	for (bool changed = true; changed;) {
		changed = false;
		FOR_EACH(visit, search->visits)
			FOR_EACH(call, visit->calls)
				if (!visit->is_needed && is_delegation(search, call))
					visit->is_needed = changed = true;
	}
}

struct heap_function *heap_functions_find(const struct image *image, const struct program *program)
{
	struct search search = { image, program, NULL };
	FOR_EACH(symbol, image->symbols)
		if (symbol->in_code && allocator_named(symbol->name))
			visit_at(&search, symbol->vaddr, 0);
	for (uint32_t i = 0; i < arrlenu(search.visits); i++)
		follow_alias(&search, i);
	for (uint32_t i = 0; i < arrlenu(search.visits); i++)
		if (is_worth_following(&search, &search.visits[i].found))
			for (uint32_t insn = 0; insn < arrlenu(search.visits[i].found.insns);
			     insn++)
				follow_insn(&search, i, insn);
	find_helpers(&search);

	struct heap_function *functions = NULL;
	FOR_EACH(visit, search.visits) {
		FOR_EACH(call, visit->calls)
			if (is_delegation(&search, call))
				arrput(visit->found.delegations, call->insn);
		if (visit->is_needed)
			arrput(functions, visit->found);
		else
			arrfree(visit->found.insns);
		arrfree(visit->calls);
	}
	arrfree(search.visits);
	return functions;
}

void heap_functions_free(struct heap_function *functions)
{
	FOR_EACH(function, functions) {
		arrfree(function->insns);
		arrfree(function->delegations);
	}
	arrfree(functions);
}

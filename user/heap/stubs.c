/*
 * A patch needs five bytes. A call that has as many is aimed at a stub, and stays where it is. Any
 * other instruction that needs a hook moves to a stub, with enough of its neighbours: a run, which
 * control enters at its first instruction alone.
 */
#include "heap/stubs.h"

#include "arch/x86_64/machine.h"
#include "arch/x86_64/sequences.h"

#include <string.h>

struct insn_role {
	bool is_target; /* Control may come to it other than from the instruction before. */
	bool delegates;
	bool moves;
};

struct hooked_function {
	struct stub_writer *writer;
	const struct heap_function *found;
	uint32_t which;
	struct insn_role *roles;
};

static void find_roles(const struct heap_function *found, struct insn_role *roles)
{
	const struct insn *insns = found->insns;
	roles[0].is_target = true;
	for (size_t i = 1; i < arrlenu(insns); i++)
		roles[i].is_target = insn_is_call(&insns[i - 1]) ||
				     insns[i - 1].vaddr + insns[i - 1].size != insns[i].vaddr ||
				     (!insn_continues(&insns[i - 1]) && !insns[i].is_padding);
	struct {
		uint64_t key;
	} *targets = NULL, target;
	FOR_EACH(jump, insns) {
		target.key = jump->target;
		if (jump->flow == FLOW_JUMP || jump->flow == FLOW_BRANCH)
			hmputs(targets, target);
	}
	FOR_EACH(insn, insns)
		roles[insn - insns].is_target |= hmgeti(targets, insn->vaddr) >= 0;
	hmfree(targets);
	FOR_EACH(index, found->delegations)
		roles[*index].delegates = true;
}

static bool can_move(const struct insn *insn)
{
	return !insn->immovable && !insn->is_syscall &&
	       (insn->flow != FLOW_BRANCH || insn->condition != CONDITION_OTHER);
}

/* Marks a run that holds the instruction. False if there is no room for one. */
static bool make_run(const struct hooked_function *hooked, size_t index)
{
	const struct insn *insns = hooked->found->insns;
	struct insn_role *roles = hooked->roles;
	size_t first = index, last = index, size = insns[index].size;
	if (roles[index].moves)
		return true;
	bool may_grow = !index || !hooked->found->has_switch;
	while (may_grow && size < JUMP_SIZE && !roles[first].is_target)
		size += insns[--first].size;
	while (may_grow && size < JUMP_SIZE && last + 1 < arrlenu(insns) &&
	       !roles[last + 1].is_target)
		size += insns[++last].size;
	for (size_t i = first; i <= last; i++)
		if (size < JUMP_SIZE || !can_move(&insns[i]))
			return false;
	for (size_t i = first; i <= last; i++)
		roles[i].moves = true;
	return true;
}

static bool stays_in_place(const struct insn *insn)
{
	return insn_is_call(insn) && insn->size >= CALL_SIZE;
}

static void note_position(void *owner)
{
	struct stub_writer *writer = owner;
	arrput(writer->hooks->positions,
	       ((struct hook_position){ arrlenu(writer->as.bytes[SECTION_HOT]), writer->vaddr,
					writer->as.stack_depth, false }));
}

static void stand_for(struct stub_writer *writer, uint64_t vaddr, uint16_t stack_depth)
{
	writer->vaddr = vaddr;
	writer->as.stack_depth = stack_depth;
	note_position(writer);
}

static label original(struct stub_writer *writer, uint64_t vaddr)
{
	return label_at(&writer->as, SECTION_ORIGINAL, vaddr);
}

static void add_patch(struct stub_writer *writer, struct range covered, bool is_call)
{
	struct hook_patch patch = { .covered = covered,
				    .stub = arrlenu(writer->as.bytes[SECTION_HOT]),
				    .is_call = is_call };
	size_t size = covered.end - covered.start;
	memcpy(patch.original, image_bytes(writer->image, covered.start, size), size);
	arrput(writer->hooks->patches, patch);
}

static void write_entry(const struct hooked_function *hooked)
{
	struct stub_writer *writer = hooked->writer;
	enum allocator_step step = hooked->found->allocator ? STEP_ENTER : STEP_ENTER_HELPER;
	emit_routine(&writer->as, ROUTINE_ALLOCATOR,
		     CONSTANT(STEP_WORD(step, hooked->which, writer->memory_gib)),
		     DISTANCE_TO(original(writer, hooked->found->function->entry)),
		     REGISTER(REG_FIRST_ARGUMENT));
}

/*
 * A delegation that no allocator takes stays behind. That of a call can do no harm, as its return
 * address is in an allocator. That of a tail call through a pointer names its target instead.
 */
static void write_delegation(const struct hooked_function *hooked, const struct insn *insn)
{
	struct assembler *as = &hooked->writer->as;
	uint32_t step = hooked->found->allocator
				? STEP_WORD(STEP_DELEGATE, 0, 0)
				: STEP_WORD(STEP_DELEGATE_FROM_HELPER, hooked->which, 0);
	struct argument target = CONSTANT(0);
	if (!insn_is_call(insn) && is_through_pointer(hooked->writer->image, insn)) {
		struct scratch scratch = scratch_pick(REG_CALL_SCRATCH, 1, REGSET_GENERAL, 0);
		emit_save_scratch(as, &scratch);
		emit_load_target(as, scratch.first, insn);
		emit_hold_target(as, scratch.first);
		emit_restore_scratch(as, &scratch);
		target = (struct argument){ ARGUMENT_IN_PLACE, 0 };
	}
	emit_routine(as, ROUTINE_ALLOCATOR, CONSTANT(step), target, CONSTANT(0));
}

/* For a call, its return address is on the stack by now. */
static void write_transfer(const struct hooked_function *hooked, size_t index)
{
	struct stub_writer *writer = hooked->writer;
	const struct insn *insn = &hooked->found->insns[index];
	if (hooked->roles[index].delegates)
		write_delegation(hooked, insn);
	if (insn_is_indirect(insn))
		emit_jump_to_target(&writer->as, insn);
	else
		emit_far_jump(&writer->as, original(writer, insn->target));
}

static void push_return_address(struct stub_writer *writer, uint64_t vaddr)
{
	struct scratch scratch = scratch_pick(REG_CALL_SCRATCH, 1, REGSET_GENERAL, 0);
	emit_save_scratch(&writer->as, &scratch);
	emit_address_of(&writer->as, scratch.first, original(writer, vaddr));
	emit_stack_word(&writer->as, scratch.first);
	emit_restore_scratch(&writer->as, &scratch);
}

static void write_moved(const struct hooked_function *hooked, size_t index)
{
	struct stub_writer *writer = hooked->writer;
	const struct insn *insn = &hooked->found->insns[index];
	if (insn->flow == FLOW_NEXT || insn->flow == FLOW_RETURN || insn->flow == FLOW_TRAP) {
		emit_copy(&writer->as, insn, image_bytes(writer->image, insn->vaddr, insn->size));
		return;
	}
	label not_taken = label_new(&writer->as);
	if (insn->flow == FLOW_BRANCH)
		emit_branch(&writer->as, condition_opposite(insn->condition), not_taken);
	if (insn_is_call(insn))
		push_return_address(writer, insn->vaddr + insn->size);
	write_transfer(hooked, index);
	label_bind(&writer->as, not_taken);
}

static void write_run(const struct hooked_function *hooked, size_t first, size_t last)
{
	struct stub_writer *writer = hooked->writer;
	const struct insn *insns = hooked->found->insns;
	struct range covered = { insns[first].vaddr, insns[last].vaddr + insns[last].size };
	add_patch(writer, (struct range){ covered.start, covered.start + JUMP_SIZE }, false);
	for (size_t i = first; i <= last; i++) {
		stand_for(writer, insns[i].vaddr, 0);
		arrlast(writer->hooks->positions).is_start = i > first;
		if (!i)
			write_entry(hooked);
		write_moved(hooked, i);
	}
	if (!insn_continues(&insns[last]) || insn_is_call(&insns[last]))
		return;
	stand_for(writer, covered.end, 0);
	emit_far_jump(&writer->as, original(writer, covered.end));
}

static void write_call_stub(const struct hooked_function *hooked, size_t index)
{
	const struct insn *insn = &hooked->found->insns[index];
	add_patch(hooked->writer, (struct range){ insn->vaddr, insn->vaddr + insn->size }, true);
	stand_for(hooked->writer, insn->vaddr, RETURN_ADDRESS_SIZE);
	write_transfer(hooked, index);
}

static void write_function(const struct hooked_function *hooked)
{
	const struct insn_role *roles = hooked->roles;
	size_t count = arrlenu(hooked->found->insns);
	for (size_t first = 0, last = 0; first < count; first = ++last) {
		if (roles[first].moves) {
			while (last + 1 < count && roles[last + 1].moves &&
			       !roles[last + 1].is_target)
				last++;
			write_run(hooked, first, last);
		} else if (roles[first].delegates) {
			write_call_stub(hooked, first);
		}
	}
}

const char *stubs_write(struct stub_writer *writer, const struct heap_function *found,
			uint32_t which)
{
	if (!found->insns)
		return "it cannot be decoded";
	AUTO(free) struct insn_role *roles = xcalloc(arrlenu(found->insns), sizeof(*roles));
	struct hooked_function hooked = { writer, found, which, roles };
	find_roles(found, roles);
	if (!make_run(&hooked, 0))
		return "there is no room for a hook at its entry";
	FOR_EACH(index, found->delegations)
		if (!stays_in_place(&found->insns[*index]) && !make_run(&hooked, *index))
			return "there is no room for a hook at one of its calls";
	writer->as.on_stack_move = note_position;
	writer->as.owner = writer;
	write_function(&hooked);
	return NULL;
}

#include "promote/entries.h"

#include "arch/x86_64/machine.h"
#include "arch/x86_64/open_entry.h"
#include "promote/slots.h"

static void find_caller(struct writer *writer, uint32_t insn)
{
	struct scratch flags = scratch_of_flags(writer->live[insn]);
	emit_save_scratch(writer->as, &flags);
	emit_routine(writer->as, ROUTINE_ENTER, own_descriptor(writer),
		     CONSTANT(writer->function->shape.function_id), CONSTANT(0));
	emit_restore_scratch(writer->as, &flags);
}

/* Returns where it goes if the runtime has to find the caller. */
static label write_open_entry(struct writer *writer, struct scratch *scratch, enum reg call,
			      label after_tail_call)
{
	struct assembler *as = writer->as;
	struct open_entry entry = { .function_id = writer->function->shape.function_id,
				    .scratch = scratch,
				    .context = scratch->first,
				    .call = call,
				    .depth = scratch->second,
				    .start = own_label(writer, LABEL_ENTRY),
				    .home = writer->function->home,
				    .inside = label_new(as),
				    .outside = label_new(as),
				    .tail_call = label_new(as),
				    .missing = label_new(as) };
	emit_open_entry(as, &entry);
	struct detour detour = detour_begin(writer, entry.tail_call);
	emit_tail_entry(as, &entry, original_label(writer, writer->graph->function->entry),
			after_tail_call);
	label_bind(as, entry.outside);
	emit_other_stack(as, &entry);
	detour_end(writer, detour);
	return entry.missing;
}

/*
 * The context comes in the first register, which is the one that a direct caller passes it in. An
 * open entry leaves more than that in registers, which is used if no direct caller has to make way.
 */
static void write_quick_entry(struct writer *writer, struct scratch *scratch)
{
	struct assembler *as = writer->as;
	bool is_open = writer->graph->address_escapes && !scratch->saved;
	bool keeps_registers = is_open && !writer->function->has_linked_callers &&
			       scratch->spare != REG_NONE &&
			       entered_frame(writer, 0).reg == REG_SP &&
			       entered_frame(writer, 0).offset == RETURN_ADDRESS_SIZE;
	label missing =
		is_open ? write_open_entry(writer, scratch,
					   keeps_registers ? scratch->spare : scratch->second,
					   own_label(writer, LABEL_QUICK_ENTRY))
			: own_label(writer, LABEL_ENTRY);
	label ready = label_new(as);
	struct detour detour = detour_begin(writer, missing);
	find_caller(writer, 0);
	label_bind(as, own_label(writer, LABEL_INNER_ENTRY));
	emit_load_context(as, scratch->first);
	if (keeps_registers) {
		label_bind(as, own_label(writer, LABEL_QUICK_ENTRY));
		emit_depth(as, scratch->second, entered_frame(writer, 0));
		emit_load_open_call(as, scratch->spare);
	}
	emit_jump(as, ready);
	detour_end(writer, detour);

	label_bind(as, ready);
	if (!keeps_registers)
		label_bind(as, own_label(writer, LABEL_QUICK_ENTRY));
	if (!writer->function->is_leaf)
		emit_set_context(as, scratch->first);
	scratch_take(writer, scratch, false);
	if (!keeps_registers)
		emit_depth(as, scratch->second, entered_frame(writer, 0));
	save_frame(writer, 0, scratch, keeps_registers);
}

/* No register is free, and many ways in may be open ones. */
static void write_saving_entry(struct writer *writer, struct scratch *scratch)
{
	struct assembler *as = writer->as;
	label found = label_new(as), is_set = label_new(as), ready = label_new(as);
	struct detour detour =
		detour_begin(writer, write_open_entry(writer, scratch, scratch->second, found));
	find_caller(writer, 0);
	emit_jump(as, is_set);
	label_bind(as, own_label(writer, LABEL_QUICK_ENTRY));
	emit_set_context(as, REG_CALL_SCRATCH);
	label_bind(as, own_label(writer, LABEL_INNER_ENTRY));
	emit_save_scratch(as, scratch);
	label_bind(as, is_set);
	emit_load_context(as, scratch->first);
	emit_jump(as, ready);
	detour_end(writer, detour);
	label_bind(as, found);
	emit_set_context(as, scratch->first);
	label_bind(as, ready);
	emit_depth(as, scratch->second, entered_frame(writer, 0));
	save_frame(writer, 0, scratch, false);
}

void write_entry(struct writer *writer)
{
	struct assembler *as = writer->as;
	struct scratch scratch = entry_scratch(writer, 0);
	if (!(writer->live[0] & (REG_BIT(REG_CALL_SCRATCH) | REGSET_FLAGS))) {
		write_quick_entry(writer, &scratch);
		return;
	}
	bool is_busy_and_open = writer->function->runs && writer->graph->address_escapes;
	if ((writer->graph->is_loose || is_busy_and_open) && !(writer->live[0] & REGSET_FLAGS)) {
		write_saving_entry(writer, &scratch);
		return;
	}
	label inner = own_label(writer, LABEL_INNER_ENTRY);
	struct detour detour = detour_begin(writer, own_label(writer, LABEL_ENTRY));
	find_caller(writer, 0);
	emit_jump(as, inner);
	detour_end(writer, detour);
	label_bind(as, own_label(writer, LABEL_QUICK_ENTRY));
	emit_set_context(as, REG_CALL_SCRATCH);
	label_bind(as, inner);
	load_and_save_frame(writer, 0);
}

void write_side_entry(struct writer *writer, uint32_t insn)
{
	find_caller(writer, insn);
	load_and_save_frame(writer, insn);
}

/* Runs call frame programs, following only the canonical frame address. */
#include "binary/internal.h"
#include "binary/unwind.h"

#include <dwarf.h>

struct machine {
	const struct cie *cie;
	struct cfa_row row;
	struct cfa_row *remembered;
	struct cfa_row **rows;
	uint64_t end;
};

static void advance_to(struct machine *machine, uint64_t vaddr)
{
	if (vaddr <= machine->row.vaddr)
		return;
	if (machine->row.vaddr < machine->end)
		arrput(*machine->rows, machine->row);
	machine->row.vaddr = vaddr;
}

static void advance(struct machine *machine, uint64_t delta)
{
	advance_to(machine, machine->row.vaddr + delta * machine->cie->code_alignment);
}

static void set_register(struct machine *machine, uint64_t number)
{
	machine->row.reg = reg_from_dwarf(number);
	machine->row.indirect = false;
}

static int32_t read_factored(const struct machine *machine, struct bytes *program)
{
	return (int32_t)((uint64_t)bytes_sleb(program) * (uint64_t)machine->cie->data_alignment);
}

/* Understands a register plus a constant, and a load from there. */
static void set_expression(struct machine *machine, struct bytes expression)
{
	set_register(machine, bytes_unsigned(&expression, 1) - DW_OP_breg0);
	machine->row.offset = (int32_t)bytes_sleb(&expression);
	machine->row.indirect = expression.left > 0;
	if (machine->row.indirect &&
	    (bytes_unsigned(&expression, 1) != DW_OP_deref || expression.left))
		machine->row.reg = REG_NONE;
}

static void restore_state(struct machine *machine, struct bytes *program)
{
	if (arrlenu(machine->remembered) == 0) {
		bytes_fail(program);
		return;
	}
	uint64_t vaddr = machine->row.vaddr;
	machine->row = arrpop(machine->remembered);
	machine->row.vaddr = vaddr;
}

/* Passes over an operation on some other register's rule. */
static void skip(uint8_t operation, struct bytes *program)
{
	switch (operation) {
	case DW_CFA_nop:
		break;
	case DW_CFA_restore_extended:
	case DW_CFA_undefined:
	case DW_CFA_same_value:
	case DW_CFA_GNU_args_size:
		bytes_uleb(program);
		break;
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
	case DW_CFA_register:
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
	case DW_CFA_GNU_negative_offset_extended:
		bytes_uleb(program);
		bytes_uleb(program);
		break;
	case DW_CFA_expression:
	case DW_CFA_val_expression:
		bytes_uleb(program);
		bytes_take(program, bytes_uleb(program));
		break;
	default:
		bytes_fail(program);
	}
}

static void run_extended(struct machine *machine, uint8_t operation, struct bytes *program)
{
	switch (operation) {
	case DW_CFA_set_loc:
		advance_to(machine, bytes_pointer(program, machine->cie->address_encoding));
		break;
	case DW_CFA_advance_loc1:
	case DW_CFA_advance_loc2:
	case DW_CFA_advance_loc4:
		advance(machine, bytes_unsigned(program, 1U << (operation - DW_CFA_advance_loc1)));
		break;
	case DW_CFA_def_cfa:
		set_register(machine, bytes_uleb(program));
		machine->row.offset = (int32_t)bytes_uleb(program);
		break;
	case DW_CFA_def_cfa_sf:
		set_register(machine, bytes_uleb(program));
		machine->row.offset = read_factored(machine, program);
		break;
	case DW_CFA_def_cfa_register:
		set_register(machine, bytes_uleb(program));
		break;
	case DW_CFA_def_cfa_offset:
		machine->row.offset = (int32_t)bytes_uleb(program);
		break;
	case DW_CFA_def_cfa_offset_sf:
		machine->row.offset = read_factored(machine, program);
		break;
	case DW_CFA_def_cfa_expression:
		set_expression(machine, bytes_take(program, bytes_uleb(program)));
		break;
	case DW_CFA_remember_state:
		arrput(machine->remembered, machine->row);
		break;
	case DW_CFA_restore_state:
		restore_state(machine, program);
		break;
	default:
		skip(operation, program);
	}
}

static bool run(struct machine *machine, struct bytes program)
{
	while (program.left) {
		uint8_t operation = bytes_unsigned(&program, 1);
		uint8_t family = operation & 0xc0;
		if (family == DW_CFA_advance_loc)
			advance(machine, operation & 0x3f);
		else if (family == DW_CFA_offset)
			bytes_uleb(&program);
		else if (family != DW_CFA_restore)
			run_extended(machine, operation, &program);
	}
	return !program.failed;
}

static void add_rows(const struct cie *cie, const struct fde *fde, struct cfa_row **rows)
{
	struct machine machine = {
		.cie = cie,
		.row = { .vaddr = fde->range.start, .reg = REG_NONE },
		.rows = rows,
		.end = fde->range.end,
	};
	if (!run(&machine, cie->program) || !run(&machine, fde->program))
		machine.row.reg = REG_NONE;
	advance_to(&machine, fde->range.end);
	arrput(*rows, ((struct cfa_row){ .vaddr = fde->range.end, .reg = REG_NONE }));
	arrfree(machine.remembered);
}

void image_cfa_rows(const struct image *image, struct range range, struct cfa_row **rows)
{
	const struct fde *fdes = image->internal->fdes;
	for (size_t i = image_first_fde(image, range.start);
	     i < arrlenu(fdes) && fdes[i].range.start < range.end; i++)
		add_rows(&image->internal->cies[fdes[i].cie], &fdes[i], rows);
}

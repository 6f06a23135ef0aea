#include "arch/x86_64/encoding.h"

#include <string.h>

enum {
	PAGE_SIZE_4K = 4096,
	LONGEST_NOP = 8,
	TYPICAL_JUMP_DISTANCE = 16, /* From one to the next. */
};

struct label_place {
	uint64_t offset;
	enum section section;
	uint32_t symbol; /* If it is imported. */
};

struct import {
	uint32_t field;
	uint32_t symbol;
};

/* The field gets its label's distance from `bias` bytes after the field's start, or from an
 * address. */
struct fixup {
	uint32_t offset;
	enum section section : 8;
	bool is_from_original; /* Then `bias` is the low half of that address. */
	label target;
	int32_t bias;
};

static uint32_t here(const struct assembler *as)
{
	return arrlenu(as->bytes[as->section]);
}

void emit_data(struct assembler *as, const void *data, size_t size)
{
	memcpy(emit_space(as, size), data, size);
}

void emit_zeros(struct assembler *as, size_t size)
{
	if (size)
		memset(arraddnptr(as->bytes[as->section], size), 0, size);
}

static inline void emit_byte(struct assembler *as, uint8_t byte)
{
	*emit_space(as, 1) = byte;
}

static inline void emit_32(struct assembler *as, int32_t value)
{
	memcpy(emit_space(as, sizeof(value)), &value, sizeof(value));
}

void emit_distance(struct assembler *as, label target, int32_t back)
{
	arrput(as->fixups, ((struct fixup){ here(as), as->section, false, target, -back }));
	emit_32(as, 0);
}

void emit_distance_from(struct assembler *as, uint64_t vaddr, label target)
{
	arrput(as->fixups, ((struct fixup){ here(as), as->section, true, target, (int32_t)vaddr }));
	emit_32(as, 0);
}

label label_at(struct assembler *as, enum section section, uint64_t offset)
{
	arrput(as->labels, ((struct label_place){ offset, section, 0 }));
	return arrlenu(as->labels) - 1;
}

label label_imported(struct assembler *as, uint32_t symbol, uint32_t distance)
{
	arrput(as->labels, ((struct label_place){ distance, SECTION_IMPORTED, symbol }));
	return arrlenu(as->labels) - 1;
}

label label_new(struct assembler *as)
{
	return label_at(as, SECTION_UNBOUND, 0);
}

void label_bind(struct assembler *as, label target)
{
	as->labels[target] = (struct label_place){ here(as), as->section, 0 };
}

uint32_t label_offset(const struct assembler *as, const struct code *code, label target)
{
	const struct label_place *place = &as->labels[target];
	return place->offset +
	       (place->section <= SECTION_BEYOND ? code->starts[place->section] : 0);
}

void emit_displaced(struct assembler *as, enum operation operation, enum reg reg,
		    struct location location, uint64_t vaddr, label target)
{
	location.operand.displacement = INT32_MAX;
	emit(as, operation, reg, location);
	arrsetlen(as->bytes[as->section], here(as) - sizeof(int32_t));
	emit_distance_from(as, vaddr, target);
}

void emit_store_constant(struct assembler *as, struct location location, int32_t value)
{
	emit_form(as, (struct form){ REX_WIDE, 0xc7, 0, .constant_size = 4 }, location);
	emit_32(as, value);
}

/* The operations that take a constant differ by the register field. */
enum {
	WITH_ADD = 0,
	WITH_AND = 4,
	WITH_COMPARE = 7,
};

static void emit_with_constant(struct assembler *as, uint8_t rex, uint8_t field,
			       struct location location, int32_t value)
{
	bool is_small = value == (int8_t)value;
	emit_form(as,
		  (struct form){ rex, is_small ? 0x83 : 0x81, field,
				 .constant_size = is_small ? 1 : 4 },
		  location);
	emit_data(as, &value, is_small ? 1 : 4);
}

void emit_compare_32(struct assembler *as, struct location location, int32_t value)
{
	emit_with_constant(as, REX, WITH_COMPARE, location, value);
}

void emit_compare_constant(struct assembler *as, enum reg reg, int32_t value)
{
	emit_with_constant(as, REX_WIDE, WITH_COMPARE, in_register(reg), value);
}

void emit_add_constant(struct assembler *as, enum reg reg, int32_t value)
{
	emit_with_constant(as, REX_WIDE, WITH_ADD, in_register(reg), value);
}

/* On Intel's processors, inc takes one more micro-operation. */
void emit_increment(struct assembler *as, struct location location)
{
	emit_with_constant(as, REX_WIDE, WITH_ADD, location, 1);
}

void emit_extend(struct assembler *as, enum reg to, struct location from, uint8_t width)
{
	if (width < sizeof(uint32_t))
		emit_form(as, (struct form){ REX_WIDE, 0xb6 + width - 1, to, .is_escaped = true },
			  from);
	else
		emit_form(as,
			  (struct form){ width > sizeof(uint32_t) ? REX_WIDE : REX, OP_LOAD,
					 .reg = to },
			  from);
}

void emit_move_if(struct assembler *as, uint8_t condition, enum reg to, enum reg from)
{
	emit_form(as, (struct form){ REX_WIDE, 0x40 | condition, to, .is_escaped = true },
		  in_register(from));
}

void emit_invert(struct assembler *as, enum reg reg)
{
	emit_form(as, (struct form){ REX_WIDE, 0xf7, 2, .constant_size = 0 }, in_register(reg));
}

void emit_mask_32(struct assembler *as, enum reg reg, int32_t mask)
{
	emit_with_constant(as, REX, WITH_AND, in_register(reg), mask);
}

void emit_shift_right_32(struct assembler *as, enum reg reg, uint8_t bits)
{
	if (!bits)
		return;
	emit_form(as, (struct form){ REX, 0xc1, 5, .constant_size = 1 }, in_register(reg));
	emit_byte(as, bits);
}

void emit_load_constant(struct assembler *as, enum reg reg, uint32_t value)
{
	if (is_extended(reg))
		emit_byte(as, REX | 1);
	emit_byte(as, 0xb8 | (reg & 7));
	emit_32(as, (int32_t)value);
}

void emit_load_condition(struct assembler *as, enum reg reg, uint8_t condition)
{
	const uint8_t set[] = { REX | is_extended(reg), 0x0f, 0x90 | condition, 0xc0 | (reg & 7) };
	emit_load_constant(as, reg, 0);
	emit_data(as, set, sizeof(set));
}

void emit_test_bits(struct assembler *as, enum reg reg, int32_t bits)
{
	emit_form(as, (struct form){ REX, 0xf7, 0, .constant_size = 4 }, in_register(reg));
	emit_32(as, bits);
}

void emit_set_bit(struct assembler *as, enum reg reg, uint8_t bit)
{
	const uint8_t code[] = { REX_WIDE | is_extended(reg), 0x0f, 0xba, 0xe8 | (reg & 7), bit };
	emit_data(as, code, sizeof(code));
}

void emit_crc32(struct assembler *as, enum reg sum, enum reg data)
{
	const uint8_t code[] = { 0xf2, REX_WIDE | is_extended(sum) << 2 | is_extended(data),
				 0x0f, 0x38,
				 0xf1, 0xc0 | (sum & 7) << 3 | (data & 7) };
	emit_data(as, code, sizeof(code));
}

void emit_mark(struct assembler *as, label byte)
{
	emit_form(as, (struct form){ REX, 0xc6, 0, .constant_size = 1 }, at_label(byte));
	emit_byte(as, 1);
}

void emit_push(struct assembler *as, enum reg reg)
{
	if (is_extended(reg))
		emit_byte(as, REX | 1);
	emit_byte(as, 0x50 | (reg & 7));
}

void emit_push_from(struct assembler *as, struct location location)
{
	emit_form(as, (struct form){ REX, OPCODE_GROUP_5, 6, .constant_size = 0 }, location);
}

void emit_pop_to(struct assembler *as, struct location location)
{
	emit_form(as, (struct form){ REX, 0x8f, 0, .constant_size = 0 }, location);
}

void emit_push_flags(struct assembler *as)
{
	emit_byte(as, 0x9c);
}

void emit_pop_flags(struct assembler *as)
{
	emit_byte(as, 0x9d);
}

size_t push_constant_size(int32_t value)
{
	return value == (int8_t)value ? 2 : PUSH_DISTANCE_SIZE;
}

void emit_push_constant(struct assembler *as, int32_t value)
{
	emit_byte(as, value == (int8_t)value ? 0x6a : 0x68);
	emit_data(as, &value, push_constant_size(value) - 1);
}

void emit_push_distance(struct assembler *as, label target, int32_t further)
{
	emit_byte(as, 0x68);
	emit_relative(as, target, further);
}

void emit_jump_to(struct assembler *as, struct location location)
{
	emit_form(as, (struct form){ REX, OPCODE_GROUP_5, 4, .constant_size = 0 }, location);
}

void emit_call_to(struct assembler *as, struct location location)
{
	emit_form(as, (struct form){ REX, OPCODE_GROUP_5, 2, .constant_size = 0 }, location);
}

static bool emit_short(struct assembler *as, uint8_t opcode, label target)
{
	const struct label_place *place = &as->labels[target];
	int64_t distance = (int64_t)place->offset - (here(as) + SHORT_JUMP_SIZE);
	if (place->section != as->section || distance < INT8_MIN)
		return false;
	emit_byte(as, opcode);
	emit_byte(as, distance);
	return true;
}

void emit_far_jump(struct assembler *as, label target)
{
	emit_byte(as, OPCODE_JUMP);
	emit_relative(as, target, 0);
}

void emit_call(struct assembler *as, label target)
{
	emit_byte(as, OPCODE_CALL);
	emit_relative(as, target, 0);
}

void emit_jump(struct assembler *as, label target)
{
	if (!emit_short(as, OPCODE_SHORT_JUMP, target))
		emit_far_jump(as, target);
}

void emit_branch(struct assembler *as, uint8_t condition, label target)
{
	if (emit_short(as, 0x70 | condition, target))
		return;
	emit_byte(as, 0x0f);
	emit_byte(as, 0x80 | condition);
	emit_relative(as, target, 0);
}

void emit_branch_like(struct assembler *as, const struct insn *insn, const uint8_t *bytes,
		      bool is_inverted, label target)
{
	if (insn->condition != CONDITION_OTHER) {
		emit_branch(as, is_inverted ? condition_opposite(insn->condition) : insn->condition,
			    target);
		return;
	}
	/* jrcxz has no opposite, and no long form. */
	emit_data(as, bytes, insn->size - 1);
	if (!is_inverted) {
		emit_byte(as, SHORT_JUMP_SIZE);
		emit_byte(as, OPCODE_SHORT_JUMP);
	}
	emit_byte(as, JUMP_SIZE);
	emit_far_jump(as, target);
}

void emit_copy(struct assembler *as, const struct insn *insn, const uint8_t *bytes)
{
	if (insn->rip_offset)
		arrput(as->fixups, ((struct fixup){ here(as) + insn->rip_offset, as->section, false,
						    label_at(as, SECTION_ORIGINAL, insn->target),
						    insn->size - insn->rip_offset }));
	size_t skipped = insn->is_thunk ? insn->size - 1 : 0; /* Its last byte is a plain return. */
	emit_data(as, bytes + skipped, insn->size - skipped);
}

void emit_nop(struct assembler *as, size_t size)
{
	static const uint8_t nops[LONGEST_NOP][LONGEST_NOP] = {
		{ 0x90 },
		{ 0x66, 0x90 },
		{ 0x0f, 0x1f, 0x00 },
		{ 0x0f, 0x1f, 0x40, 0x00 },
		{ 0x0f, 0x1f, 0x44, 0x00, 0x00 },
		{ 0x66, 0x0f, 0x1f, 0x44, 0x00, 0x00 },
		{ 0x0f, 0x1f, 0x80, 0x00, 0x00, 0x00, 0x00 },
		{ 0x0f, 0x1f, 0x84, 0x00, 0x00, 0x00, 0x00, 0x00 },
	};
	emit_data(as, nops[size - 1], size);
}

void emit_align(struct assembler *as, uint32_t alignment)
{
	while (here(as) % alignment) {
		size_t size = alignment - here(as) % alignment;
		emit_nop(as, size < LONGEST_NOP ? size : LONGEST_NOP);
	}
}

struct code assembler_finish(const struct assembler *as)
{
	struct code code = { 0 };
	for (enum section section = 0; section < SECTION_COUNT; section++) {
		size_t end = code.starts[section] + arrlenu(as->bytes[section]);
		size_t alignment = section + 1 == SECTION_BEYOND ? PAGE_SIZE_4K : 64;
		code.starts[section + 1] = (end + alignment) / alignment * alignment;
	}
	code.bytes = xmalloc(code.starts[SECTION_BEYOND]);
	for (enum section section = 0; section < SECTION_COUNT; section++) {
		size_t size = arrlenu(as->bytes[section]), end = code.starts[section] + size;
		if (size)
			memcpy(code.bytes + code.starts[section], as->bytes[section], size);
		memset(code.bytes + end, 0, code.starts[section + 1] - end);
	}
	FOR_EACH(fixup, as->fixups) {
		uint32_t field = code.starts[fixup->section] + fixup->offset;
		uint32_t distance = label_offset(as, &code, fixup->target) - fixup->bias -
				    (fixup->is_from_original ? 0 : field);
		memcpy(code.bytes + field, &distance, sizeof(distance));
		const struct label_place *place = &as->labels[fixup->target];
		if (fixup->is_from_original)
			arrput(code.addresses, field);
		else if (place->section == SECTION_ORIGINAL)
			arrput(code.relocations, field);
		else if (place->section == SECTION_IMPORTED)
			arrput(code.imports, ((struct import){ field, place->symbol }));
	}
	arrtrim(code.relocations);
	arrtrim(code.imports);
	return code;
}

static void add_to_field(uint8_t *field, uint32_t change)
{
	uint32_t value;
	memcpy(&value, field, sizeof(value));
	value += change;
	memcpy(field, &value, sizeof(value));
}

void code_link(struct code *code, uint32_t start, const uint32_t *symbols)
{
	FOR_EACH(import, code->imports)
		add_to_field(code->bytes + import->field, symbols[import->symbol] - start);
	arrfree(code->imports);
}

static uint8_t *relocate(const struct code *code, uint8_t *bytes, uint64_t vaddr)
{
	FOR_EACH(offset, code->relocations)
		add_to_field(bytes + *offset, -vaddr);
	FOR_EACH(offset, code->addresses)
		add_to_field(bytes + *offset, vaddr);
	return bytes;
}

uint8_t *code_relocate(const struct code *code, uint64_t vaddr)
{
	size_t size = code->starts[SECTION_BEYOND];
	return relocate(code, memcpy(xrealloc(NULL, size), code->bytes, size), vaddr);
}

uint8_t *code_take_relocated(struct code *code, uint64_t vaddr)
{
	uint8_t *bytes = relocate(code, TAKE(code->bytes), vaddr);
	code_free(code);
	return bytes;
}

void assembler_expect(struct assembler *as, size_t size)
{
	arrsetcap(as->bytes[SECTION_HOT], size / 2);
	arrsetcap(as->bytes[SECTION_COLD], size / 2);
	arrsetcap(as->labels, size / TYPICAL_JUMP_DISTANCE);
	arrsetcap(as->fixups, size / TYPICAL_JUMP_DISTANCE);
}

void assembler_free(struct assembler *as)
{
	for (enum section section = 0; section < SECTION_COUNT; section++)
		arrfree(as->bytes[section]);
	arrfree(as->labels);
	arrfree(as->fixups);
}

void code_free(struct code *code)
{
	free(TAKE(code->bytes));
	arrfree(code->relocations);
	arrfree(code->addresses);
}

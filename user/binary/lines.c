/*
 * Reads a line table. libdw sorts all rows by address, after which those of a function that the
 * linker discarded cannot be told from the live ones that they overlap; here sequences stay whole.
 */
#include "binary/unit.h"

#include <dwarf.h>

struct table {
	struct unit *unit;
	size_t offset_size;
	uint16_t version;
	uint8_t address_step;
	bool default_is_stmt;
	int8_t line_base;
	uint8_t line_range;
	uint8_t opcode_base;
	struct bytes argument_counts;
	const char **folders;
};

struct registers {
	uint64_t vaddr;
	uint64_t file;
	uint64_t line;
	uint64_t column;
	bool is_stmt;
	bool has_address;
	bool is_live; /* The sequence starts in the code; one that was discarded starts at 0. */
	size_t first_row;
};

/* One field of a folder's or a file's entry. */
struct field {
	const char *text;
	const uint8_t *digest;
	uint64_t number;
};

static struct field string_field(const struct table *table, struct bytes *header,
				 struct bytes strings)
{
	struct bytes text = bytes_from(strings, bytes_unsigned(header, table->offset_size));
	const char *string = table->unit->is_cut_short ? "" : bytes_string(&text);
	return (struct field){ .text = unit_take_text(table->unit, string) ? string : NULL };
}

static struct field read_field(const struct table *table, struct bytes *header, uint64_t form)
{
	switch (form) {
	case DW_FORM_string:
		return (struct field){ .text = bytes_string(header) };
	case DW_FORM_line_strp:
		return string_field(table, header, table->unit->line_strings);
	case DW_FORM_strp:
		return string_field(table, header, table->unit->strings);
	case DW_FORM_udata:
		return (struct field){ .number = bytes_uleb(header) };
	case DW_FORM_data1:
		return (struct field){ .number = bytes_unsigned(header, 1) };
	case DW_FORM_data2:
		return (struct field){ .number = bytes_unsigned(header, 2) };
	case DW_FORM_data4:
		return (struct field){ .number = bytes_unsigned(header, 4) };
	case DW_FORM_data8:
		return (struct field){ .number = bytes_unsigned(header, 8) };
	case DW_FORM_data16:
		return (struct field){ .digest = bytes_take(header, MD5_SIZE).at };
	case DW_FORM_block:
		bytes_take(header, bytes_uleb(header));
		return (struct field){ 0 };
	default:
		bytes_fail(header);
		return (struct field){ 0 };
	}
}

/* Folder 0 is the unit's own, to which the others are relative. */
static const char *folder_at(const struct table *table, uint64_t index)
{
	return index > 0 && index < arrlenu(table->folders) ? table->folders[index] : NULL;
}

static struct unit_file read_entry(const struct table *table, struct bytes *header,
				   struct bytes formats, size_t format_count)
{
	struct unit_file file = { .path = NO_INDEX };
	for (size_t i = 0; i < format_count; i++) {
		uint64_t content = bytes_uleb(&formats);
		struct field field = read_field(table, header, bytes_uleb(&formats));
		if (content == DW_LNCT_path)
			file.name = field.text;
		else if (content == DW_LNCT_directory_index)
			file.folder = folder_at(table, field.number);
		else if (content == DW_LNCT_MD5)
			file.md5 = field.digest;
	}
	return file;
}

/* From DWARF 5 on, a list starts by saying what its entries hold. The caller frees the array. */
static struct unit_file *read_described_list(const struct table *table, struct bytes *header)
{
	size_t format_count = bytes_unsigned(header, 1);
	struct bytes formats = *header;
	for (size_t i = 0; i < 2 * format_count; i++)
		bytes_uleb(header);
	struct unit_file *entries = NULL;
	for (uint64_t count = bytes_uleb(header); count && format_count && !header->failed; count--)
		arrput(entries, read_entry(table, header, formats, format_count));
	return entries;
}

static void read_described_lists(struct table *table, struct bytes *header)
{
	AUTO(arrfree) struct unit_file *folders = read_described_list(table, header);
	FOR_EACH(folder, folders)
		arrput(table->folders, folder->name);
	if (table->folders && table->folders[0] &&
	    (table->folders[0][0] == '/' || !table->unit->folder))
		table->unit->folder = table->folders[0];
	table->unit->files = read_described_list(table, header);
}

static void read_plain_lists(struct table *table, struct bytes *header)
{
	arrput(table->folders, NULL);
	for (const char *name; *(name = bytes_string(header));)
		arrput(table->folders, name);
	arrput(table->unit->files, ((struct unit_file){ .path = NO_INDEX }));
	for (const char *name; *(name = bytes_string(header));) {
		struct unit_file file = { folder_at(table, bytes_uleb(header)), name, NULL,
					  NO_INDEX };
		bytes_uleb(header); /* Its time. */
		bytes_uleb(header); /* Its size. */
		arrput(table->unit->files, file);
	}
}

/* Leaves the record at the start of its program. */
static bool read_header(struct table *table, struct bytes *record)
{
	table->version = bytes_unsigned(record, 2);
	if (table->version < 2 || table->version > 5)
		return false;
	if (table->version >= 5)
		bytes_take(record, 2); /* The sizes of addresses and segment selectors. */
	struct bytes header = bytes_take(record, bytes_unsigned(record, table->offset_size));
	table->address_step = bytes_unsigned(&header, 1);
	if (table->version >= 4)
		bytes_take(&header, 1); /* The operations in an instruction. */
	table->default_is_stmt = bytes_unsigned(&header, 1);
	table->line_base = (int8_t)bytes_signed(&header, 1);
	table->line_range = bytes_unsigned(&header, 1);
	table->opcode_base = bytes_unsigned(&header, 1);
	table->argument_counts = bytes_take(&header, table->opcode_base - 1);
	if (table->version >= 5)
		read_described_lists(table, &header);
	else
		read_plain_lists(table, &header);
	arrfree(table->folders);
	return !header.failed && table->line_range;
}

static struct registers start_sequence(const struct table *table)
{
	return (struct registers){ .file = 1,
				   .line = 1,
				   .is_stmt = table->default_is_stmt,
				   .first_row = arrlenu(table->unit->debug_info->rows) };
}

static void add_row(const struct table *table, const struct registers *state)
{
	struct debug_info *debug_info = table->unit->debug_info;
	if (!state->is_live || (arrlenu(debug_info->rows) > state->first_row &&
				state->vaddr < arrlast(debug_info->rows).vaddr))
		return;
	struct line_row row = {
		.vaddr = state->vaddr,
		.file = unit_path(table->unit, state->file),
		.line = state->line <= INT32_MAX ? state->line : 0,
		.column = state->column <= UINT16_MAX ? state->column : 0,
		.is_stmt = state->is_stmt,
	};
	arrput(debug_info->rows, row);
}

static void end_sequence(const struct table *table, struct registers *state)
{
	struct debug_info *debug_info = table->unit->debug_info;
	struct line_sequence sequence = {
		.range.end = state->vaddr,
		.first_row = state->first_row,
		.row_count = arrlenu(debug_info->rows) - state->first_row,
	};
	sequence.range.start =
		sequence.row_count ? debug_info->rows[state->first_row].vaddr : state->vaddr;
	if (sequence.range.start < sequence.range.end)
		arrput(debug_info->sequences, sequence);
	else
		arrtruncate(debug_info->rows, state->first_row);
	*state = start_sequence(table);
}

static void run_extended(const struct table *table, struct registers *state, struct bytes operation)
{
	uint64_t opcode = bytes_unsigned(&operation, 1);
	if (opcode == DW_LNE_end_sequence) {
		end_sequence(table, state);
	} else if (opcode == DW_LNE_set_address) {
		state->vaddr = bytes_unsigned(&operation, operation.left);
		if (!state->has_address)
			state->is_live = image_is_code(table->unit->image, state->vaddr);
		state->has_address = true;
	}
}

static void advance(const struct table *table, struct registers *state, uint64_t steps)
{
	state->vaddr += steps * table->address_step;
}

static void run_standard(const struct table *table, struct registers *state, uint8_t opcode,
			 struct bytes *program)
{
	switch (opcode) {
	case 0:
		run_extended(table, state, bytes_take(program, bytes_uleb(program)));
		break;
	case DW_LNS_copy:
		add_row(table, state);
		break;
	case DW_LNS_advance_pc:
		advance(table, state, bytes_uleb(program));
		break;
	case DW_LNS_advance_line:
		state->line += bytes_sleb(program);
		break;
	case DW_LNS_set_file:
		state->file = bytes_uleb(program);
		break;
	case DW_LNS_set_column:
		state->column = bytes_uleb(program);
		break;
	case DW_LNS_negate_stmt:
		state->is_stmt = !state->is_stmt;
		break;
	case DW_LNS_const_add_pc:
		advance(table, state, (UINT8_MAX - table->opcode_base) / table->line_range);
		break;
	case DW_LNS_fixed_advance_pc:
		state->vaddr += bytes_unsigned(program, 2);
		break;
	default:
		for (int i = 0; i < table->argument_counts.at[opcode - 1]; i++)
			bytes_uleb(program);
	}
}

/*
 * An optimising gcc gives each statement a row of its own, and its first instruction another, at
 * the same address and without is_stmt. Other compilers make a stray pair, as for an empty asm.
 * The statements of a macro make no pairs, and a unit need not name its compiler's options.
 */
static void note_statement_marks(const struct unit *unit, size_t first)
{
	enum {
		ROWS_PER_PAIR = 32
	};
	struct line_row *rows = unit->debug_info->rows;
	size_t pairs = 0, count = arrlenu(rows);
	for (size_t i = first + 1; i < count; i++)
		pairs += rows[i].vaddr == rows[i - 1].vaddr && rows[i - 1].is_stmt &&
			 !rows[i].is_stmt && rows[i].line;
	for (size_t i = first; i < count; i++)
		rows[i].unit_marks_statements =
			(pairs && unit->producer == PRODUCER_GCC_OPTIMISING) ||
			(pairs * ROWS_PER_PAIR >= count - first &&
			 unit->producer != PRODUCER_OTHER);
}

bool unit_read_lines(struct unit *unit, uint64_t offset)
{
	struct table table = { .unit = unit };
	struct bytes rest = bytes_from(unit->line_section, offset);
	struct bytes program = bytes_record(&rest, &table.offset_size);
	if (!unit_take_steps(unit, program.left))
		return true;
	if (!read_header(&table, &program)) {
		arrfree(unit->files);
		return false;
	}
	struct registers state = start_sequence(&table);
	size_t first_row = state.first_row;
	while (program.left) {
		uint8_t opcode = bytes_unsigned(&program, 1);
		if (opcode < table.opcode_base) {
			run_standard(&table, &state, opcode, &program);
			continue;
		}
		advance(&table, &state, (opcode - table.opcode_base) / table.line_range);
		state.line += table.line_base + (opcode - table.opcode_base) % table.line_range;
		add_row(&table, &state);
	}
	note_statement_marks(unit, first_row);
	return !program.failed;
}

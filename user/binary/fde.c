/*
 * Indexes .eh_frame and .debug_frame. libdw answers for one address at a time, by running an
 * entry's program from its start; reading the tables here lets each program run once.
 */
#include "binary/internal.h"

#include <dwarf.h>

struct frame_table {
	struct image *image;
	struct known_cie {
		uint64_t vaddr;
		uint32_t index;
	} * cies; /* By address. */
};

static void read_augmentation(struct cie *cie, const char *letters, struct bytes data)
{
	for (; *letters; letters++) {
		if (*letters == 'R')
			cie->address_encoding = bytes_unsigned(&data, 1);
		else if (*letters == 'L')
			cie->lsda_encoding = bytes_unsigned(&data, 1);
		else if (*letters == 'P')
			bytes_pointer(&data, bytes_unsigned(&data, 1) & 0x0f);
		else if (*letters == 'S')
			cie->is_signal_frame = true;
	}
}

static void read_cie(struct frame_table *table, uint64_t vaddr, struct bytes record)
{
	struct cie cie = { .lsda_encoding = DW_EH_PE_omit };
	uint64_t version = bytes_unsigned(&record, 1);
	const char *augmentation = bytes_string(&record);
	if (version >= 4)
		bytes_take(&record, 2); /* The sizes of addresses and segment selectors. */
	cie.code_alignment = bytes_uleb(&record);
	cie.data_alignment = bytes_sleb(&record);
	bytes_uleb(&record); /* The return address's column. */
	cie.has_augmentation = augmentation[0] == 'z';
	if (cie.has_augmentation)
		read_augmentation(&cie, augmentation + 1, bytes_take(&record, bytes_uleb(&record)));
	cie.program = record;
	if (record.failed || (augmentation[0] && !cie.has_augmentation))
		return;
	struct known_cie known = { vaddr, arrlenu(table->image->internal->cies) };
	arrput(table->cies, known);
	arrput(table->image->internal->cies, cie);
}

static void read_fde(struct frame_table *table, uint64_t cie_vaddr, struct bytes record)
{
	struct image_internal *internal = table->image->internal;
	const struct known_cie *known = LAST_UP_TO(table->cies, vaddr, cie_vaddr);
	if (!known || known->vaddr != cie_vaddr)
		return;
	const struct cie *cie = &internal->cies[known->index];
	struct fde fde = { .cie = known->index };
	fde.range.start = bytes_pointer(&record, cie->address_encoding);
	fde.range.end = fde.range.start + bytes_pointer(&record, cie->address_encoding & 0x0f);
	if (cie->has_augmentation) {
		struct bytes data = bytes_take(&record, bytes_uleb(&record));
		fde.lsda = bytes_pointer(&data, cie->lsda_encoding);
	}
	fde.program = record;
	fde.previous = internal->fdes ? arrlast(internal->fdes).range.start : 0;
	if (!record.failed && fde.range.start < fde.range.end &&
	    image_is_code(table->image, fde.range.start))
		arrput(internal->fdes, fde);
}

static void read_table(struct image *image, Elf_Scn *section, bool is_eh)
{
	struct frame_table table = { .image = image };
	for (struct bytes rest = section_bytes(section); rest.left;) {
		size_t offset_size;
		uint64_t vaddr = rest.vaddr;
		struct bytes record = bytes_record(&rest, &offset_size);
		uint64_t id_vaddr = record.vaddr;
		int64_t id = bytes_signed(&record, is_eh ? 4 : offset_size);
		if (id == (is_eh ? 0 : -1))
			read_cie(&table, vaddr, record);
		else
			read_fde(&table, is_eh ? id_vaddr - id : (uint64_t)id, record);
	}
	arrfree(table.cies);
}

/* Of two entries for the same code, the one from .eh_frame comes first: it has the landing pads. */
static int compare_fdes(const void *a, const void *b)
{
	const struct fde *left = a;
	const struct fde *right = b;
	return left->range.start != right->range.start
		       ? COMPARE(left->range.start, right->range.start)
		       : COMPARE(left->cie, right->cie);
}

void image_read_fdes(struct image *image)
{
	struct image_internal *internal = image->internal;
	read_table(image, section_find(internal->elf, ".eh_frame"), true);
	if (internal->dwarf)
		read_table(image, section_find_debug(dwarf_getelf(internal->dwarf), "frame"),
			   false);
	DROP_OVERLAPS(internal->fdes, compare_fdes);
}

size_t image_first_fde(const struct image *image, uint64_t vaddr)
{
	return COUNT_BELOW(image->internal->fdes, range.end, vaddr + 1);
}

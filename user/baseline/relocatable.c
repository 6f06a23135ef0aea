/*
 * Nothing moves: one segment maps the whole file, so a section's address follows from its offset.
 * What has no bytes in the file, and each undefined symbol, gets an address beyond its end. Such a
 * symbol keeps its name, by which a call to abort is known not to return.
 */
#include "baseline/relocatable.h"

#include <elf.h>
#include <string.h>
#include <zlib.h>

enum {
	BASE_ADDRESS = 0x400000,
	SPACING = 16,
	MOST_INFLATION = 64,
	SPARE_INFLATION = 16 << 20,
};

struct linker {
	uint8_t *file;
	Elf64_Ehdr header;
	Elf64_Shdr *sections;
	Elf64_Sym *symbols;
	uint64_t next_free; /* An address beyond the file. */
};

bool is_relocatable(const uint8_t *bytes, size_t size)
{
	Elf64_Ehdr header;
	if (size < sizeof(header))
		return false;
	memcpy(&header, bytes, sizeof(header));
	return memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_type == ET_REL &&
	       header.e_ident[EI_CLASS] == ELFCLASS64 && header.e_machine == EM_X86_64;
}

static struct error *damaged(void)
{
	return error_new("it is truncated or damaged; build it again");
}

static bool fits(uint64_t offset, uint64_t size, uint64_t room)
{
	return offset <= room && size <= room - offset;
}

/* Gives the offset of that many new bytes. */
static uint64_t append(struct linker *linker, size_t size)
{
	size_t end = arrlenu(linker->file), padding = -end % SPACING;
	memset(arraddnptr(linker->file, padding + size), 0, padding + size);
	return end + padding;
}

static struct error *read_sections(struct linker *linker)
{
	const Elf64_Ehdr *header = &linker->header;
	size_t size = header->e_shnum * sizeof(Elf64_Shdr), total = 0;
	if (!header->e_shnum && header->e_shoff)
		return error_new("its sections are beyond the limit of %d; name what it is linked "
				 "into",
				 SHN_LORESERVE - 1);
	if (!size || !fits(header->e_shoff, size, arrlenu(linker->file)))
		return damaged();
	memcpy(arraddnptr(linker->sections, header->e_shnum), linker->file + header->e_shoff, size);
	FOR_EACH(section, linker->sections) {
		if (section->sh_type == SHT_NOBITS)
			continue;
		total += section->sh_size;
		if (!fits(section->sh_offset, section->sh_size, arrlenu(linker->file)) ||
		    total > arrlenu(linker->file))
			return damaged();
	}
	return NULL;
}

/* Relocations apply to the inflated bytes. */
static struct error *inflate_sections(struct linker *linker)
{
	uint64_t room = SPARE_INFLATION + MOST_INFLATION * arrlenu(linker->file);
	FOR_EACH(section, linker->sections) {
		Elf64_Chdr start;
		if (!(section->sh_flags & SHF_COMPRESSED) || section->sh_type == SHT_NOBITS)
			continue;
		if (section->sh_size < sizeof(start))
			return damaged();
		memcpy(&start, linker->file + section->sh_offset, sizeof(start));
		if (start.ch_type != ELFCOMPRESS_ZLIB)
			return error_new("it is not compressed with zlib; rebuild with -gz=zlib");
		if (start.ch_size > room)
			return error_new(
				"its sections inflate beyond the limit of 64 times its size");
		room -= start.ch_size;
		uint64_t offset = append(linker, start.ch_size);
		uLongf size = start.ch_size;
		if (uncompress(linker->file + offset, &size,
			       linker->file + section->sh_offset + sizeof(start),
			       section->sh_size - sizeof(start)) != Z_OK)
			return damaged();
		section->sh_offset = offset;
		section->sh_size = size;
		section->sh_flags &= ~(uint64_t)SHF_COMPRESSED;
	}
	return NULL;
}

static uint64_t take_address(struct linker *linker)
{
	return linker->next_free += SPACING;
}

static void place_sections(struct linker *linker)
{
	FOR_EACH(section, linker->sections)
		if (section->sh_flags & SHF_ALLOC)
			section->sh_addr = section->sh_type == SHT_NOBITS
						   ? take_address(linker)
						   : BASE_ADDRESS + section->sh_offset;
}

static void place_symbols(struct linker *linker, const Elf64_Shdr *table)
{
	for (size_t i = 0; i < table->sh_size / sizeof(Elf64_Sym); i++) {
		uint8_t *entry = linker->file + table->sh_offset + i * sizeof(Elf64_Sym);
		Elf64_Sym symbol;
		memcpy(&symbol, entry, sizeof(symbol));
		if (i && (symbol.st_shndx == SHN_UNDEF || symbol.st_shndx == SHN_COMMON)) {
			symbol.st_value = take_address(linker);
			symbol.st_shndx = SHN_COMMON;
		} else if (symbol.st_shndx < arrlenu(linker->sections)) {
			symbol.st_value += linker->sections[symbol.st_shndx].sh_addr;
		}
		memcpy(entry, &symbol, sizeof(symbol));
		arrput(linker->symbols, symbol);
	}
}

/* There is no GOT, so a use of a symbol's entry in it names the symbol's own address. */
static void apply_relocation(struct linker *linker, const Elf64_Shdr *target, Elf64_Rela entry)
{
	static const struct {
		uint8_t size;
		bool is_relative;
	} kinds[R_X86_64_NUM] = {
		[R_X86_64_64] = { 8, false },		[R_X86_64_32] = { 4, false },
		[R_X86_64_32S] = { 4, false },		[R_X86_64_PC64] = { 8, true },
		[R_X86_64_PC32] = { 4, true },		[R_X86_64_PLT32] = { 4, true },
		[R_X86_64_GOTPCREL] = { 4, true },	[R_X86_64_GOTPCRELX] = { 4, true },
		[R_X86_64_REX_GOTPCRELX] = { 4, true },
	};
	uint32_t type = ELF64_R_TYPE(entry.r_info), symbol = ELF64_R_SYM(entry.r_info);
	if (type >= COUNT_OF(kinds) || symbol >= arrlenu(linker->symbols) ||
	    !fits(entry.r_offset, kinds[type].size, target->sh_size))
		return;
	uint64_t value = linker->symbols[symbol].st_value + entry.r_addend;
	if (kinds[type].is_relative)
		value -= target->sh_addr + entry.r_offset;
	memcpy(linker->file + target->sh_offset + entry.r_offset, &value, kinds[type].size);
}

static void apply_relocations(struct linker *linker, const Elf64_Shdr *table)
{
	if (table->sh_info >= arrlenu(linker->sections) ||
	    linker->sections[table->sh_info].sh_type == SHT_NOBITS)
		return;
	for (size_t i = 0; i < table->sh_size / sizeof(Elf64_Rela); i++) {
		Elf64_Rela entry;
		memcpy(&entry, linker->file + table->sh_offset + i * sizeof(entry), sizeof(entry));
		apply_relocation(linker, &linker->sections[table->sh_info], entry);
	}
}

static void write_headers(struct linker *linker, uint64_t segment_offset)
{
	Elf64_Phdr segment = { .p_type = PT_LOAD,
			       .p_flags = PF_R | PF_X,
			       .p_vaddr = BASE_ADDRESS,
			       .p_filesz = arrlenu(linker->file),
			       .p_memsz = take_address(linker) - BASE_ADDRESS };
	Elf64_Ehdr *header = &linker->header;
	header->e_type = ET_EXEC;
	header->e_phoff = segment_offset;
	header->e_phentsize = sizeof(segment);
	header->e_phnum = 1;
	memcpy(linker->file + segment_offset, &segment, sizeof(segment));
	memcpy(linker->file + header->e_shoff, linker->sections,
	       arrlenu(linker->sections) * sizeof(*linker->sections));
	memcpy(linker->file, header, sizeof(*header));
}

static struct error *link_file(struct linker *linker)
{
	memcpy(&linker->header, linker->file, sizeof(linker->header));
	TRY(read_sections(linker));
	TRY(inflate_sections(linker));
	uint64_t segment_offset = append(linker, sizeof(Elf64_Phdr));
	linker->next_free = BASE_ADDRESS + arrlenu(linker->file);
	place_sections(linker);
	FOR_EACH(section, linker->sections)
		if (section->sh_type == SHT_SYMTAB && !linker->symbols)
			place_symbols(linker, section);
	FOR_EACH(section, linker->sections)
		if (section->sh_type == SHT_RELA)
			apply_relocations(linker, section);
	write_headers(linker, segment_offset);
	return NULL;
}

struct error *relocatable_link(const uint8_t *bytes, size_t size, uint8_t **out)
{
	struct linker linker = { 0 };
	memcpy(arraddnptr(linker.file, size), bytes, size);
	struct error *error = link_file(&linker);
	if (!error)
		*out = TAKE(linker.file);
	arrfree(linker.file);
	arrfree(linker.sections);
	arrfree(linker.symbols);
	return error;
}

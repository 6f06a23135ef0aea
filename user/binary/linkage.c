#include "binary/linkage.h"

#include "arch/x86_64/idioms.h"
#include "binary/internal.h"

enum {
	WORD_SIZE = 8,
	PLT_STUB_INSNS = 3, /* At most endbr64 and a move come before the use of the GOT entry. */
};

static void add_relocation(struct image *image, const GElf_Rela *entry, Elf_Data *symbols,
			   size_t names)
{
	struct relocation relocation = { .place = entry->r_offset };
	GElf_Sym symbol;
	switch (GELF_R_TYPE(entry->r_info)) {
	case R_X86_64_IRELATIVE:
	case R_X86_64_RELATIVE:
		relocation.value = entry->r_addend;
		relocation.is_resolver = GELF_R_TYPE(entry->r_info) == R_X86_64_IRELATIVE;
		break;
	case R_X86_64_64:
	case R_X86_64_GLOB_DAT:
	case R_X86_64_JUMP_SLOT:
		if (!gelf_getsym(symbols, (int)GELF_R_SYM(entry->r_info), &symbol))
			return;
		relocation.symbol = elf_strptr(image->internal->elf, names, symbol.st_name);
		if (symbol.st_shndx != SHN_UNDEF)
			relocation.value = symbol.st_value + entry->r_addend;
		break;
	default:
		return;
	}
	arrput(image->internal->relocations, relocation);
}

static void read_relocations(struct image *image, Elf_Scn *section, const GElf_Shdr *header)
{
	GElf_Shdr symbols_header = { 0 };
	Elf_Scn *symbols_section = elf_getscn(image->internal->elf, header->sh_link);
	gelf_getshdr(symbols_section, &symbols_header);
	Elf_Data *symbols = elf_getdata(symbols_section, NULL);
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Rela entry;
	for (int i = 0; gelf_getrela(data, i, &entry); i++)
		add_relocation(image, &entry, symbols, symbols_header.sh_link);
}

static uint64_t read_word(const struct image *image, uint64_t vaddr)
{
	struct bytes bytes = image_bytes_from(image, vaddr);
	return bytes_unsigned(&bytes, WORD_SIZE);
}

static void add_packed_relocation(struct image *image, uint64_t place)
{
	struct relocation relocation = { .place = place, .value = read_word(image, place) };
	if (relocation.value)
		arrput(image->internal->relocations, relocation);
}

/* An even entry is an address; an odd one has a bit for each of the 63 words that follow. */
static void read_packed_relocations(struct image *image, struct bytes entries)
{
	uint64_t place = 0;
	while (entries.left) {
		uint64_t entry = bytes_unsigned(&entries, WORD_SIZE);
		if (!(entry & 1)) {
			add_packed_relocation(image, entry);
			place = entry + WORD_SIZE;
			continue;
		}
		for (int bit = 1; bit < 64; bit++, place += WORD_SIZE)
			if (entry >> bit & 1)
				add_packed_relocation(image, place);
	}
}

static bool is_leak_checker(const char *library)
{
	return library && (strstr(library, "libasan.") || strstr(library, "liblsan.") ||
			   strstr(library, "libclang_rt.asan"));
}

static void read_dynamic_tags(struct image *image, Elf_Scn *section, const GElf_Shdr *header)
{
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Dyn entry;
	for (int i = 0; gelf_getdyn(data, i, &entry) && entry.d_tag != DT_NULL; i++) {
		uint64_t value = entry.d_un.d_val;
		if (entry.d_tag == DT_INIT || entry.d_tag == DT_FINI)
			arrput(image->internal->loader_calls, value);
		else if (entry.d_tag == DT_TEXTREL ||
			 (entry.d_tag == DT_FLAGS && (value & DF_TEXTREL)))
			image->has_text_relocations = true;
		else if (entry.d_tag == DT_NEEDED)
			image->is_sanitized |= is_leak_checker(
				elf_strptr(image->internal->elf, header->sh_link, value));
	}
}

void image_read_dynamic(struct image *image)
{
	GElf_Shdr header;
	arrput(image->internal->loader_calls, image->entry);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(image->internal->elf, section));) {
		if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_ALLOC))
			continue;
		if (header.sh_type == SHT_RELA)
			read_relocations(image, section, &header);
		else if (header.sh_type == SHT_RELR)
			read_packed_relocations(image, section_bytes(section));
		else if (header.sh_type == SHT_DYNAMIC)
			read_dynamic_tags(image, section, &header);
	}
	ARRAY_SORT(image->internal->relocations, compare_leading_address);
}

struct pointer image_pointer_at(const struct image *image, uint64_t vaddr)
{
	const struct relocation *relocation =
		LAST_UP_TO(image->internal->relocations, place, vaddr);
	if (!relocation || relocation->place != vaddr)
		return (struct pointer){ .value = image->is_position_independent
							  ? 0
							  : read_word(image, vaddr) };
	if (relocation->symbol || relocation->is_resolver)
		return (struct pointer){ .symbol = relocation->symbol,
					 .own_value =
						 relocation->is_resolver ? 0 : relocation->value };
	return (struct pointer){ .value = relocation->value };
}

bool image_is_got(const struct image *image, uint64_t vaddr)
{
	return ranges_hold(image->internal->gots, vaddr);
}

struct plt_stub image_plt_stub(const struct image *image, uint64_t vaddr)
{
	if (!ranges_hold(image->internal->plts, vaddr))
		return (struct plt_stub){ 0 };
	struct bytes code = image_bytes_from(image, vaddr);
	struct insn insn;
	regset written = 0;
	for (int i = 0; i < PLT_STUB_INSNS && insn_decode(code.at, code.left, code.vaddr, &insn);
	     i++) {
		if (insn.operand.base == REG_IP)
			return (struct plt_stub){ insn.target,
						  insn.flow == FLOW_INDIRECT_JUMP && !written };
		written |= insn.writes;
		bytes_take(&code, insn.size);
	}
	return (struct plt_stub){ 0 };
}

static struct thunk thunk_from_name(const char *name)
{
	static const char *const prefixes[] = {
		"__x86_indirect_thunk_",
		"__llvm_retpoline_",
		"__llvm_external_retpoline_",
		"__llvm_lvi_thunk_",
	};
	if (strcmp(name, "__x86_return_thunk") == 0)
		return (struct thunk){ THUNK_RETURN, REG_NONE };
	for (size_t i = 0; name[0] == '_' && i < COUNT_OF(prefixes); i++) {
		size_t length = strlen(prefixes[i]);
		enum reg reg = strncmp(name, prefixes[i], length) == 0
				       ? reg_from_name(name + length)
				       : REG_NONE;
		if (reg != REG_NONE)
			return (struct thunk){ THUNK_INDIRECT, reg };
	}
	return (struct thunk){ THUNK_NONE, REG_NONE };
}

static struct thunk thunk_from_code(const struct image *image, uint64_t vaddr)
{
	struct bytes code = image_bytes_from(image, vaddr);
	struct insn insn;
	if (!code.left || !idiom_decode(code.at, code.left, vaddr, &insn) || !insn.is_thunk ||
	    insn_is_call(&insn))
		return (struct thunk){ THUNK_NONE, REG_NONE };
	return (struct thunk){ insn.flow == FLOW_RETURN ? THUNK_RETURN : THUNK_INDIRECT,
			       insn.operand.base };
}

struct thunk image_thunk_at(const struct image *image, uint64_t vaddr)
{
	size_t i = image_first_symbol(image, vaddr);
	if (i == arrlenu(image->symbols) || image->symbols[i].vaddr != vaddr)
		return thunk_from_code(image, vaddr);
	struct thunk thunk = { THUNK_NONE, REG_NONE };
	for (; thunk.kind == THUNK_NONE && i < arrlenu(image->symbols) &&
	       image->symbols[i].vaddr == vaddr;
	     i++)
		thunk = thunk_from_name(image->symbols[i].name);
	return thunk;
}

static void add_pointer(const struct image *image, struct code_pointer **pointers,
			struct code_pointer pointer)
{
	if (image_is_code(image, pointer.value))
		arrput(*pointers, pointer);
}

/* At a fixed address a pointer needs no relocation, and in a packed struct no alignment. */
static void scan_words(const struct image *image, struct range data, struct code_pointer **pointers)
{
	struct range code = { image->code[0].start, arrlast(image->code).end };
	const uint8_t *bytes = image_bytes(image, data.start, data.end - data.start);
	for (uint64_t place = data.start; place + WORD_SIZE <= data.end; place++) {
		uint64_t word;
		memcpy(&word, bytes + (place - data.start), sizeof(word));
		if (range_holds(code, word))
			add_pointer(image, pointers, (struct code_pointer){ word, place, false });
	}
}

struct code_pointer *image_code_pointers(const struct image *image)
{
	struct code_pointer *pointers = NULL;
	FOR_EACH(vaddr, image->internal->loader_calls)
		add_pointer(image, &pointers, (struct code_pointer){ *vaddr, 0, true });
	FOR_EACH(symbol, image->symbols)
		if (symbol->exported)
			add_pointer(image, &pointers,
				    (struct code_pointer){ symbol->vaddr, 0, true });
	FOR_EACH(relocation, image->internal->relocations)
		add_pointer(image, &pointers,
			    (struct code_pointer){ relocation->value, relocation->place, true });
	if (!image->is_position_independent && image->code)
		FOR_EACH(data, image->internal->data)
			scan_words(image, *data, &pointers);
	return pointers;
}

uint64_t *image_pointer_targets(const struct image *image)
{
	uint64_t *targets = NULL;
	FOR_EACH(relocation, image->internal->relocations)
		if (relocation->value)
			arrput(targets, relocation->value);
	ARRAY_SORT(targets, compare_leading_address);
	return targets;
}

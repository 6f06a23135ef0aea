/* Merges the symbol tables of a binary and its debug file into one list. */
#include "binary/internal.h"

enum {
	TEXT_PER_BYTE = 16,
	SPARE_TEXT = 16 << 20,
};

static bool is_exported(const GElf_Sym *symbol)
{
	int visibility = GELF_ST_VISIBILITY(symbol->st_other);
	return GELF_ST_BIND(symbol->st_info) != STB_LOCAL &&
	       (visibility == STV_DEFAULT || visibility == STV_PROTECTED);
}

static void add_symbol(struct image *image, const GElf_Sym *symbol, const char *name, uint32_t unit,
		       uint32_t order, bool is_dynamic)
{
	uint8_t type = GELF_ST_TYPE(symbol->st_info);
	uint8_t binding = GELF_ST_BIND(symbol->st_info);
	image->is_haskell |= *name == 's' && !strcmp(name, "stg_upd_frame_info");
	if (symbol->st_shndx == SHN_UNDEF) {
		if (is_dynamic)
			arrput(image->internal->imports, name);
		return;
	}
	if (type == STT_SECTION || type == STT_TLS || symbol->st_shndx == SHN_ABS)
		return;
	struct symbol added = {
		.name = name,
		.vaddr = symbol->st_value,
		.size = symbol->st_size,
		.unit = binding == STB_LOCAL ? unit : 0,
		.order = order,
		.type = type,
		.binding = binding,
		.in_code = image_is_code(image, symbol->st_value),
		.exported = is_dynamic && is_exported(symbol),
	};
	arrput(image->symbols, added);
}

/* A name may be the end of another, so that a small table could spell out a great deal. */
static struct error *read_table(struct image *image, Elf *elf, GElf_Word type)
{
	GElf_Shdr header;
	Elf_Scn *section = section_of_type(elf, type);
	Elf_Data *data = elf_getdata(section, NULL);
	size_t file_size, text = 0;
	if (!data || !gelf_getshdr(section, &header) || !elf_rawfile(elf, &file_size))
		return NULL;
	uint32_t unit = 1;
	GElf_Sym symbol;
	for (int i = 1; gelf_getsym(data, i, &symbol); i++) {
		const char *name = elf_strptr(elf, header.sh_link, symbol.st_name) ?: "";
		text += strlen(name);
		if (text > SPARE_TEXT + TEXT_PER_BYTE * file_size)
			return error_new(
				"%s: its symbols spell out more than the limit of 16 times "
				"its size; build or copy it again",
				image->path);
		if (GELF_ST_TYPE(symbol.st_info) == STT_FILE)
			unit++;
		else if (name[0])
			add_symbol(image, &symbol, name, unit, i, type == SHT_DYNSYM);
	}
	return NULL;
}

static int compare_symbols(const void *a, const void *b)
{
	const struct symbol *left = a;
	const struct symbol *right = b;
	return left->vaddr != right->vaddr ? COMPARE(left->vaddr, right->vaddr)
					   : strcmp(left->name, right->name);
}

/* An exported symbol is in both tables. */
static void merge_repeats(struct symbol *symbols)
{
	size_t kept = 0;
	FOR_EACH(symbol, symbols) {
		if (kept && compare_symbols(&symbols[kept - 1], symbol) == 0)
			symbols[kept - 1].exported |= symbol->exported;
		else
			symbols[kept++] = *symbol;
	}
	arrtruncate(symbols, kept);
}

struct error *image_read_symbols(struct image *image)
{
	Elf *own = image->internal->elf, *debug = image->internal->debug.elf;
	Elf *full = section_of_type(debug, SHT_SYMTAB) ? debug : own;
	image->internal->is_stripped = !section_of_type(full, SHT_SYMTAB);
	TRY(read_table(image, full, SHT_SYMTAB));
	TRY(read_table(image, own, SHT_DYNSYM));
	ARRAY_SORT(image->symbols, compare_symbols);
	merge_repeats(image->symbols);
	return NULL;
}

size_t image_first_symbol(const struct image *image, uint64_t vaddr)
{
	return COUNT_BELOW(image->symbols, vaddr, vaddr);
}

uint64_t image_symbol(const struct image *image, const char *name)
{
	uint64_t local = 0;
	FOR_EACH(symbol, image->symbols) {
		if (strcmp(symbol->name, name) != 0)
			continue;
		if (symbol->binding != STB_LOCAL)
			return symbol->vaddr;
		local = local ? local : symbol->vaddr;
	}
	return local;
}

bool image_imports(const struct image *image, const char *name)
{
	FOR_EACH(import, image->internal->imports)
		if (strcmp(*import, name) == 0)
			return true;
	return false;
}

bool image_imports_like(const struct image *image, const char *part_of_name)
{
	FOR_EACH(import, image->internal->imports)
		if (strstr(*import, part_of_name))
			return true;
	return false;
}

/* Finds sections, and sorts the loaded ones into code, linkage tables and data. */
#include "binary/internal.h"

#include "base/text.h"

#include <sys/stat.h>

const char *section_name(Elf *elf, const GElf_Shdr *header)
{
	size_t names;
	const char *name = elf_getshdrstrndx(elf, &names) == 0
				   ? elf_strptr(elf, names, header->sh_name)
				   : NULL;
	return name ? name : "";
}

Elf *elf_begin_private(int fd)
{
	struct stat status;
	bool is_copied = !fstat(fd, &status) && status.st_size <= MOST_COPIED_FILE;
	Elf *elf = elf_begin(fd, is_copied ? ELF_C_READ : ELF_C_READ_MMAP, NULL);
	if (elf_kind(elf) == ELF_K_ELF)
		elf_rawfile(elf, NULL);
	return elf;
}

static Elf_Scn *next_with_bytes(Elf *elf, Elf_Scn *section, GElf_Shdr *header)
{
	while ((section = elf_nextscn(elf, section)))
		if (gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS &&
		    header->sh_size)
			break;
	return section;
}

Elf_Scn *section_find(Elf *elf, const char *name)
{
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; (section = next_with_bytes(elf, section, &header));)
		if (strcmp(section_name(elf, &header), name) == 0)
			return section;
	return NULL;
}

Elf_Scn *section_of_type(Elf *elf, GElf_Word type)
{
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type == type)
			return section;
	return NULL;
}

static bool is_debug_name(const char *whole, const char *start, const char *name)
{
	return text_starts_with(whole, start) && !strcmp(whole + strlen(start), name);
}

Elf_Scn *section_find_debug(Elf *elf, const char *name)
{
	Elf_Scn *compressed = NULL;
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; (section = next_with_bytes(elf, section, &header));) {
		const char *whole = section_name(elf, &header);
		if (is_debug_name(whole, ".debug_", name))
			return section;
		if (!compressed && is_debug_name(whole, ".zdebug_", name))
			compressed = section;
	}
	return compressed;
}

struct bytes section_bytes(Elf_Scn *section)
{
	GElf_Shdr header;
	Elf_Data *data = elf_getdata(section, NULL);
	if (!data || !data->d_buf || !gelf_getshdr(section, &header) ||
	    (header.sh_flags & SHF_COMPRESSED))
		return (struct bytes){ 0 };
	return (struct bytes){ .at = data->d_buf, .left = data->d_size, .vaddr = header.sh_addr };
}

static bool is_program_data(const GElf_Shdr *header, const char *name)
{
	if (strncmp(name, ".eh_frame", strlen(".eh_frame")) == 0 ||
	    strcmp(name, ".gcc_except_table") == 0)
		return false;
	return header->sh_type == SHT_PROGBITS || header->sh_type == SHT_INIT_ARRAY ||
	       header->sh_type == SHT_FINI_ARRAY || header->sh_type == SHT_PREINIT_ARRAY;
}

static void add_section(struct image *image, const GElf_Shdr *header)
{
	struct image_internal *internal = image->internal;
	const char *name = section_name(internal->elf, header);
	struct range range = { header->sh_addr, header->sh_addr + header->sh_size };
	if (strncmp(name, ".plt", strlen(".plt")) == 0 || strcmp(name, ".iplt") == 0)
		arrput(internal->plts, range);
	else if (header->sh_flags & SHF_EXECINSTR)
		arrput(image->code, range);
	else if (is_program_data(header, name))
		arrput(internal->data, range);
	if (strcmp(name, ".got") == 0 || strcmp(name, ".got.plt") == 0)
		arrput(internal->gots, range);
	if (strcmp(name, ".go.buildinfo") == 0 || strcmp(name, ".note.go.buildid") == 0 ||
	    strcmp(name, ".gopclntab") == 0)
		image->is_go = true;
}

void image_read_sections(struct image *image)
{
	GElf_Shdr header;
	for (Elf_Scn *section = NULL;
	     (section = next_with_bytes(image->internal->elf, section, &header));)
		if ((header.sh_flags & SHF_ALLOC) &&
		    image_bytes(image, header.sh_addr, header.sh_size))
			add_section(image, &header);
	DROP_OVERLAPS(image->code, compare_leading_address);
	DROP_OVERLAPS(image->internal->data, compare_leading_address);
}

bool image_is_code(const struct image *image, uint64_t vaddr)
{
	const struct range *range = LAST_UP_TO(image->code, start, vaddr);
	return range && vaddr < range->end;
}

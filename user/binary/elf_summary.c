#include "binary/elf_summary.h"

#include "binary/internal.h"

static uint64_t file_offset_of(Elf *elf, const GElf_Sym *symbol)
{
	GElf_Shdr header;
	if (!gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &header))
		return 0;
	return symbol->st_value - header.sh_addr + header.sh_offset;
}

static void note_call(const char *name, struct elf_summary *summary)
{
	summary->may_ptrace |= !strcmp(name, "ptrace") || !strcmp(name, "__asan_init") ||
			       !strcmp(name, "__lsan_init");
	summary->may_filter |=
		!strcmp(name, "prctl") || !strcmp(name, "seccomp_load") || !strcmp(name, "syscall");
	summary->may_lock_memory |= !strcmp(name, "mlockall");
	summary->may_limit_memory |= !strncmp(name, "setrlimit", 9) || !strncmp(name, "prlimit", 7);
}

/* A static program has no imports, but it holds little of the C library that it does not call. */
static void read_symbols(Elf *elf, Elf_Scn *section, size_t names, bool is_static,
			 struct elf_summary *summary)
{
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Sym symbol;
	for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
		const char *name = elf_strptr(elf, names, symbol.st_name);
		if (!name)
			continue;
		if (symbol.st_shndx == SHN_UNDEF || is_static)
			note_call(name, summary);
		else if (!strcmp(name, "__lsan_do_leak_check"))
			summary->may_ptrace = true;
		else if (!strcmp(name, "_dl_debug_state"))
			summary->library_hook = file_offset_of(elf, &symbol);
	}
}

struct elf_summary elf_summary_read(int fd)
{
	struct elf_summary summary = { 0 };
	elf_version(EV_CURRENT);
	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	Elf_Scn *section = section_of_type(elf, SHT_DYNSYM);
	GElf_Shdr header;
	bool is_static = !gelf_getshdr(section, &header) || header.sh_size <= sizeof(Elf64_Sym);
	if (is_static)
		section = section_of_type(elf, SHT_SYMTAB);
	if (gelf_getshdr(section, &header) && !elf_excess(elf, fd))
		read_symbols(elf, section, header.sh_link, is_static, &summary);
	elf_end(elf);
	return summary;
}

#include "binary/elf_summary.h"

#include "arch/x86_64/syscall.h"
#include "base/text.h"
#include "binary/internal.h"

#include <linux/sched.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/user.h>
#include <unistd.h>

enum {
	SMALL_FILE = 32 << 10 /* One read of it all is quicker than one of each part. */
};

/* The definitions that are of interest. Those that the file lacks are all zeros. */
struct definitions {
	GElf_Sym leak_check;
	GElf_Sym ptrace;
	GElf_Sym madvise;
	GElf_Sym open;
	GElf_Sym openat;
	GElf_Sym debug_state;
	GElf_Sym debug_record;
	bool asks_for_leak_options; /* As the checker does, whether or not it is exported. */
};

static uint64_t file_offset_of(Elf *elf, const GElf_Sym *symbol)
{
	GElf_Shdr header;
	if (!symbol->st_value || !gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &header))
		return 0;
	return symbol->st_value - header.sh_addr + header.sh_offset;
}

/* Few symbols are any of these, and their first letters mostly tell. */
static bool starts_with(const char *name, const char *start)
{
	return *name == *start && text_starts_with(name, start);
}

static bool is(const char *name, const char *wanted)
{
	return *name == *wanted && !strcmp(name, wanted);
}

static void note_call(const char *name, struct elf_summary *summary)
{
	summary->may_ptrace |= is(name, "ptrace");
	summary->may_clone |= is(name, "clone");
	summary->checks_leaks |= is(name, "__asan_init") || is(name, "__lsan_init");
	summary->may_filter |= is(name, "prctl") || is(name, "seccomp_load") || is(name, "syscall");
	summary->may_lock_memory |= is(name, "mlockall");
	summary->may_limit_memory |= starts_with(name, "setrlimit") || starts_with(name, "prlimit");
	summary->may_discard_memory |= is(name, "madvise");
	summary->may_protect_memory |= is(name, "mprotect");
}

static void note_definition(const char *name, const GElf_Sym *symbol, struct definitions *found)
{
	if (is(name, "__lsan_do_leak_check"))
		found->leak_check = *symbol;
	else if (is(name, "ptrace"))
		found->ptrace = *symbol;
	else if (is(name, "madvise"))
		found->madvise = *symbol;
	else if (is(name, "open"))
		found->open = *symbol;
	else if (is(name, "openat"))
		found->openat = *symbol;
	else if (is(name, "_dl_debug_state"))
		found->debug_state = *symbol;
	else if (is(name, "_r_debug"))
		found->debug_record = *symbol;
}

/* A static program has no imports, but it holds little of the C library that it does not call. */
static struct definitions read_symbols(Elf *elf, Elf_Scn *section, size_t names, bool is_static,
				       struct elf_summary *summary)
{
	struct definitions found = { 0 };
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Sym symbol;
	for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
		const char *name = elf_strptr(elf, names, symbol.st_name);
		found.asks_for_leak_options |= name && is(name, "__lsan_is_turned_off");
		if (name && (symbol.st_shndx == SHN_UNDEF || is_static))
			note_call(name, summary);
		else if (name)
			note_definition(name, &symbol, &found);
	}
	return found;
}

/* The runtime also defines ptrace, so a program that has it built in does not import that. */
static void read_leak_checker(Elf *elf, const struct definitions *found,
			      struct elf_summary *summary)
{
	const uint32_t flags = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_UNTRACED;
	Elf_Scn *section = elf_getscn(elf, found->leak_check.st_shndx);
	GElf_Shdr header;
	const Elf_Data *code = gelf_getshdr(section, &header) ? elf_getdata(section, NULL) : NULL;
	summary->checks_leaks = true;
	if (!code || !code->d_buf)
		return;
	const uint8_t *constant = find_only_third_argument(code->d_buf, code->d_size, flags);
	if (constant)
		summary->untraced_clone = header.sh_offset + (constant - (uint8_t *)code->d_buf);
	summary->may_ptrace |= found->ptrace.st_value &&
			       may_hold_call(code->d_buf, code->d_size,
					     (int64_t)(found->ptrace.st_value - header.sh_addr));
}

/* Each property is its type, its size and its value, padded to 8 bytes. */
static bool marks_shadow_stack(const uint32_t *words, size_t count)
{
	for (size_t i = 0; i + 2 < count; i += 2 + ((size_t)words[i + 1] + 7) / 8 * 2)
		if (words[i] == GNU_PROPERTY_X86_FEATURE_1_AND)
			return words[i + 2] & GNU_PROPERTY_X86_FEATURE_1_SHSTK;
	return false;
}

static bool allows_shadow_stack(Elf *elf)
{
	const size_t note_header = sizeof(Elf64_Nhdr) + sizeof("GNU");
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type != PT_GNU_PROPERTY || segment.p_filesz < note_header ||
		    segment.p_filesz > PAGE_SIZE)
			continue;
		const Elf_Data *data =
			elf_getdata_rawchunk(elf, (int64_t)(segment.p_offset + note_header),
					     segment.p_filesz - note_header, ELF_T_WORD);
		return data && marks_shadow_stack(data->d_buf, data->d_size / sizeof(uint32_t));
	}
	return false;
}

/* It is read in pieces, as it may be huge. */
static bool section_has_text(Elf *elf, int fd, const char *name, const char *text)
{
	GElf_Shdr header;
	char piece[SMALL_FILE];
	if (!gelf_getshdr(section_find(elf, name), &header))
		return false;
	for (uint64_t at = 0; at < header.sh_size; at += sizeof(piece) - strlen(text)) {
		ssize_t size = pread(fd, piece, MIN(sizeof(piece), header.sh_size - at),
				     (off_t)(header.sh_offset + at));
		if (size <= 0)
			break;
		if (memmem(piece, size, text, strlen(text)))
			return true;
	}
	return false;
}

/* An inlined comparison has the name in its instructions, eight letters at a time. */
static bool may_seek_tracer(Elf *elf, int fd)
{
	return section_has_text(elf, fd, ".rodata", "/status") &&
	       (section_has_text(elf, fd, ".rodata", "TracerPi") ||
		section_has_text(elf, fd, ".text", "TracerPi"));
}

static void summarize(Elf *elf, struct elf_summary *summary)
{
	Elf_Scn *section = section_of_type(elf, SHT_DYNSYM);
	GElf_Shdr header;
	bool is_static = !gelf_getshdr(section, &header) || header.sh_size <= sizeof(Elf64_Sym);
	if (is_static)
		section = section_of_type(elf, SHT_SYMTAB);
	if (!gelf_getshdr(section, &header))
		return;
	struct definitions found = read_symbols(elf, section, header.sh_link, is_static, summary);
	summary->madvise = file_offset_of(elf, &found.madvise);
	summary->ptrace = file_offset_of(elf, &found.ptrace);
	summary->open = file_offset_of(elf, &found.open);
	summary->openat = file_offset_of(elf, &found.openat);
	summary->library_hook = file_offset_of(elf, &found.debug_state);
	if (found.debug_state.st_value && found.debug_record.st_value)
		summary->hook_to_debug_record =
			(int64_t)(found.debug_record.st_value - found.debug_state.st_value);
	/* gcc's -static-libasan leaves it out of the dynamic symbols. */
	section = section_of_type(elf, SHT_SYMTAB);
	if (found.asks_for_leak_options && !found.leak_check.st_value && !is_static &&
	    gelf_getshdr(section, &header))
		found = read_symbols(elf, section, header.sh_link, false, summary);
	if (found.leak_check.st_value)
		read_leak_checker(elf, &found, summary);
}

struct elf_summary elf_summary_read(int fd, const char *path)
{
	struct elf_summary summary = { 0 };
	elf_version(EV_CURRENT);
	char bytes[SMALL_FILE] __attribute__((aligned(sizeof(uint64_t))));
	struct stat status;
	bool is_small = !fstat(fd, &status) && status.st_size <= SMALL_FILE &&
			pread(fd, bytes, status.st_size, 0) == status.st_size;
	Elf *elf = is_small ? elf_memory(bytes, status.st_size) : elf_begin(fd, ELF_C_READ, NULL);
	bool is_excessive =
		is_small ? elf_excess_in_memory(elf, bytes, status.st_size) : elf_excess(elf, fd);
	summary.allows_shadow_stack = allows_shadow_stack(elf);
	summary.may_seek_tracer = !is_excessive && may_seek_tracer(elf, fd);
	if (!is_excessive)
		summarize(elf, &summary);
	/* Opening an excessive file tells the user what is wrong with it. */
	summary.has_lines = path && (is_excessive || elf_has_lines(elf, path));
	elf_end(elf);
	return summary;
}

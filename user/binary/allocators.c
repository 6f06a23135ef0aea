#include "binary/allocators.h"

#include "base/text.h"
#include "binary/internal.h"

struct known_name {
	const char *name;
	enum allocator allocator;
};

static const struct known_name c_names[] = {
	{ "malloc", LIKE_MALLOC },
	{ "valloc", LIKE_MALLOC },
	{ "pvalloc", LIKE_MALLOC },
	{ "mallocx", LIKE_MALLOC },
	{ "calloc", LIKE_CALLOC },
	{ "realloc", LIKE_REALLOC },
	{ "rallocx", LIKE_REALLOC },
	{ "reallocarray", LIKE_REALLOCARRAY },
	{ "memalign", LIKE_MEMALIGN },
	{ "aligned_alloc", LIKE_MEMALIGN },
	{ "posix_memalign", LIKE_POSIX_MEMALIGN },
	/* What Rust's binding of mimalloc calls, once that is inlined. */
	{ "mi_malloc_aligned", LIKE_MALLOC },
	{ "mi_zalloc_aligned", LIKE_MALLOC },
	{ "mi_realloc_aligned", LIKE_REALLOC },
};

/*
 * Of glibc's other names, which wrappers call, and of the builds of jemalloc that replace nothing.
 */
static const char *const c_prefixes[] = { "__libc_", "je_", "_rjem_" };

/* What may follow the size of an operator new. The forms with a place allocate nothing. */
static const char *const new_parameters[] = { "", "RKSt9nothrow_t", "St11align_val_t",
					      "St11align_val_tRKSt9nothrow_t" };

/* The global allocator, the standard library's default, and an older name for a custom one. */
static const char *const rust_prefixes[] = { "__rust_", "__rdl_", "__rg_" };

static const struct known_name rust_names[] = {
	{ "alloc", LIKE_MALLOC },
	{ "alloc_zeroed", LIKE_MALLOC },
	{ "realloc", LIKE_RUST_REALLOC },
};

static enum allocator look_up(const struct known_name *names, size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (!strcmp(names[i].name, name))
			return names[i].allocator;
	return NO_ALLOCATOR;
}

static bool is_operator_new(const char *name)
{
	if (!text_starts_with(name, "_Znwm") && !text_starts_with(name, "_Znam"))
		return false;
	for (size_t i = 0; i < COUNT_OF(new_parameters); i++)
		if (!strcmp(name + strlen("_Znwm"), new_parameters[i]))
			return true;
	return false;
}

/* Newer compilers mangle these names, as items of a crate called __rustc. */
static const char *without_rust_crate(const char *name)
{
	const char *crate = text_starts_with(name, "_RNvC") ? strstr(name, "7___rustc") : NULL;
	if (!crate)
		return name;
	const char *length = crate + strlen("7___rustc");
	const char *separator = length + strspn(length, "0123456789");
	return *separator == '_' ? separator + 1 : name;
}

enum allocator allocator_named(const char *name)
{
	if (is_operator_new(name))
		return LIKE_MALLOC;
	name = without_rust_crate(name);
	for (size_t i = 0; i < COUNT_OF(rust_prefixes); i++)
		if (text_starts_with(name, rust_prefixes[i]))
			return look_up(rust_names, COUNT_OF(rust_names),
				       name + strlen(rust_prefixes[i]));
	for (size_t i = 0; i < COUNT_OF(c_prefixes); i++)
		if (text_starts_with(name, c_prefixes[i]))
			return look_up(c_names, COUNT_OF(c_names), name + strlen(c_prefixes[i]));
	return look_up(c_names, COUNT_OF(c_names), name);
}

bool allocator_is_rusts_default(const char *name)
{
	return text_starts_with(without_rust_crate(name), "__rdl_");
}

enum allocator image_allocator_at(const struct image *image, uint64_t vaddr)
{
	enum allocator allocator = NO_ALLOCATOR;
	for (size_t i = image_first_symbol(image, vaddr);
	     !allocator && i < arrlenu(image->symbols) && image->symbols[i].vaddr == vaddr; i++)
		allocator = allocator_named(image->symbols[i].name);
	return allocator;
}

static bool defines_allocator(Elf *elf, Elf_Data *symbols, size_t names)
{
	GElf_Sym symbol;
	for (int i = 0; gelf_getsym(symbols, i, &symbol); i++)
		if (symbol.st_shndx != SHN_UNDEF &&
		    allocator_named(elf_strptr(elf, names, symbol.st_name) ?: ""))
			return true;
	return false;
}

bool elf_exports_allocator(int fd)
{
	elf_version(EV_CURRENT);
	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	Elf_Scn *section = section_of_type(elf, SHT_DYNSYM);
	GElf_Shdr header;
	bool exports = gelf_getshdr(section, &header) && !elf_excess(elf, fd) &&
		       defines_allocator(elf, elf_getdata(section, NULL), header.sh_link);
	elf_end(elf);
	return exports;
}

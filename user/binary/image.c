/* Opens an ELF file, checks that it can be traced, and runs the stages that read it. */
#include "binary/debug_info.h"
#include "binary/internal.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

/* Addresses above this are the kernel's; keeping below it also keeps sums from wrapping. */
#define ADDRESS_LIMIT (1ULL << 56)

void image_warn(struct image *image, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	arrput(image->warnings, xvasprintf(format, args));
	va_end(args);
}

static struct error *damaged(const struct image *image)
{
	return error_new("%s is truncated or damaged; build or copy it again", image->path);
}

static struct error *check_header(const struct image *image, uint64_t file_size)
{
	Elf64_Ehdr header = { 0 };
	ssize_t size = pread(image->fd, &header, sizeof(header), 0);
	if (size < 0)
		return error_from_errno("cannot read %s", image->path);
	if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
		return error_new("%s is not an ELF file; name a compiled x86-64 program",
				 image->path);
	if ((size_t)size < sizeof(header))
		return damaged(image);
	if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB ||
	    header.e_machine != EM_X86_64)
		return error_new("%s is not an x86-64 ELF file; rebuild it for x86-64",
				 image->path);
	if (header.e_type != ET_EXEC && header.e_type != ET_DYN)
		return error_new("%s is neither a program nor a shared library; link it first",
				 image->path);
	if (header.e_shoff == 0)
		return error_new("%s has no section headers; use a copy that is not packed or "
				 "stripped of them",
				 image->path);
	if (header.e_shoff > file_size ||
	    header.e_shnum * sizeof(Elf64_Shdr) > file_size - header.e_shoff)
		return damaged(image);
	return NULL;
}

static struct error *map_file(struct image *image)
{
	struct image_internal *internal = image->internal;
	struct stat status;
	if (fstat(image->fd, &status) < 0)
		return error_from_errno("cannot read %s", image->path);
	if (!S_ISREG(status.st_mode))
		return error_new("%s is not a regular file; name a compiled x86-64 program",
				 image->path);
	TRY(check_header(image, status.st_size));
	image->modified_at = status.st_mtime;

	GElf_Ehdr header;
	elf_version(EV_CURRENT);
	internal->elf = elf_begin_private(image->fd);
	internal->file.at = (const uint8_t *)elf_rawfile(internal->elf, &internal->file.left);
	if (!internal->file.at || !gelf_getehdr(internal->elf, &header))
		return damaged(image);
	const char *excess = elf_excess(internal->elf, image->fd);
	if (excess)
		return error_new("%s: %s; build or copy it again", image->path, excess);
	image->entry = header.e_entry;
	image->is_position_independent = header.e_type == ET_DYN;
	return NULL;
}

static struct error *add_segment(struct image *image, const GElf_Phdr *header)
{
	struct bytes rest = bytes_from(image->internal->file, header->p_offset);
	struct bytes contents = bytes_take(&rest, header->p_filesz);
	if (contents.failed && header->p_filesz)
		return damaged(image);
	if (header->p_type == PT_INTERP) {
		image->interpreter = bytes_string(&contents);
		return NULL;
	}
	if (header->p_vaddr >= ADDRESS_LIMIT || header->p_memsz >= ADDRESS_LIMIT ||
	    header->p_filesz > header->p_memsz)
		return damaged(image);
	struct segment segment = {
		.memory = { header->p_vaddr, header->p_vaddr + header->p_memsz },
		.file_offset = header->p_offset,
		.file_size = header->p_filesz,
		.executable = header->p_flags & PF_X,
		.writable = header->p_flags & PF_W,
	};
	arrput(image->segments, segment);
	return NULL;
}

static struct error *read_segments(struct image *image)
{
	size_t count;
	if (elf_getphdrnum(image->internal->elf, &count) < 0)
		return damaged(image);
	for (size_t i = 0; i < count; i++) {
		GElf_Phdr header;
		if (!gelf_getphdr(image->internal->elf, (int)i, &header))
			return damaged(image);
		if ((header.p_type == PT_LOAD && header.p_memsz) || header.p_type == PT_INTERP)
			TRY(add_segment(image, &header));
	}
	ARRAY_SORT(image->segments, compare_leading_address);
	for (size_t i = 1; i < arrlenu(image->segments); i++)
		if (image->segments[i].memory.start < image->segments[i - 1].memory.end)
			return damaged(image);
	FOR_EACH(segment, image->segments)
		if (segment->executable && segment->file_size > image->internal->text.left)
			image->internal->text = image_bytes_from(image, segment->memory.start);
	return image->segments ? NULL : damaged(image);
}

/* FNV-1a. */
static uint64_t hash_code(const struct image *image)
{
	uint64_t hash = 0xcbf29ce484222325;
	FOR_EACH(range, image->code) {
		const uint8_t *code = image_bytes(image, range->start, range->end - range->start);
		for (uint64_t i = 0; i < range->end - range->start; i++)
			hash = (hash ^ code[i]) * 0x100000001b3;
	}
	return hash;
}

static char *read_build_id(const struct image *image)
{
	const void *id;
	ssize_t size = dwelf_elf_gnu_build_id(image->internal->elf, &id);
	return size > 0 ? hex_string(id, size) : xasprintf("%016" PRIx64, hash_code(image));
}

static bool has_leak_checker(const struct image *image)
{
	static const char *const names[] = { "__asan_init", "__lsan_init", "__hwasan_init" };
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (image_imports(image, names[i]) || image_symbol(image, names[i]))
			return true;
	return image->is_sanitized || image->holds_leak_checker;
}

static struct error *open_image(int fd, const char *path, bool is_bare, struct image **out)
{
	AUTO(image_close) struct image *image = xcalloc(1, sizeof(*image));
	image->internal = xcalloc(1, sizeof(*image->internal));
	image->path = xstrdup(path);
	image->fd = fd;
	TRY(map_file(image));
	TRY(read_segments(image));
	image_read_sections(image);
	image->build_id = read_build_id(image);
	if (!is_bare)
		image_open_dwarf(image);
	TRY(image_read_symbols(image));
	image_read_dynamic(image);
	image_read_fdes(image);
	image_find_functions(image);
	if (!is_bare) {
		image_find_lined_functions(image);
		image_read_markers(image);
	}
	image->holds_leak_checker = image_imports(image, "__lsan_is_turned_off");
	image->is_sanitized = has_leak_checker(image);
	*out = TAKE(image);
	return NULL;
}

struct error *image_open_fd(int fd, const char *path, struct image **out)
{
	return open_image(fd, path, false, out);
}

struct error *image_open_bare(int fd, const char *path, struct image **out)
{
	return open_image(fd, path, true, out);
}

struct error *image_open(const char *path, struct image **out)
{
	/* Opening a named pipe must not wait for a writer. */
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		return error_from_errno("cannot open %s", path);
	return image_open_fd(fd, path, out);
}

static void free_internal(struct image_internal *internal)
{
	dwarf_end(internal->dwarf);
	debug_file_close(&internal->debug);
	elf_end(internal->elf);
	arrfree(internal->aside);
	arrfree(internal->plts);
	arrfree(internal->gots);
	arrfree(internal->data);
	arrfree(internal->parts);
	arrfree(internal->parts_below);
	arrfree(internal->relocations);
	arrfree(internal->loader_calls);
	arrfree(internal->fdes);
	arrfree(internal->cies);
	arrfree(internal->imports);
	strings_free(internal->made_names);
	*internal = (struct image_internal){ 0 };
}

void image_drop_contents(struct image *image)
{
	debug_info_free(debug_info_take_from_reader(image->internal));
	free_internal(image->internal);
	FOR_EACH(function, image->functions)
		arrfree(function->parts);
	arrfree(image->functions);
	arrfree(image->segments);
	arrfree(image->markers);
	arrfree(image->symbols);
	arrfree(image->code);
	image->interpreter = NULL;
	auto_close(&image->fd);
	image->fd = -1;
}

void image_close(struct image *image)
{
	if (!image)
		return;
	image_drop_contents(image);
	free(image->internal);
	arrfree(image->region_starts);
	arrfree(image->region_stops);
	strings_free(image->warnings);
	free(image->build_id);
	free(image->path);
	free(image);
}

uint64_t image_code_size(const struct image *image)
{
	uint64_t size = 0;
	FOR_EACH(code, image->code)
		size += code->end - code->start;
	return size;
}

struct bytes image_bytes_from(const struct image *image, uint64_t vaddr)
{
	const struct bytes *text = &image->internal->text;
	if (vaddr - text->vaddr < text->left)
		return (struct bytes){ text->at + (vaddr - text->vaddr),
				       text->left - (vaddr - text->vaddr), vaddr, false };
	const struct segment *segment = LAST_UP_TO(image->segments, memory.start, vaddr);
	if (!segment || vaddr - segment->memory.start >= segment->file_size)
		return (struct bytes){ .failed = true };
	uint64_t offset = vaddr - segment->memory.start;
	return (struct bytes){
		.at = image->internal->file.at + segment->file_offset + offset,
		.left = segment->file_size - offset,
		.vaddr = vaddr,
	};
}

const uint8_t *image_bytes(const struct image *image, uint64_t vaddr, size_t size)
{
	struct bytes bytes = image_bytes_from(image, vaddr);
	return size <= bytes.left ? bytes.at : NULL;
}

size_t image_size_from(const struct image *image, uint64_t vaddr)
{
	return image_bytes_from(image, vaddr).left;
}

uint64_t image_file_offset(const struct image *image, uint64_t vaddr)
{
	const uint8_t *byte = image_bytes(image, vaddr, 1);
	return byte ? (uint64_t)(byte - image->internal->file.at) : 0;
}

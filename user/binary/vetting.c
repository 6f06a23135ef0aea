/*
 * Checks a file before elfutils reads it. libelf allocates what a compressed section's header
 * claims, and libdw opens whatever a file names as its split or shared part, even a named pipe.
 */
#include "binary/internal.h"

#include <endian.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	MOST_INFLATION = 64,
	SPARE_INFLATION = 16 << 20,
};

/* What a file holds: all its bytes, or else a descriptor. */
struct contents {
	const char *bytes;
	int fd;
	uint64_t size;
};

static bool read_contents(const struct contents *contents, uint64_t offset, void *to, size_t size)
{
	if (!contents->bytes)
		return pread(contents->fd, to, size, (off_t)offset) == (ssize_t)size;
	bool fits = offset <= contents->size && size <= contents->size - offset;
	if (fits)
		memcpy(to, contents->bytes + offset, size);
	return fits;
}

/* A ".zdebug" section starts with "ZLIB" and its size, the most significant byte first. */
static uint64_t gnu_inflated_size(const struct contents *contents, const GElf_Shdr *header)
{
	struct __attribute__((packed)) {
		char magic[4];
		uint64_t size;
	} start;
	bool is_compressed = read_contents(contents, header->sh_offset, &start, sizeof(start)) &&
			     memcmp(start.magic, "ZLIB", sizeof(start.magic)) == 0;
	return is_compressed ? be64toh(start.size) : 0;
}

/* Sections are not told by their names here, since the names may be compressed too. */
static uint64_t inflated_size(const struct contents *contents, Elf_Scn *section,
			      const GElf_Shdr *header)
{
	GElf_Chdr compression;
	if (header->sh_flags & SHF_COMPRESSED)
		return gelf_getchdr(section, &compression) ? compression.ch_size : 0;
	return header->sh_flags & SHF_ALLOC ? 0 : gnu_inflated_size(contents, header);
}

static const char *find_excess(Elf *elf, const struct contents *contents)
{
	uint64_t size = contents->size, stored = 0;
	uint64_t room = SPARE_INFLATION + MOST_INFLATION * size;
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS)
			continue;
		stored += MIN(header.sh_size, size);
		if (stored > 2 * size)
			return "its sections overlap, beyond the limit of twice its size";
		uint64_t inflated = inflated_size(contents, section, &header);
		if (inflated > room)
			return "its sections inflate beyond the limit of 64 times its size";
		room -= inflated;
	}
	return NULL;
}

const char *elf_excess(Elf *elf, int fd)
{
	struct stat status = { 0 };
	fstat(fd, &status);
	return find_excess(elf, &(struct contents){ NULL, fd, status.st_size });
}

const char *elf_excess_in_memory(Elf *elf, const char *bytes, size_t size)
{
	return find_excess(elf, &(struct contents){ bytes, -1, size });
}

int open_if_regular(const char *path)
{
	struct stat status;
	if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
		return -1;
	return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

/* One that is absent does no harm. One that names yet another would have that opened unseen. */
static bool part_is_harmless(const char *path)
{
	AUTO(close) int fd = open_if_regular(path);
	if (fd < 0)
		return access(path, F_OK) != 0;
	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	bool is_harmless = !elf_excess(elf, fd) && !section_find(elf, ".gnu_debugaltlink");
	elf_end(elf);
	return is_harmless;
}

bool image_part_is_harmless(const struct image *image, const char *folder, const char *name)
{
	const struct debug_file *debug = &image->internal->debug;
	AUTO(free) char *link = xasprintf("/proc/self/fd/%d", debug->elf ? debug->fd : image->fd);
	AUTO(free) char *own = realpath(link, NULL);
	AUTO(free)
	char *path = path_under(own ? dirname(own) : NULL, path_under(folder, xstrdup(name)));
	return part_is_harmless(path);
}

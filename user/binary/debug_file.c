/* Finds the file to which a binary's debug information was moved, in the places where gdb looks. */
#include "binary/internal.h"

#include <elfutils/libdwelf.h>
#include <libgen.h>
#include <stdio.h>
#include <unistd.h>
#include <zlib.h>

#define DEBUG_ROOT "/usr/lib/debug"

/* What the right file looks like. */
struct wanted {
	const char *path; /* Of the binary. */
	const void *build_id;
	ssize_t build_id_size;
	const char *link; /* The name in .gnu_debuglink, or NULL. */
	GElf_Word crc;
	char ***warnings;
};

char *hex_string(const uint8_t *bytes, size_t size)
{
	char *text = xcalloc(size + 1, 2);
	for (size_t i = 0; i < size; i++) {
		text[2 * i] = "0123456789abcdef"[bytes[i] >> 4];
		text[2 * i + 1] = "0123456789abcdef"[bytes[i] & 0x0f];
	}
	return text;
}

void debug_file_close(struct debug_file *file)
{
	if (!file->path)
		return;
	elf_end(file->elf);
	close(file->fd);
	free(file->path);
	*file = (struct debug_file){ 0 };
}

static bool has_build_id(Elf *elf, const struct wanted *wanted)
{
	const void *id;
	return wanted->build_id_size > 0 &&
	       dwelf_elf_gnu_build_id(elf, &id) == wanted->build_id_size &&
	       memcmp(id, wanted->build_id, wanted->build_id_size) == 0;
}

static bool has_crc(Elf *elf, const struct wanted *wanted)
{
	size_t size;
	const char *contents = elf_rawfile(elf, &size);
	return contents && crc32_z(0, (const Bytef *)contents, size) == wanted->crc;
}

/* Takes over `path`. */
static bool try_file(char *path, bool (*matches)(Elf *, const struct wanted *),
		     const struct wanted *wanted, struct debug_file *out)
{
	int fd = open_if_regular(path);
	if (fd < 0) {
		free(path);
		return false;
	}
	*out = (struct debug_file){ path, fd, elf_begin_private(fd) };
	if (elf_kind(out->elf) == ELF_K_ELF && !elf_excess(out->elf, fd) &&
	    matches(out->elf, wanted))
		return true;
	if (wanted->warnings)
		arrput(*wanted->warnings, xasprintf("%s is stale: it is not from the same build as "
						    "%s, so it was not used; "
						    "make both files again",
						    path, wanted->path));
	debug_file_close(out);
	return false;
}

static bool try_build_id(const struct wanted *wanted, struct debug_file *out)
{
	if (wanted->build_id_size < 2)
		return false;
	AUTO(free) char *id = hex_string(wanted->build_id, wanted->build_id_size);
	return try_file(xasprintf(DEBUG_ROOT "/.build-id/%.2s/%s.debug", id, id + 2), has_build_id,
			wanted, out);
}

static bool try_link(const struct wanted *wanted, struct debug_file *out)
{
	static const struct {
		const char *root;
		const char *subfolder;
	} places[] = { { "", "" }, { "", "/.debug" }, { DEBUG_ROOT, "" } };

	AUTO(free) char *binary = wanted->link ? realpath(wanted->path, NULL) : NULL;
	if (!binary)
		return false;
	AUTO(free) char *copy = xstrdup(binary);
	const char *folder = dirname(copy);
	for (size_t i = 0; i < COUNT_OF(places); i++) {
		AUTO(free)
		char *path = xasprintf("%s%s%s/%s", places[i].root, folder, places[i].subfolder,
				       wanted->link);
		if (strcmp(path, binary) != 0 && try_file(TAKE(path), has_crc, wanted, out))
			return true;
	}
	return false;
}

struct debug_file debug_file_find(Elf *elf, const char *path, char ***warnings)
{
	struct wanted wanted = { .path = path, .warnings = warnings };
	wanted.build_id_size = dwelf_elf_gnu_build_id(elf, &wanted.build_id);
	wanted.link = dwelf_elf_gnu_debuglink(elf, &wanted.crc);
	struct debug_file file = { 0 };
	if (!try_build_id(&wanted, &file))
		try_link(&wanted, &file);
	return file;
}

bool elf_has_lines(Elf *elf, const char *path)
{
	if (elf_kind(elf) != ELF_K_ELF)
		return false;
	if (section_find_debug(elf, "line"))
		return true;
	struct debug_file file = debug_file_find(elf, path, NULL);
	bool found = file.elf && section_find_debug(file.elf, "line");
	debug_file_close(&file);
	return found;
}

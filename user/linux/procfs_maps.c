/*
 * /proc/PID/maps. Its text has to be read from the start, which takes quadratic time over a run
 * that keeps adding libraries or stacks. From Linux 6.11 on, it can be asked about one address.
 */
#include "linux/procfs.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* The kernel's struct procmap_query. The first three, and those of the name, are the question. */
struct map_query {
	uint64_t size;
	uint64_t flags;
	uint64_t address;
	uint64_t start;
	uint64_t end;
	uint64_t permissions;
	uint64_t page_size;
	uint64_t offset;
	uint64_t inode;
	uint32_t device[2];
	uint32_t name_size;
	uint32_t build_id_size;
	uint64_t name;
	uint64_t build_id;
};

enum {
	QUERY_CODE = 0x4,
	QUERY_ANY_ACCESS = 0x7,
	QUERY_OR_NEXT = 0x10,
	QUERY_FILE = 0x20,
};

static bool ask(int fd, struct map_query *query)
{
	query->size = sizeof(*query);
	return !ioctl(fd, _IOWR('f', 17, struct map_query), query);
}

static char *skip_field(char *at)
{
	at += strspn(at, " ");
	return at + strcspn(at, " ");
}

/* A line of /proc/PID/maps. The kernel makes each as it is read, so it pays to stop early. */
struct maps_reader {
	FILE *file;
	char *line;
	size_t capacity;
	struct code_mapping mapping; /* Its path is part of the line. */
	const char *permissions;
};

static struct maps_reader maps_open(int tid, const char *name)
{
	int fd = procfs_open(tid, name, O_RDONLY);
	return (struct maps_reader){ .file = fd < 0 ? NULL : fdopen(fd, "r") };
}

static void maps_close(struct maps_reader *reader)
{
	if (reader->file)
		fclose(reader->file);
	free(reader->line);
}

/* start-end permissions offset device inode path */
static bool maps_next(struct maps_reader *reader)
{
	struct code_mapping *mapping = &reader->mapping;
	if (!reader->file || getline(&reader->line, &reader->capacity, reader->file) <= 0)
		return false;
	char *at = reader->line;
	at[strcspn(at, "\n")] = 0;
	mapping->start = strtoull(at, &at, 16);
	mapping->end = *at ? strtoull(at + 1, &at, 16) : 0;
	reader->permissions = at + 1;
	if (strlen(at) < sizeof("rwxp"))
		return false;
	mapping->offset = strtoull(skip_field(at), &at, 16);
	mapping->inode = strtoull(skip_field(at), &at, 10);
	mapping->path = at + strspn(at, " ");
	return true;
}

static struct code_mapping *read_code(int tid, uint64_t end)
{
	__attribute__((cleanup(maps_close))) struct maps_reader reader = maps_open(tid, "maps");
	struct code_mapping *mappings = NULL;
	for (uint64_t inode = 0; maps_next(&reader); inode = reader.mapping.inode) {
		if (reader.mapping.start >= end && (!inode || reader.mapping.inode != inode))
			break;
		if (reader.permissions[2] != 'x')
			continue;
		arrput(mappings, reader.mapping);
		arrlast(mappings).path = xstrdup(reader.mapping.path);
	}
	return mappings;
}

struct code_mapping *procfs_mappings(int tid)
{
	return read_code(tid, UINT64_MAX);
}

struct code_mapping *procfs_mappings_of_files(int tid, int fd, uint64_t start, uint64_t end)
{
	struct map_query last = { .address = end - 1 };
	if (!ask(fd, &last))
		return read_code(tid, end);
	struct code_mapping *mappings = NULL;
	for (char path[PATH_MAX];; start = arrlast(mappings).end) {
		struct map_query next = { .flags = QUERY_CODE | QUERY_FILE | QUERY_OR_NEXT,
					  .address = start,
					  .name_size = sizeof(path),
					  .name = (uintptr_t)path };
		bool is_found = ask(fd, &next);
		if (!is_found && errno != ENOENT) {
			procfs_mappings_free(mappings);
			return read_code(tid, end);
		}
		if (!is_found || (next.start >= end && next.inode != last.inode))
			return mappings;
		arrput(mappings, ((struct code_mapping){ next.start, next.end, next.offset,
							 next.inode, xstrdup(path) }));
	}
}

struct hole *procfs_holes(int tid, uint64_t end)
{
	__attribute__((cleanup(maps_close))) struct maps_reader reader = maps_open(tid, "maps");
	struct hole *holes = NULL;
	for (uint64_t start = 0; start < end && maps_next(&reader); start = reader.mapping.end)
		if (reader.mapping.start > start)
			arrput(holes, ((struct hole){ start, reader.mapping.start,
						      !strcmp(reader.mapping.path, "[stack]") }));
	return holes;
}

static uint64_t read_guarded_start(int tid, uint64_t address)
{
	__attribute__((cleanup(maps_close))) struct maps_reader reader = maps_open(tid, "maps");
	for (uint64_t guard_end = 0; maps_next(&reader);) {
		if (reader.mapping.end > address)
			return reader.mapping.start == guard_end ? guard_end : 0;
		guard_end = strncmp(reader.permissions, "---", 3) ? 0 : reader.mapping.end;
	}
	return 0;
}

uint64_t procfs_guarded_start(int tid, int fd, uint64_t address)
{
	struct map_query stack = { .address = address };
	if (!ask(fd, &stack))
		return read_guarded_start(tid, address);
	struct map_query guard = { .address = stack.start - 1 };
	return ask(fd, &guard) && !(guard.permissions & QUERY_ANY_ACCESS) ? stack.start : 0;
}

bool procfs_is_private(int tid, uint64_t address)
{
	__attribute__((cleanup(maps_close))) struct maps_reader reader = maps_open(tid, "maps");
	while (maps_next(&reader))
		if (reader.mapping.end > address)
			return reader.mapping.start <= address && reader.permissions[3] == 'p' &&
			       !reader.mapping.inode;
	return false;
}

/* A private mapping is accounted for from the time that it first becomes writable. */
struct code_mapping *procfs_written_mappings(int tid)
{
	struct code_mapping *written = NULL;
	struct maps_reader reader = maps_open(tid, "smaps");
	while (maps_next(&reader)) {
		struct code_mapping mapping = reader.mapping;
		mapping.path = NULL;
		while (getline(&reader.line, &reader.capacity, reader.file) > 0 &&
		       !text_starts_with(reader.line, "VmFlags:")) {
		}
		if (mapping.inode && strstr(reader.line, " ex ") && strstr(reader.line, " ac "))
			arrput(written, mapping);
	}
	maps_close(&reader);
	return written;
}

void procfs_mappings_free(struct code_mapping *mappings)
{
	FOR_EACH(mapping, mappings)
		free(mapping->path);
	arrfree(mappings);
}

/* The first way needs CAP_SYS_ADMIN. */
int procfs_open_mapping(int tid, const struct code_mapping *mapping)
{
	AUTO(free) char *direct = xasprintf("map_files/%lx-%lx", mapping->start, mapping->end);
	int fd = procfs_open(tid, direct, O_RDONLY);
	if (fd >= 0)
		return fd;
	AUTO(free) char *program = procfs_program_path(tid);
	if (program && !strcmp(program, mapping->path))
		return procfs_open(tid, "exe", O_RDONLY);
	AUTO(free) char *by_path = xasprintf("root%s", mapping->path);
	return procfs_open(tid, by_path, O_RDONLY | O_NONBLOCK);
}

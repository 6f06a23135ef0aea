/*
 * libbpf could relocate these fields. But it copies all of the kernel's BTF and searches it for
 * each type, which is a quarter of a small recording's time. This goes through it once, in place.
 */
#include "backend/bpf/kernel_types.h"

#include "base/array.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/btf.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

struct types {
	const struct btf_type **all; /* By id, less 1. */
	const struct btf_type **structs;
	const char *names;
};

/* What follows a type of each kind: once, and for each member. */
static const struct {
	uint8_t once;
	uint8_t each;
} tails[] = {
	[BTF_KIND_INT] = { .once = sizeof(uint32_t) },
	[BTF_KIND_ARRAY] = { .once = sizeof(struct btf_array) },
	[BTF_KIND_STRUCT] = { .each = sizeof(struct btf_member) },
	[BTF_KIND_UNION] = { .each = sizeof(struct btf_member) },
	[BTF_KIND_ENUM] = { .each = sizeof(struct btf_enum) },
	[BTF_KIND_FUNC_PROTO] = { .each = sizeof(struct btf_param) },
	[BTF_KIND_VAR] = { .once = sizeof(struct btf_var) },
	[BTF_KIND_DATASEC] = { .each = sizeof(struct btf_var_secinfo) },
	[BTF_KIND_DECL_TAG] = { .once = sizeof(struct btf_decl_tag) },
	[BTF_KIND_ENUM64] = { .each = sizeof(struct btf_enum64) },
};

/* Up to the first of a kind that is not known. */
static struct types list_types(const struct btf_header *header)
{
	const char *start = (const char *)header + header->hdr_len;
	struct types types = { .names = start + header->str_off };
	const char *at = start + header->type_off, *end = at + header->type_len;
	while (at < end) {
		const struct btf_type *type = (const struct btf_type *)at;
		uint32_t kind = BTF_INFO_KIND(type->info);
		if (kind >= COUNT_OF(tails))
			break;
		arrput(types.all, type);
		if (kind == BTF_KIND_STRUCT && type->name_off)
			arrput(types.structs, type);
		at += sizeof(*type) + tails[kind].once +
		      (size_t)tails[kind].each * BTF_INFO_VLEN(type->info);
	}
	return types;
}

/* Also within members that have no name. */
static bool find_member(const struct types *types, const struct btf_type *type, const char *name,
			__u32 *offset)
{
	uint32_t kind = BTF_INFO_KIND(type->info);
	if (kind != BTF_KIND_STRUCT && kind != BTF_KIND_UNION)
		return false;
	const struct btf_member *members = (const struct btf_member *)(type + 1);
	for (uint32_t i = 0; i < BTF_INFO_VLEN(type->info); i++) {
		const struct btf_member *member = &members[i];
		__u32 within = 0;
		if (member->name_off ? !strcmp(types->names + member->name_off, name)
				     : member->type - 1 < arrlenu(types->all) &&
					       find_member(types, types->all[member->type - 1],
							   name, &within)) {
			*offset = BTF_MEMBER_BIT_OFFSET(member->offset) / 8 + within;
			return true;
		}
	}
	return false;
}

/* Returns the struct's size, or 0. */
static uint32_t find(const struct types *types, const char *type_name, const char *member,
		     __u32 *offset)
{
	FOR_EACH(type, types->structs)
		if (!strcmp(types->names + (*type)->name_off, type_name) &&
		    find_member(types, *type, member, offset))
			return (*type)->size;
	return 0;
}

static bool find_fields(const struct btf_header *header, struct kernel_fields *out)
{
	struct types types = list_types(header);
	out->upid_size = find(&types, "upid", "nr", &out->upid_nr);
	bool has_all = out->upid_size && find(&types, "upid", "ns", &out->upid_ns) &&
		       find(&types, "task_struct", "blocked", &out->task_blocked) &&
		       find(&types, "task_struct", "thread_pid", &out->task_thread_pid) &&
		       find(&types, "task_struct", "group_leader", &out->task_group_leader) &&
		       find(&types, "pid", "level", &out->pid_level) &&
		       find(&types, "pid", "numbers", &out->pid_numbers) &&
		       find(&types, "pid_namespace", "ns", &out->namespace_common) &&
		       find(&types, "ns_common", "inum", &out->common_inum);
	arrfree(types.all);
	arrfree(types.structs);
	return has_all;
}

/* Before Linux 6.16 the file cannot be mapped. What cannot be read stays 0. */
static void *load(int fd, size_t size)
{
	char *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (bytes != MAP_FAILED)
		return bytes;
	bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	ssize_t got = bytes != MAP_FAILED;
	for (size_t done = 0; got > 0 && done < size; done += got)
		got = read(fd, bytes + done, size - done);
	return bytes;
}

bool kernel_types_read(struct kernel_fields *out)
{
	AUTO(close) int fd = open(KERNEL_TYPES_PATH, O_RDONLY | O_CLOEXEC);
	struct stat status;
	if (fd < 0 || fstat(fd, &status))
		return false;
	struct btf_header *header = load(fd, status.st_size);
	if (header == MAP_FAILED)
		return false;
	bool has_all = header->magic == BTF_MAGIC && find_fields(header, out);
	munmap(header, status.st_size);
	errno = EOPNOTSUPP;
	return has_all;
}

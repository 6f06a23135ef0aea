/*
 * The kernel's BTF has some 150,000 types. libbpf would copy and index them all, which takes as
 * long as loading the programs. So this walks over the file once, in place if the kernel lets it be
 * mapped.
 */
#include "backend/bpf/kernel_types.h"

#include "base/file.h"

#include <bpf/btf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/mman.h>

struct type_table {
	const uint8_t *start;
	const uint8_t *end;
	const char *names; /* Its last byte is 0. */
	size_t names_size;
};

enum wanted_struct {
	UPID,
	PID,
	TASK,
	NAMESPACE,
	COMMON,
	WANTED_STRUCTS
};

static const char *const struct_names[] = { [UPID] = "upid",
					    [PID] = "pid",
					    [TASK] = "task_struct",
					    [NAMESPACE] = "pid_namespace",
					    [COMMON] = "ns_common" };

/* What follows a type's record: once, and for each of its members. */
static const struct {
	uint8_t once, each;
} tails[NR_BTF_KINDS] = {
	[BTF_KIND_INT] = { sizeof(__u32), 0 },
	[BTF_KIND_ARRAY] = { sizeof(struct btf_array), 0 },
	[BTF_KIND_STRUCT] = { 0, sizeof(struct btf_member) },
	[BTF_KIND_UNION] = { 0, sizeof(struct btf_member) },
	[BTF_KIND_ENUM] = { 0, sizeof(struct btf_enum) },
	[BTF_KIND_FUNC_PROTO] = { 0, sizeof(struct btf_param) },
	[BTF_KIND_VAR] = { sizeof(struct btf_var), 0 },
	[BTF_KIND_DATASEC] = { 0, sizeof(struct btf_var_secinfo) },
	[BTF_KIND_DECL_TAG] = { sizeof(struct btf_decl_tag), 0 },
	[BTF_KIND_ENUM64] = { 0, sizeof(struct btf_enum64) },
};

/* Steps over it. NULL at the end, and at a kind whose size is not known. */
static const struct btf_type *take_type(const struct type_table *table, const uint8_t **at)
{
	const struct btf_type *type = (const void *)*at;
	size_t left = table->end - *at;
	if (left < sizeof(*type) || btf_kind(type) >= COUNT_OF(tails))
		return NULL;
	size_t size = sizeof(*type) + tails[btf_kind(type)].once +
		      (size_t)tails[btf_kind(type)].each * btf_vlen(type);
	if (size > left)
		return NULL;
	*at += size;
	return type;
}

/* Or NULL. */
static const struct btf_type *type_numbered(const struct type_table *table, __u32 id)
{
	const struct btf_type *type = NULL;
	for (const uint8_t *at = table->start; id && (type = take_type(table, &at));)
		id--;
	return type;
}

static bool is_named(const struct type_table *table, __u32 name_offset, const char *name)
{
	return name_offset < table->names_size && table->names[name_offset] == *name &&
	       !strcmp(table->names + name_offset, name);
}

static void find_structs(const struct type_table *table, const struct btf_type **found)
{
	const uint8_t *at = table->start;
	size_t missing = WANTED_STRUCTS;
	for (const struct btf_type *type; missing && (type = take_type(table, &at));) {
		for (size_t i = 0; btf_is_struct(type) && i < WANTED_STRUCTS; i++) {
			if (!found[i] && is_named(table, type->name_off, struct_names[i])) {
				found[i] = type;
				missing--;
			}
		}
	}
}

/* Also within members that have no name. */
static bool find_member(const struct type_table *table, const struct btf_type *type,
			const char *name, __u32 *offset)
{
	for (__u32 i = 0; type && btf_is_composite(type) && i < btf_vlen(type); i++) {
		const struct btf_member *member = &btf_members(type)[i];
		__u32 within = 0;
		if (member->name_off ? is_named(table, member->name_off, name)
				     : find_member(table, type_numbered(table, member->type), name,
						   &within)) {
			*offset = btf_member_bit_offset(type, i) / CHAR_BIT + within;
			return true;
		}
	}
	return false;
}

static bool find_fields(const struct type_table *table, struct kernel_fields *out)
{
	const struct btf_type *structs[WANTED_STRUCTS] = { 0 };
	find_structs(table, structs);
	out->upid_size = structs[UPID] ? structs[UPID]->size : 0;
	return find_member(table, structs[UPID], "nr", &out->upid_nr) &&
	       find_member(table, structs[UPID], "ns", &out->upid_ns) &&
	       find_member(table, structs[TASK], "blocked", &out->task_blocked) &&
	       find_member(table, structs[TASK], "thread_pid", &out->task_thread_pid) &&
	       find_member(table, structs[TASK], "group_leader", &out->task_group_leader) &&
	       find_member(table, structs[PID], "level", &out->pid_level) &&
	       find_member(table, structs[PID], "numbers", &out->pid_numbers) &&
	       find_member(table, structs[NAMESPACE], "ns", &out->namespace_common) &&
	       find_member(table, structs[COMMON], "inum", &out->common_inum);
}

bool kernel_types_find(const uint8_t *bytes, size_t size, struct kernel_fields *out)
{
	const struct btf_header *header = (const void *)bytes;
	errno = EOPNOTSUPP;
	if (size < sizeof(*header) || header->magic != BTF_MAGIC)
		return false;
	size_t types = (size_t)header->hdr_len + header->type_off;
	size_t names = (size_t)header->hdr_len + header->str_off;
	if (types + header->type_len > size || names + header->str_len > size || !header->str_len ||
	    bytes[names + header->str_len - 1])
		return false;
	return find_fields(&(struct type_table){ bytes + types, bytes + types + header->type_len,
						 (const char *)bytes + names, header->str_len },
			   out);
}

/* Before Linux 6.16 the file cannot be mapped. */
static bool read_copy(struct kernel_fields *out)
{
	AUTO(arrfree) uint8_t *bytes = NULL;
	AUTO(error_free) struct error *error = file_load(KERNEL_TYPES_PATH, "", &bytes);
	return !error && kernel_types_find(bytes, arrlenu(bytes), out);
}

bool kernel_types_read(struct kernel_fields *out)
{
	AUTO(close) int fd = open(KERNEL_TYPES_PATH, O_RDONLY | O_CLOEXEC);
	struct stat status;
	if (fd < 0 || fstat(fd, &status))
		return false;
	void *bytes = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (bytes == MAP_FAILED)
		return read_copy(out);
	bool has_all = kernel_types_find(bytes, status.st_size, out);
	munmap(bytes, status.st_size);
	return has_all;
}

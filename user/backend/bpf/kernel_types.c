/*
 * libbpf could relocate these fields in the program. But it searches all of the kernel's BTF for
 * each type several times, and the program could not be loaded meanwhile.
 */
#include "backend/bpf/kernel_types.h"

#include <bpf/btf.h>
#include <errno.h>
#include <limits.h>
#include <string.h>

static const struct btf_type *find_struct(const struct btf *btf, const char *name)
{
	__s32 id = btf__find_by_name_kind(btf, name, BTF_KIND_STRUCT);
	return id < 0 ? NULL : btf__type_by_id(btf, id);
}

/* Also within members that have no name. */
static bool find_member(const struct btf *btf, const struct btf_type *type, const char *name,
			__u32 *offset)
{
	for (__u32 i = 0; type && btf_is_composite(type) && i < btf_vlen(type); i++) {
		const struct btf_member *member = &btf_members(type)[i];
		__u32 within = 0;
		if (member->name_off
			    ? !strcmp(btf__name_by_offset(btf, member->name_off), name)
			    : find_member(btf, btf__type_by_id(btf, member->type), name, &within)) {
			*offset = btf_member_bit_offset(type, i) / CHAR_BIT + within;
			return true;
		}
	}
	return false;
}

static bool find_fields(const struct btf *btf, struct kernel_fields *out)
{
	const struct btf_type *upid = find_struct(btf, "upid"), *pid = find_struct(btf, "pid");
	const struct btf_type *task = find_struct(btf, "task_struct");
	out->upid_size = upid ? upid->size : 0;
	return find_member(btf, upid, "nr", &out->upid_nr) &&
	       find_member(btf, upid, "ns", &out->upid_ns) &&
	       find_member(btf, task, "blocked", &out->task_blocked) &&
	       find_member(btf, task, "thread_pid", &out->task_thread_pid) &&
	       find_member(btf, task, "group_leader", &out->task_group_leader) &&
	       find_member(btf, pid, "level", &out->pid_level) &&
	       find_member(btf, pid, "numbers", &out->pid_numbers) &&
	       find_member(btf, find_struct(btf, "pid_namespace"), "ns", &out->namespace_common) &&
	       find_member(btf, find_struct(btf, "ns_common"), "inum", &out->common_inum);
}

bool kernel_types_read(struct kernel_fields *out)
{
	struct btf *btf = btf__parse_raw(KERNEL_TYPES_PATH);
	if (!btf)
		return false;
	bool has_all = find_fields(btf, out);
	btf__free(btf);
	errno = EOPNOTSUPP;
	return has_all;
}

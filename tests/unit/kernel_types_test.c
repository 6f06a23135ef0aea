/* The walk over the kernel's BTF, on tables that libbpf has written. */
#include "backend/bpf/kernel_types.h"

#include <bpf/btf.h>
#include <limits.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum {
	INT = 1 /* The id of the first type. */
};

/* One of each kind whose record has a tail, so that a wrong size derails the walk. */
static void add_other_kinds(struct btf *btf)
{
	btf__add_int(btf, "int", sizeof(int), BTF_INT_SIGNED);
	btf__add_array(btf, INT, INT, 3);
	btf__add_enum(btf, "pid", sizeof(int));
	btf__add_enum_value(btf, "one", 1);
	btf__add_enum64(btf, "wide", sizeof(long), false);
	btf__add_enum64_value(btf, "two", 2);
	btf__add_func_proto(btf, INT);
	btf__add_func_param(btf, "argument", INT);
	int variable = btf__add_var(btf, "upid", BTF_VAR_STATIC, INT);
	btf__add_datasec(btf, ".data", sizeof(int));
	btf__add_datasec_var_info(btf, variable, 0, sizeof(int));
	btf__add_decl_tag(btf, "tag", variable, -1);
}

static void add_field(struct btf *btf, const char *name, int type, __u32 offset)
{
	assert_int_equal(btf__add_field(btf, name, type, offset * CHAR_BIT, 0), 0);
}

static struct btf *kernel_like(const char *name_of_mask)
{
	struct btf *btf = btf__new_empty();
	add_other_kinds(btf);
	btf__add_struct(btf, "upid", 16);
	add_field(btf, "nr", INT, 0);
	add_field(btf, "ns", INT, 8);
	btf__add_struct(btf, "pid", 128);
	add_field(btf, "level", INT, 4);
	add_field(btf, "numbers", INT, 112);
	btf__add_struct(btf, "pid_namespace", 640);
	add_field(btf, "ns", INT, 120);
	btf__add_struct(btf, "ns_common", 64);
	add_field(btf, "inum", INT, 24);
	int task = btf__add_struct(btf, "task_struct", 4096);
	add_field(btf, "group_leader", INT, 40);
	add_field(btf, NULL, task + 1, 1000);
	add_field(btf, "thread_pid", INT, 2000);
	btf__add_struct(btf, NULL, 32);
	add_field(btf, name_of_mask, INT, 16);
	return btf;
}

static bool find_in(struct btf *btf, __u32 cut_off, struct kernel_fields *out)
{
	__u32 size;
	const uint8_t *bytes = btf__raw_data(btf, &size);
	bool has_all = kernel_types_find(bytes, size - cut_off, out);
	btf__free(btf);
	return has_all;
}

static void fields_are_found_behind_other_kinds_and_in_nameless_members(void **state)
{
	(void)state;
	struct kernel_fields found;
	const struct kernel_fields expected = { .task_blocked = 1016,
						.task_thread_pid = 2000,
						.task_group_leader = 40,
						.pid_level = 4,
						.pid_numbers = 112,
						.upid_size = 16,
						.upid_nr = 0,
						.upid_ns = 8,
						.namespace_common = 120,
						.common_inum = 24 };
	assert_true(find_in(kernel_like("blocked"), 0, &found));
	assert_memory_equal(&found, &expected, sizeof(found));
}

static void a_missing_field_or_a_short_file_is_refused(void **state)
{
	(void)state;
	struct kernel_fields found;
	assert_false(find_in(kernel_like("blocked_on"), 0, &found));
	assert_false(find_in(kernel_like("blocked"), 1, &found));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(fields_are_found_behind_other_kinds_and_in_nameless_members),
		cmocka_unit_test(a_missing_field_or_a_short_file_is_refused),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

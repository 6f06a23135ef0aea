#include "base/file.h"
#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <setjmp.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

static int enter_new_folder(void **state)
{
	*state = xasprintf("%s/covtrace-test-XXXXXX", getenv("TMPDIR") ?: "/tmp");
	return mkdtemp(*state) ? chdir(*state) : -1;
}

/* This fails if a test has left any other file behind. */
static int remove_folder(void **state)
{
	AUTO(free) char *folder = *state;
	unlink("out");
	unlink("other");
	return chdir("/") || rmdir(folder);
}

static struct output *start_writing(const char *path, const char *text)
{
	struct output *output = NULL;
	assert_null(output_open(path, &output));
	fputs(text, output_stream(output));
	return output;
}

static void write_file(const char *path, const char *text)
{
	AUTO(output_close) struct output *output = start_writing(path, text);
	assert_null(output_commit(output));
}

static void assert_file_holds(const char *path, const char *text)
{
	AUTO(arrfree) uint8_t *bytes = NULL;
	assert_null(file_load(path, "", &bytes));
	assert_string_equal((char *)bytes, text);
}

static void an_earlier_file_stays_until_the_commit(void **state)
{
	(void)state;
	write_file("out", "old");
	output_close(start_writing("out", "abandoned"));
	AUTO(output_close) struct output *output = start_writing("out", "new");
	fflush(output_stream(output));
	assert_file_holds("out", "old");
	assert_null(output_commit(output));
	assert_file_holds("out", "new");
}

static void a_symbolic_link_is_replaced_and_its_target_left_alone(void **state)
{
	(void)state;
	write_file("other", "precious");
	assert_int_equal(symlink("other", "out"), 0);
	write_file("out", "new");
	assert_file_holds("other", "precious");
	assert_file_holds("out", "new");
}

static void a_path_that_cannot_be_a_file_fails_at_once(void **state)
{
	(void)state;
	const char *const paths[] = { ".", "", "absent/", "absent/out" };
	for (size_t i = 0; i < COUNT_OF(paths); i++) {
		struct output *output = NULL;
		AUTO(error_free) struct error *error = output_open(paths[i], &output);
		assert_non_null(error);
	}
}

static void a_full_device_fails_the_commit(void **state)
{
	(void)state;
	write_file("/dev/null", "fine");
	AUTO(output_close) struct output *output = start_writing("/dev/full", "too much");
	AUTO(error_free) struct error *error = output_commit(output);
	assert_non_null(error);
	assert_non_null(strstr(error->message, "No space left"));
}

static void a_path_that_has_become_a_folder_fails_the_commit(void **state)
{
	(void)state;
	AUTO(output_close) struct output *output = start_writing("out", "new");
	assert_int_equal(mkdir("out", 0700), 0);
	AUTO(error_free) struct error *error = output_commit(output);
	assert_int_equal(rmdir("out"), 0);
	assert_string_equal(error ? error->message : "", "cannot write out: Is a directory");
}

/* From here on, O_TMPFILE fails as it does on NFS. */
static bool refuse_unnamed_files(void)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 0, 3),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
		BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, O_TMPFILE & ~O_DIRECTORY, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EOPNOTSUPP),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { COUNT_OF(filter), filter };
	return !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
	       !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) &&
	       open(".", O_TMPFILE | O_RDWR, 0600) < 0;
}

static void without_unnamed_files_the_output_waits_in_memory(void **state)
{
	(void)state;
	pid_t child = fork();
	if (child == 0) {
		struct output *output;
		_exit(!refuse_unnamed_files() || output_open("out", &output) ||
		      fputs("new", output_stream(output)) < 0 || access("out", F_OK) == 0 ||
		      output_commit(output));
	}
	int status;
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
	assert_file_holds("out", "new");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, enter_new_folder, remove_folder)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(an_earlier_file_stays_until_the_commit),
		TEST(a_symbolic_link_is_replaced_and_its_target_left_alone),
		TEST(a_path_that_cannot_be_a_file_fails_at_once),
		TEST(a_full_device_fails_the_commit),
		TEST(a_path_that_has_become_a_folder_fails_the_commit),
		TEST(without_unnamed_files_the_output_waits_in_memory),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

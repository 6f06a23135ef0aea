/*
 * What covtrace knows of each test framework and runner: one file, and one row of the table.
 *
 * A framework's cases are found through hooks: functions at whose entry the loader is called. They
 * are all called through pointers, which no optimiser inlines or gives other arguments.
 */
#pragma once

#include "binary/image.h"
#include "frameworks/filters.h"
#include "frameworks/memory.h"

enum hook_kind {
	HOOK_BEGINS, /* A case runs from when it returns. */
	HOOK_ENDS,
	HOOK_RUNS, /* It may itself be a case, or a part of one. */
};

/* A case that a hook may run, where the file tells. */
struct hook_case {
	char *name;
	uint64_t name_vaddr;
	uint32_t runs;
};

struct test_hook {
	uint64_t vaddr; /* A function's entry. */
	enum hook_kind kind;
	const struct framework *framework;
	struct hook_case *cases;
};

/* A thread that has entered a hook. */
struct hook_call {
	struct test_hook *hook;
	int memory; /* Its /proc/PID/mem. */
	uint64_t bias;
	uint64_t arguments[2];
	uint64_t sp;
};

/* A test that a runner starts as a process. */
struct test_command {
	char *name;
	char **words;
	char *folder;	  /* Or NULL. */
	char **variables; /* NAME=VALUE */
	uint32_t runs;
};

/* The heading of a function in a source, as in `TEST(Suite, Name)`. */
struct case_heading {
	const char *macro;
	char **arguments; /* Adjacent strings are one, without quotes. */
	bool returns_void;
};

struct framework {
	const char *name; /* As `tests -f` and profiles have it. */

	/* For cases within a process. */
	const char *library; /* A glob for a system's library that may hold its hooks. */
	void (*find_hooks)(const struct image *image, struct test_hook **hooks);
	/* The caller frees the result, which is NULL if the call is of no case. */
	char *(*read_name)(const struct hook_call *call);
	const char *harness; /* An extended glob for the names of its own functions. */
	/* The caller frees the result: a glob for the cases that a heading declares, or NULL. */
	char *(*declared_cases)(const struct case_heading *heading);

	/* For tests that are processes. The runner has a log open, in its build folder. */
	const char *program; /* A part of what it is called. */
	const char *log;     /* How the log's path begins, from that folder. */
	struct test_command *(*list_commands)(const char *folder);
	/* Instead: the caller frees the result, which is NULL if the words start no test. */
	char *(*name_command)(char *const *words);

	const struct filter_syntax *filter; /* Or NULL. */
};

extern const struct framework automake_framework, cargo_framework, catch2_framework,
	cmocka_framework, ctest_framework, doctest_framework, gtest_framework, mark_framework,
	meson_framework;
/* Of the cases that --test-function names. */
#define FUNCTION_FRAMEWORK "function"

/* The last is NULL. */
extern const struct framework *const frameworks[];
#define FOR_EACH_FRAMEWORK(framework)                                                              \
	for (const struct framework *const *row_ = frameworks, *framework; (framework = *row_);    \
	     row_++)

const struct framework *framework_named(const char *name); /* Or NULL. */
bool frameworks_know_library(const char *path);

/* All frameworks', by address. The caller frees them with test_hooks_free. */
struct test_hook *test_hooks_find(const struct image *image);
void test_hooks_free(struct test_hook *hooks);
/* Adds each function whose symbols all hold the text. A linker may fold it with others. */
void test_hooks_add_named(const struct image *image, const char *text, struct test_hook like,
			  struct test_hook **hooks);

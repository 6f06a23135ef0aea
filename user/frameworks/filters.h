/* How to tell a runner which tests to run. */
#pragma once

#include "base/array.h"

/* Tests by their names, which are sorted and distinct. */
struct test_choice {
	const char **chosen;
	const char **others;
	const char **new_globs; /* For cases that the recording did not have. */
	bool is_open;		/* There may be further ones, whose names are not known. */
};

/* A list of patterns, between a start and an end. */
struct filter_list {
	const char *start; /* NULL if the runner has no such list. */
	const char *before_each;
	const char *between;
	const char *end;
};

struct filter_syntax {
	const char *usage; /* What the filter goes into. */
	struct filter_list only;
	struct filter_list all_but;
	const char *everything;
	const char *nothing;
	const char *escaped;  /* These get a backslash. */
	const char *wildcard; /* For any text; or NULL. */
	/* These cannot be written, and become `any_character`. */
	const char *unspeakable;
	const char *any_character;
	size_t longest; /* In bytes; 0 for no limit. */
};

/* The most that Linux takes in one argument, less room for the option's name. */
#define LONGEST_ARGUMENT ((128 << 10) - 64)
#define NO_TEST_NAME "covtrace_chose_no_test"

/*
 * The caller frees the result, which runs at least the chosen tests and the new ones. It sets
 * *is_too_long if the result has to run them all.
 */
char *filter_for(const struct filter_syntax *syntax, const struct test_choice *choice,
		 bool *is_too_long);

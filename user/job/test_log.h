/*
 * Which test each context belongs to. There are two ways to belong to one. Every context of a tree
 * belongs to the tree's test. And where that is no case, a function may be one, which then has all
 * the contexts below it.
 */
#pragma once

#include "profile/profile.h"

struct observations;

struct logged_root {
	uint32_t key; /* The root. */
	uint32_t test;
	bool outlives_test; /* Its thread has not been seen to end while the test still ran. */
};

/* The contexts of one function in one tree. */
struct logged_call {
	struct logged_call_key {
		uint32_t root;
		uint32_t function_id;
	} key;
	uint32_t value; /* The case. */
};

/* All zeros until there is a test. */
struct test_log {
	struct profile *names;	   /* It holds the tests, and nothing else. */
	struct logged_root *roots; /* Hash maps, both. The root of no test is not listed. */
	struct logged_call *calls;
};

uint32_t test_log_add(struct test_log *log, struct test test);
void test_log_add_root(struct test_log *log, uint32_t root, uint32_t test);
struct logged_root *test_log_root(const struct test_log *log, uint32_t root); /* Or NULL. */
/* Notes that there was no memory to tell the test from others, and returns what stands for them. */
uint32_t test_log_merge(struct test_log *log, uint32_t test);
void test_log_release(struct test_log *log);

/* Finds the owners of contexts. It adds the cases that --test-function names to `names`. */
struct owner_search {
	const struct observations *observed;
	struct profile *names; /* The log's, or a profile with a copy of its tests. */
	const struct proc *(*find_proc)(void *argument, uint32_t function_id); /* Or NULL. */
	void *argument;
	struct symbol_verdict *verdicts;
};

void owner_search_release(struct owner_search *search);
/* The case that the context's function is; or ROOT_TEST. */
uint32_t owner_search_function(struct owner_search *search, uint32_t context);
/* The case that was inlined into the context's function, and makes this call; or ROOT_TEST. */
uint32_t owner_search_site(struct owner_search *search, uint32_t context, uint32_t site);
/* The outermost case of either kind in the chain that ends with the call; or ROOT_TEST. */
uint32_t owner_search_chain(struct owner_search *search, uint32_t context, uint32_t site);
/* The case for a function of the program, if --test-function names it; or ROOT_TEST. */
uint32_t owner_search_symbol(struct owner_search *search, const char *symbol, uint32_t program);
/* The outermost of a scope and those around it that --test-function names; or NO_INDEX. */
uint32_t owner_search_scope(struct owner_search *search, const struct proc *proc, uint32_t scope);

/* What a recording has seen so far. This is all that the drain is given, and it only reads it. */
#pragma once

#include "backend/link_tables.h"
#include "job/files.h"
#include "job/test_log.h"
#include "linux/perf.h"

/* A tree of contexts. One running thread has it at a time, and the next reuses it. */
struct tree {
	uint32_t root;
	uint32_t label;
	uint32_t test;
	struct link_tables tables;
	uint64_t window; /* That of the threads that it suits. A smaller one does not reuse it. */
	uint64_t reach;	 /* At most that: how deep its contexts take a window to be. */
	uint64_t arena_end; /* It points to nothing beyond this, so a process must have mapped so
			       much. */
};

struct crash_record {
	int signal;
	uint32_t context;
	uint32_t function_id; /* NO_FUNCTION if only the context tells. */
	uint32_t site; /* The call that led to untraced code; or NO_INDEX, with an address. */
	uint64_t vaddr;
};

/* A break is a place where flow ended or began inside a block, as at a crash. */
struct break_key {
	uint32_t owner; /* Whose counters it corrects: a context or, if there are none, a function.
			 */
	uint32_t function_id;
	uint32_t insn;
	uint16_t was_counted;
	uint16_t faulted;
};

struct break_entry {
	struct break_key key;
	int64_t value;
};

struct cost_key {
	uint32_t context; /* 0 for covtrace's own work. */
	uint32_t event;
	uint64_t vaddr; /* 0 in untraced code. */
	uint64_t site;	/* The call that led to untraced code. */
};

struct cost_entry {
	struct cost_key key;
	uint64_t value;
};

struct observations {
	const struct job *job;
	const struct file_cache *files;
	const struct backend *backend; /* It holds the contexts and the counters. */
	struct tree *trees;
	char **labels;
	struct test_log tests;
	struct break_entry *breaks;	    /* A hash map. */
	struct break_entry *lasting_breaks; /* While the world is stopped: those from before. */
	struct perf_event *events;
	struct cost_entry *costs; /* A hash map. */
	struct crash_record *crashes;
	char **warnings;
	bool is_over; /* No process is left, and the drain may use up what it reads. */
};

/* Adds nothing twice. */
void observations_warn(struct observations *observed, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
void observations_free(struct observations *observed);

/*
 * A profile seen from its sources: the lines, branches, functions and markers of each file, summed
 * over inlined copies, instantiations and builds. Every source view is drawn from this, so filters
 * and exclusions act the same in all of them.
 */
#pragma once

#include "base/text.h"
#include "source/paths.h"
#include "statements/counts.h"

enum branch_kind {
	BRANCH_JUMP, /* An arm of the machine code. */
	BRANCH_TRUE,
	BRANCH_FALSE,
	BRANCH_CASE,
	BRANCH_DEFAULT,
	BRANCH_IN_MACRO, /* One way of a test whose true and false cannot be told apart. */
	BRANCH_UNNAMED,	 /* The same for a test outside any macro. */
};

/* A bit for each build. Beyond 64, several share one and are taken for one. */
typedef uint64_t build_set;

/*
 * In all of these, `unmeasured` means that the count is 0 and that it may have run even so: it is
 * open. With a doubt, a count above 0 is the least that it can be.
 */
struct tally_branch {
	uint64_t count;
	uint64_t unnamed_count; /* This arm's or the other's. It counts where no copy tells more. */
	uint64_t key;		/* See arm_key. A line's are in its order. */
	build_set doubted_in;
	uint32_t group;	     /* Which decision or jump of the line, from 0. */
	uint32_t label_line; /* Of a case. */
	uint8_t taken_by;    /* A bit for each of the compilers that the evidence tells apart. */
	uint8_t kind;	     /* enum branch_kind */
	uint8_t doubt;	     /* enum doubt */
	bool unmeasured;
	bool is_open; /* It is unmeasured, or would make its decision look complete beside one that
			 is. */
	bool exceptional;
};

struct tally_line {
	uint32_t number; /* 0 holds the branches of code that has no lines. */
	bool unmeasured;
	bool exceptional;
	bool is_heading; /* No measured line: it shows the calls of a function that starts here. */
	bool is_deduced; /* It is a statement of the source, and not only a row of the line table.
			  */
	uint8_t doubt;	 /* enum doubt */
	uint64_t count;
	build_set ran_in;
	struct tally_branch *branches;
};

struct tally_function {
	char *name; /* Mangled, and unique in its file. */
	uint32_t line;
	bool unmeasured;
	uint64_t calls;
	const struct mercury_label *mercury; /* Or NULL. */
};

struct tally_marker {
	const char *name;
	uint32_t line;
	bool unmeasured;
	uint64_t count;
};

/* What is unmeasured is not part of the total. */
struct ratio {
	uint64_t reached;
	uint64_t total;
	uint64_t unmeasured;
};

struct totals {
	struct ratio lines, branches, functions, markers;
};

void ratio_count(struct ratio *ratio, uint64_t count, bool unmeasured);
void ratio_add(struct ratio *sum, struct ratio ratio);
/* The caller frees the result, such as "2 lines, 1 branch"; it is empty if all was measured. */
char *totals_list_unmeasured(const struct totals *totals);

struct tally_file {
	struct source_location source;
	const struct source_file *built; /* NULL for an object that has no line table. */
	struct tally_line *lines;	 /* These three are by line. */
	struct tally_function *functions;
	struct tally_marker *markers;
	struct totals totals;
	bool is_plain; /* Its source is there, is as it was built, and has no exclusion markers. */
};

struct tally {
	struct tally_file *files; /* By name. */
	struct totals totals;
	size_t files_left_out; /* By the options, or as system headers. */
	struct catalog *catalog;
	struct proc_counts *procs; /* For each of the profile's: what it adds to the files. */
};

/* The caller owns the result, which borrows from the profile. */
struct tally *tally_new(const struct profile *profile, const struct source_options *options);
void tally_free(struct tally *tally); /* NULL is fine. */
DEFINE_AUTO(tally_free, struct tally *)

/* Says what to drop from a line of a file, as a set of `enum exclusion`. */
typedef unsigned tally_filter(uint32_t line, void *state);
void tally_file_filter(struct tally_file *file, tally_filter *filter, void *state);
/* Drops the files that hold nothing, and brings all totals up to date. */
void tally_total(struct tally *tally);
void tally_sort(struct tally *tally);

const struct tally_line *tally_line_at(const struct tally_file *file,
				       uint32_t number);			     /* Or NULL. */
struct tally_branch *tally_line_branch(const struct tally_line *line, uint64_t key); /* Or NULL. */
/* Such as "true" or "case at line 7"; empty for an arm of the machine code. */
struct brief tally_branch_name(const struct tally_branch *branch);
struct ratio tally_line_branches(const struct tally_line *line);
bool tally_line_is_missed(const struct tally_line *line);
/* Whether a format that cannot say "unknown" may list it. */
bool tally_line_is_known(const struct tally_line *line);
bool tally_file_has_known_lines(const struct tally_file *file);
/* The file that a user means: by its path, by its name in reports, or by the end of its path. */
struct error *tally_find_file(const struct tally *tally, const char *name,
			      const struct tally_file **out);
/* For a line that a user has named, and that the file does not list. */
struct error *tally_error_no_code(const struct tally_file *file, uint32_t number);

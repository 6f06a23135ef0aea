/* The commands. Each declares its options in a table, which also is its help. */
#pragma once

#include "profile/select.h"
#include "report/paths.h"
#include "trace/trace.h"

#include <stddef.h>
#include <stdio.h>

enum {
	STATUS_CHECK_FAILED = 1,
	STATUS_ERROR = 2,
};

struct record_arguments {
	struct trace_options trace; /* The parts that need no interpreting. */
	const char *engine;
	uint64_t pid;
	bool is_static;
	bool no_coverage;
	bool markers;
	bool once;
	bool no_wait;
	bool keep_root;
	bool verbose;
};

/* Every option of every command. Lists are stb_ds arrays. */
struct arguments {
	const char **operands;
	struct context_selection selection;
	struct source_options sources;
	struct record_arguments record;
	const char *output;
	const char *format;
	const char *by;
	const char *changed;
	const char **ignored;
	double fail_under;
	double fail_under_branches;
	uint64_t limit;
	uint64_t minimum;
	uint64_t depth;
	uint64_t bucket_size;
	bool markdown;
	bool all_missed;
	bool functions;
	bool branches;
	bool quiet;
	bool help;
};

enum option_type {
	OPTION_FLAG,
	OPTION_TEXT,
	OPTION_LIST,
	OPTION_MAP, /* A list of OLD=NEW. */
	OPTION_NUMBER,
	OPTION_POSITIVE,
	OPTION_PERCENT,
	OPTION_SECONDS,
	OPTION_SIZE,
};

struct command_option {
	char letter; /* Or 0. */
	const char *name;
	const char *value; /* Its name in the help; NULL for a flag. */
	enum option_type type;
	size_t offset;
	const char *help;
};

#define ARGUMENT(field) offsetof(struct arguments, field)

/* Options that several commands share. */
enum option_group {
	SELECTION_OPTIONS = 1,
	PATH_OPTIONS = 2,
	FILTER_OPTIONS = 4,
	SOURCE_VIEW_OPTIONS = SELECTION_OPTIONS | PATH_OPTIONS | FILTER_OPTIONS,
};

struct command {
	const char *name;     /* NULL for recording, whose options end at its first operand. */
	const char *operands; /* As the help shows them. */
	size_t least_operands;
	size_t most_operands;
	const char *summary;
	const struct command_option *options; /* The last has no name. NULL if there are none. */
	unsigned groups;
	uint64_t default_limit;
	void (*write_details)(FILE *out); /* The end of its help, or NULL. */
	struct error *(*run)(const struct arguments *arguments, int *status);
};

extern const struct command record_command, doctor_command, annotate_command, diff_command,
	dump_command, export_command, merge_command, report_command, stack_command, top_command,
	tree_command, why_command;

/* Parses the words from the command's name on, runs it, and gives the exit status. */
int command_main(const struct command *command, int argc, char **argv);

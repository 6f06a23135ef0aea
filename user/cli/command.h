/* The commands. Each declares its options in a table, which also is its help. */
#pragma once

#include "base/invoker.h"
#include "cli/option.h"
#include "profile/select.h"
#include "source/paths.h"

#include <stddef.h>
#include <stdio.h>

enum {
	STATUS_CHECK_FAILED = 1,
	STATUS_ERROR = 2,
};

/* The options of the reading commands. Lists are stb_ds arrays. */
struct arguments {
	const char **operands;
	const struct settings *settings; /* NULL if no file was read. */
	struct context_selection selection;
	struct source_options sources;
	const char *config;
	const char *output;
	const char *format;
	const char *by;
	const char *changed;
	const char **ignored;
	double fail_under;
	double fail_under_branches;
	double fail_under_file;
	uint64_t limit;
	uint64_t minimum;
	uint64_t depth;
	uint64_t bucket_size;
	bool markdown;
	bool all_missed;
	bool functions;
	bool branches;
	bool lines;
	bool fail_on_drop;
	bool quiet;
	bool no_config;
	bool help;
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
	size_t arguments_size;	/* If it has a struct of its own, which starts with these; or 0. */
	int failure_status;	/* After an error, unless `run` sets one. 0 means STATUS_ERROR. */
	bool yields_to_program; /* `covtrace NAME` runs one of that name on PATH, as it once did. */
	uint64_t default_limit;
	void (*write_details)(FILE *out); /* The end of its help, or NULL. */
	struct error *(*run)(const struct arguments *arguments, int *status);
};

extern const struct command record_command, doctor_command, annotate_command, baseline_command,
	diff_command, dump_command, export_command, merge_command, report_command, stack_command,
	tests_command, top_command, tree_command, why_command;

/* Recording, then the others in the order of the help, then NULL. */
extern const struct command *const commands[];

/* As its section of the settings is called. */
const char *command_name(const struct command *command);
/* Its own and the shared ones. The caller frees the array. */
struct command_option *command_options(const struct command *command);
/* Parses the words from the command's name on, runs it, and gives the exit status. */
int command_main(const struct command *command, int argc, char **argv);
/* Says the error, which it frees, or that standard output failed, and gives the exit status. */
int command_finish(const struct command *command, struct error *error, int status);

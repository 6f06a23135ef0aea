#include "report/text/why.h"
#include "cli/input.h"

static struct error *run(const struct arguments *arguments, int *status)
{
	(void)status;
	AUTO(free) char *name = NULL;
	struct why_question question = { .limit = arguments->limit };
	TRY(input_parse_place(arguments->operands[0], &name, &question.line));
	AUTO(profile_free) struct profile *profile = NULL;
	TRY(input_read_for_tally(arguments, 1, NEEDS_TESTS, &profile));
	/* A line that is asked for by name is answered for, although totals may leave it out. */
	struct source_options sources = arguments->sources;
	sources.keep_system_headers = sources.keep_exceptional = sources.ignore_exclusion_markers =
		true;
	sources.excluded_lines = sources.excluded_branches = sources.excluded_functions = NULL;
	sources.exclude_tests = false;
	AUTO(tally_free) struct tally *tally = tally_new(profile, &sources);
	TRY(tally_find_file(tally, name, &question.file));
	input_say_warnings(profile);
	input_say_fallbacks(tally);
	AUTO(source_close) struct source_text *source = input_open_source(question.file, &sources);
	question.source = source;
	return why_write(&(struct view){ .profile = profile, .options = &sources, .tally = tally },
			 &question, stdout);
}

static const struct command_option options[] = {
	{ 'n', "limit", "N", OPTION_NUMBER, ARGUMENT(limit),
	  "show the N busiest chains (20); 0 shows all" },
	{ 0 },
};

const struct command why_command = {
	.name = "why",
	.operands = "SOURCE:LINE [FILE]",
	.least_operands = 1,
	.most_operands = 2,
	.summary = "Which tests, callers and labels reached a line, and how often",
	.options = options,
	.groups = SOURCE_VIEW_OPTIONS,
	.default_limit = 20,
	.run = run,
};

#include "cli/diff_lines.h"
#include "cli/input.h"
#include "cli/settings.h"
#include "report/text/differences.h"

/* Settings may hold these for every command. */
static struct error *check_arguments(const struct arguments *arguments)
{
	const struct {
		const char *name;
		bool is_set;
	} of_lines[] = { { "changed", arguments->changed },
			 { "fail-on-drop", arguments->fail_on_drop },
			 { "markdown", arguments->markdown } };
	for (size_t i = 0; i < COUNT_OF(of_lines); i++)
		if (of_lines[i].is_set && !settings_gave(arguments->settings, of_lines[i].name))
			return error_new("--%s needs --lines", of_lines[i].name);
	return NULL;
}

static struct error *run(const struct arguments *arguments, int *status)
{
	if (arguments->lines)
		return diff_lines_run(arguments, status);
	TRY(check_arguments(arguments));
	AUTO(profile_free) struct profile *first = NULL;
	AUTO(profile_free) struct profile *second = NULL;
	TRY(input_read(arguments, 0, NEEDS_COUNTS, &first));
	TRY(input_read(arguments, 1, NEEDS_COUNTS, &second));
	struct profile_diff comparison = profile_compare(first, second);
	const struct profile *profiles[] = { first, second };
	differences_filter(&comparison, profiles, &arguments->sources);
	differences_write(&comparison, profiles, &arguments->sources, arguments->limit, stdout);
	if (arrlenu(comparison.differences))
		*status = STATUS_CHECK_FAILED;
	arrfree(comparison.differences);
	return NULL;
}

static void write_details(FILE *out)
{
	fputs("The status is 1 if they differ. A static and a dynamic profile are compared by "
	      "their sums,\n"
	      "and a --once profile by what was reached. Samples and labels are not compared.\n"
	      "With --lines, the files are BASE and HEAD, and the status is 1 only with "
	      "--fail-on-drop.\n",
	      out);
}

static const struct command_option options[] = {
	{ 0, "lines", NULL, OPTION_FLAG, ARGUMENT(lines),
	  "list the source that gained or lost coverage" },
	{ 0, "changed", "REV", OPTION_TEXT, ARGUMENT(changed),
	  "follow lines from REV, at which BASE was recorded" },
	{ 0, "fail-on-drop", NULL, OPTION_FLAG, ARGUMENT(fail_on_drop),
	  "fail if a line, branch or function lost its coverage" },
	{ 0, "markdown", NULL, OPTION_FLAG, ARGUMENT(markdown),
	  "write Markdown, as for a job summary" },
	{ 'n', "limit", "N", OPTION_NUMBER, ARGUMENT(limit),
	  "show N rows of each table (50); 0 shows all" },
	{ 0 },
};

const struct command diff_command = {
	.name = "diff",
	.operands = "FILE FILE",
	.least_operands = 2,
	.most_operands = 2,
	.summary = "Where two profiles' calls, counts or covered lines differ",
	.options = options,
	.groups = SOURCE_VIEW_OPTIONS,
	.default_limit = 50,
	.write_details = write_details,
	.run = run,
};

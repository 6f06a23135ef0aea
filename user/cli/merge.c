#include "profile/merge.h"
#include "base/output.h"
#include "base/terminal.h"
#include "cli/input.h"
#include "profile/deep.h"

/* It has no counts to lose. */
static bool is_baseline(const struct profile *profile)
{
	return profile->coverage == COVERAGE_DYNAMIC && arrlenu(profile->contexts) == 1;
}

/* Counts the files of each kind of coverage. Only one of them is in memory at a time. */
static struct error *add_files(struct merger *merger, const char **paths, size_t *kinds)
{
	FOR_EACH(path, paths) {
		terminal_progress("merging", path - paths, arrlenu(paths));
		AUTO(profile_free) struct profile *profile = NULL;
		TRY(deep_read(*path, &profile));
		kinds[profile->coverage] += !is_baseline(profile);
		merger_add(merger, profile);
	}
	return NULL;
}

static void say_what_is_lost(enum coverage coverage, const size_t *kinds)
{
	if (coverage == COVERAGE_STATIC && kinds[COVERAGE_DYNAMIC])
		terminal_say("warning: static and dynamic profiles give a static one, with no "
			     "counts for each context");
	if (coverage == COVERAGE_ONCE &&
	    kinds[COVERAGE_NONE] + kinds[COVERAGE_STATIC] + kinds[COVERAGE_DYNAMIC])
		terminal_say("warning: with a --once profile among them, the sum says only what "
			     "was reached");
	if (coverage != COVERAGE_NONE && kinds[COVERAGE_NONE])
		terminal_say("warning: the profiles that have no coverage add calls, but nothing "
			     "to the lines");
}

static struct error *run(const struct arguments *arguments, int *status)
{
	(void)status;
	if (!arguments->output)
		return error_new("merge needs -o OUT, the file for the sum");
	AUTO(output_close) struct output *output = NULL;
	TRY(output_open(arguments->output, &output));
	AUTO(merger_free) struct merger *merger = merger_new();
	size_t kinds[COVERAGE_ONCE + 1] = { 0 };
	struct error *error = add_files(merger, arguments->operands, kinds);
	terminal_progress("merging", 0, 0);
	TRY(error);
	AUTO(profile_free) struct profile *sum = merger_finish(merger);
	error = deep_write(sum, output_stream(output));
	if (error)
		return error_wrap(error, "%s", arguments->output);
	TRY(output_commit(output));
	say_what_is_lost(sum->coverage, kinds);
	if (!arguments->quiet)
		input_summarise(sum, arguments->output, &arguments->sources, NULL);
	return NULL;
}

static const struct command_option options[] = {
	{ 'o', "output", "OUT", OPTION_TEXT, ARGUMENT(output),
	  "where the sum goes; it may be one of the files" },
	{ 'q', "quiet", NULL, OPTION_FLAG, ARGUMENT(quiet), "no summary" },
	{ 0 },
};

const struct command merge_command = {
	.name = "merge",
	.operands = "-o OUT FILE...",
	.least_operands = 1,
	.most_operands = SIZE_MAX,
	.summary = "The sum of many profiles",
	.options = options,
	.run = run,
};

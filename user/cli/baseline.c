#include "baseline/baseline.h"
#include "base/output.h"
#include "cli/input.h"
#include "profile/deep.h"

static struct error *run(const struct arguments *arguments, int *status)
{
	(void)status;
	const char *path = arguments->output ?: "Deep.data";
	AUTO(output_close) struct output *output = NULL;
	TRY(output_open(path, &output));
	AUTO(merger_free) struct merger *merger = merger_new();
	TRY(baseline_add(merger, &(struct baseline_options){ .paths = arguments->operands,
							     .points = POINTS_ALL,
							     .coverage = COVERAGE_DYNAMIC,
							     .warn = input_warn }));
	AUTO(profile_free) struct profile *profile = merger_finish(merger);
	TRY(deep_write(profile, output_stream(output)));
	TRY(output_commit(output));
	if (!arguments->quiet)
		input_summarise(profile, path, &arguments->sources, NULL);
	return NULL;
}

static void write_details(FILE *out)
{
	fputs("PATH is a program, library, archive or object, or a folder that holds them.\n", out);
}

static const struct command_option options[] = {
	{ 'o', "output", "OUT", OPTION_TEXT, ARGUMENT(output), "write here, not to Deep.data" },
	{ 'q', "quiet", NULL, OPTION_FLAG, ARGUMENT(quiet), "no summary" },
	{ 0 },
};

const struct command baseline_command = {
	.name = "baseline",
	.operands = "PATH...",
	.least_operands = 1,
	.most_operands = SIZE_MAX,
	.summary = "A profile in which nothing has run, to merge with others",
	.options = options,
	.yields_to_program = true,
	.write_details = write_details,
	.run = run,
};

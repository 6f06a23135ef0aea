#include "report/text/annotate.h"
#include "cli/input.h"
#include "report/model/costs.h"

static struct error *run(const struct arguments *arguments, int *status)
{
	(void)status;
	AUTO(profile_free) struct profile *profile = NULL;
	TRY(input_read_for_tally(arguments, 1, NEEDS_COUNTS, &profile));
	struct annotate_options options = { .branches = arguments->branches };
	TRY(costs_choose(profile, arguments->by, &options.by));
	struct source_options sources = arguments->sources;
	sources.keep_system_headers = true;
	AUTO(tally_free) struct tally *tally = tally_new(profile, &sources);
	const struct tally_file *file;
	TRY(tally_find_file(tally, arguments->operands[0], &file));
	input_say_warnings(profile);
	input_say_fallbacks(tally);
	AUTO(source_close) struct source_text *source = input_open_source(file, &sources);
	annotate_write(&(struct view){ .profile = profile, .options = &sources, .tally = tally },
		       file, source, &options, stdout);
	return NULL;
}

static void write_details(FILE *out)
{
	fputs("SOURCE is a path, or the end of one. ##### marks a line that never ran, and ? one "
	      "that\n"
	      "was not measured.\n",
	      out);
}

static const struct command_option options[] = {
	{ 'b', "branches", NULL, OPTION_FLAG, ARGUMENT(branches),
	  "show the count of each branch arm" },
	{ 0, "by", "EVENT", OPTION_TEXT, ARGUMENT(by), "show each line's share of this event" },
	{ 0 },
};

const struct command annotate_command = {
	.name = "annotate",
	.operands = "SOURCE [FILE]",
	.least_operands = 1,
	.most_operands = 2,
	.summary = "The source with its counts",
	.options = options,
	.groups = SOURCE_VIEW_OPTIONS,
	.write_details = write_details,
	.run = run,
};

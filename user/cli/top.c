#include "report/text/top.h"
#include "cli/input.h"
#include "report/model/costs.h"

static struct error *run(const struct arguments *arguments, int *status)
{
	(void)status;
	AUTO(profile_free) struct profile *profile = NULL;
	TRY(input_read(arguments, 0, NEEDS_CONTEXTS, &profile));
	struct top_options options = { .limit = arguments->limit,
				       .minimum = arguments->minimum,
				       .bucket_size = arguments->bucket_size,
				       .ignored = arguments->ignored };
	TRY(costs_choose(profile, arguments->by, &options.by));
	input_say_warnings(profile);
	top_write(&(struct view){ .profile = profile, .options = &arguments->sources }, &options,
		  stdout);
	return NULL;
}

static const struct command_option options[] = {
	{ 0, "by", "calls|EVENT", OPTION_TEXT, ARGUMENT(by),
	  "what to rank by; the clock, if it has samples" },
	{ 'n', "limit", "N", OPTION_NUMBER, ARGUMENT(limit), "show N rows (20); 0 shows all" },
	{ 0, "min", "N", OPTION_NUMBER, ARGUMENT(minimum),
	  "hide rows under N, in calls or the event's unit" },
	{ 0, "ignore", "GLOB", OPTION_LIST, ARGUMENT(ignored),
	  "keep these functions out of rows and percentages" },
	{ 0, "bucket", "BYTES", OPTION_POSITIVE, ARGUMENT(bucket_size),
	  "rank ranges of addresses of this size" },
	{ 0 },
};

const struct command top_command = {
	.name = "top",
	.operands = "[FILE]",
	.most_operands = 1,
	.summary = "The busiest functions or addresses",
	.options = options,
	.groups = SELECTION_OPTIONS | PATH_OPTIONS,
	.default_limit = 20,
	.run = run,
};

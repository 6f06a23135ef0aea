#include "report/text/tree.h"
#include "cli/input.h"
#include "report/model/costs.h"

static struct error *run(const struct arguments *arguments, int *status)
{
	(void)status;
	AUTO(profile_free) struct profile *profile = NULL;
	TRY(input_read(arguments, 0, NEEDS_CONTEXTS, &profile));
	struct tree_options options = { .depth = arguments->depth, .minimum = arguments->minimum };
	TRY(costs_choose(profile, arguments->by, &options.by));
	input_say_warnings(profile);
	tree_write(&(struct view){ .profile = profile, .options = &arguments->sources }, &options,
		   stdout);
	return NULL;
}

static void write_details(FILE *out)
{
	fputs("A row marked (recursion) goes back to a context above it, whose calls include "
	      "these.\n",
	      out);
}

static const struct command_option options[] = {
	{ 0, "by", "calls|EVENT", OPTION_TEXT, ARGUMENT(by),
	  "the cost to show; the clock, if it has samples" },
	{ 'd', "depth", "N", OPTION_POSITIVE, ARGUMENT(depth), "show N levels" },
	{ 0, "min", "N", OPTION_NUMBER, ARGUMENT(minimum),
	  "hide contexts that cost under N with their callees" },
	{ 0 },
};

const struct command tree_command = {
	.name = "tree",
	.operands = "[FILE]",
	.most_operands = 1,
	.summary = "The calling contexts",
	.options = options,
	.groups = SELECTION_OPTIONS | PATH_OPTIONS,
	.write_details = write_details,
	.run = run,
};

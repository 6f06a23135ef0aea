#include "cli/input.h"
#include "report/text/differences.h"

static struct error *run(const struct arguments *arguments, int *status)
{
	AUTO(profile_free) struct profile *first = NULL;
	AUTO(profile_free) struct profile *second = NULL;
	TRY(input_read(arguments, 0, NEEDS_COUNTS, &first));
	TRY(input_read(arguments, 1, NEEDS_COUNTS, &second));
	struct comparison comparison = profile_compare(first, second);
	differences_write(&comparison, (const struct profile *[]){ first, second },
			  arguments->limit, stdout);
	if (arrlenu(comparison.differences))
		*status = STATUS_CHECK_FAILED;
	arrfree(comparison.differences);
	return NULL;
}

static void write_details(FILE *out)
{
	fputs("The status is 1 if they differ. A static and a dynamic profile are compared by "
	      "their sums,\n"
	      "and a --once profile by what was reached. Samples and labels are not compared.\n",
	      out);
}

static const struct command_option options[] = {
	{ 'n', "limit", "N", OPTION_NUMBER, ARGUMENT(limit),
	  "show N rows of each table (50); 0 shows all" },
	{ 0 },
};

const struct command diff_command = {
	.name = "diff",
	.operands = "FILE FILE",
	.least_operands = 2,
	.most_operands = 2,
	.summary = "Where two profiles' calls or counts differ",
	.options = options,
	.groups = SELECTION_OPTIONS,
	.default_limit = 50,
	.write_details = write_details,
	.run = run,
};

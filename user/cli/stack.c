#include "report/text/stack.h"
#include "base/output.h"
#include "cli/input.h"

static struct error *append_record(const struct profile *profile, const char *path)
{
	AUTO(free) char *record = NULL;
	size_t size = 0;
	FILE *stream = xopen_memstream(&record, &size);
	stack_write_record(profile, stream);
	fclose(stream);
	return output_append(path, record, size);
}

static struct error *run(const struct arguments *arguments, int *status)
{
	(void)status;
	AUTO(profile_free) struct profile *profile = NULL;
	TRY(input_read(arguments, 0, NEEDS_CONTEXTS, &profile));
	input_say_warnings(profile);
	if (arguments->output)
		TRY(append_record(profile, arguments->output));
	stack_write(&(struct view){ .profile = profile, .options = &arguments->sources },
		    arguments->limit, stdout);
	return NULL;
}

static const struct command_option options[] = {
	{ 0, "append", "TO", OPTION_TEXT, ARGUMENT(output),
	  "add the totals to this file, as a line of JSON" },
	{ 'n', "limit", "N", OPTION_NUMBER, ARGUMENT(limit),
	  "show N functions and N cycles (20); 0 shows all" },
	{ 0 },
};

const struct command stack_command = {
	.name = "stack",
	.operands = "[FILE]",
	.most_operands = 1,
	.summary = "Stack frames and recursion depth",
	.options = options,
	.groups = SELECTION_OPTIONS | PATH_OPTIONS,
	.default_limit = 20,
	.run = run,
};

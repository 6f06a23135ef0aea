#include "base/output.h"
#include "base/suggest.h"
#include "cli/input.h"
#include "report/export/formats.h"

#include <string.h>

static struct error *find_format(const char *name, const struct report_format **out)
{
	static const char remedy[] = "`covtrace export --help` lists them";
	if (!name)
		return error_new("export needs -f and a format; %s", remedy);
	struct suggestion suggestion = { .typed = name };
	for (*out = report_formats; (*out)->name; ++*out) {
		if (strcmp((*out)->name, name) == 0)
			return NULL;
		suggestion_offer(&suggestion, (*out)->name);
	}
	AUTO(free) char *advice = suggestion_text(&suggestion, "", remedy);
	return error_new("there is no format '%s'; %s", name, advice);
}

static struct error *run(const struct arguments *arguments, int *status)
{
	(void)status;
	const struct report_format *format = NULL;
	TRY(find_format(arguments->format, &format));
	AUTO(output_close) struct output *output = NULL;
	if (arguments->output && strcmp(arguments->output, "-") != 0)
		TRY(output_open(arguments->output, &output));
	AUTO(profile_free) struct profile *profile = NULL;
	TRY(format->input == FROM_TALLY ? input_read_for_tally(arguments, 0, NEEDS_TESTS, &profile)
					: input_read(arguments, 0, NEEDS_COUNTS, &profile));
	if (format->input == FROM_CONTEXTS && profile->coverage == COVERAGE_ONCE)
		return error_new("this format needs calls and contexts; record without --once");
	AUTO(tally_free) struct tally *tally = NULL;
	if (format->input == FROM_TALLY) {
		tally = tally_new(profile, &arguments->sources);
		input_say_warnings(profile);
		input_check_sources(tally, &arguments->sources);
	}
	TRY(format->write(&(struct view){ profile, &arguments->sources, tally, arguments->by,
					  &arguments->selection },
			  output ? output_stream(output) : stdout));
	return output ? output_commit(output) : NULL;
}

static void write_details(FILE *out)
{
	fputs("Formats:\n", out);
	for (const struct report_format *format = report_formats; format->name; format++)
		fprintf(out, "  %-10s %s\n", format->name, format->summary);
}

static const struct command_option options[] = {
	{ 'f', "format", "FORMAT", OPTION_TEXT, ARGUMENT(format), "one of the formats below" },
	{ 'o', "output", "OUT", OPTION_TEXT, ARGUMENT(output),
	  "write here, not to standard output" },
	{ 0, "by", "calls|EVENT", OPTION_TEXT, ARGUMENT(by),
	  "the measure of folded stacks; the clock, if it has samples" },
	{ 0 },
};

const struct command export_command = {
	.name = "export",
	.operands = "-f FORMAT [FILE]",
	.most_operands = 1,
	.summary = "The profile in another tool's format",
	.options = options,
	.groups = SOURCE_VIEW_OPTIONS,
	.write_details = write_details,
	.run = run,
};

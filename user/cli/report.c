#include "base/terminal.h"
#include "base/text.h"
#include "cli/input.h"
#include "report/model/changed.h"
#include "report/text/crash.h"
#include "report/text/overview.h"

#include <inttypes.h>

/* A figure that is exactly at the threshold passes, whatever the rounding of its decimals. */
static bool passes(const char *noun, struct ratio ratio, double threshold)
{
	if (100.0 * (double)ratio.reached + 1e-6 >= threshold * (double)ratio.total)
		return true;
	terminal_say("%s of the %s were reached, which is under %g%%",
		     text_percent(ratio.reached, ratio.total).text, noun, threshold);
	return false;
}

static bool files_pass(const struct tally *tally, double threshold)
{
	bool all_pass = true;
	FOR_EACH(file, tally->files) {
		AUTO(free) char *noun = xasprintf("lines of %s", file->source.name);
		all_pass &= passes(noun, file->totals.lines, threshold);
	}
	return all_pass;
}

/* A change that touches no code passes, but a profile that measured nothing does not. */
static bool passes_gates(const struct arguments *arguments, const struct totals *whole,
			 const struct tally *shown)
{
	bool lacks_lines = (arguments->fail_under > 0 || arguments->fail_under_file > 0) &&
			   !whole->lines.total;
	bool lacks_branches =
		arguments->fail_under_branches > 0 && !whole->lines.total && !whole->branches.total;
	if (lacks_lines || lacks_branches) {
		terminal_say("no %s were measured, so the check fails",
			     lacks_lines ? "lines" : "branches");
		return false;
	}
	uint64_t open = shown->totals.lines.unmeasured;
	if (open && arguments->changed &&
	    (arguments->fail_under > 0 || arguments->fail_under_file > 0))
		terminal_say("the check leaves out %" PRIu64
			     " open line%s of the change; a build with -O0 can tell more",
			     open, plural(open));
	bool all_pass = files_pass(shown, arguments->fail_under_file);
	all_pass &= passes("lines", shown->totals.lines, arguments->fail_under);
	all_pass &= passes("branches", shown->totals.branches, arguments->fail_under_branches);
	return all_pass;
}

static struct error *keep_changed(struct tally *tally, const struct arguments *arguments)
{
	AUTO(free) char *root = source_root(&arguments->sources);
	AUTO(changes_free) struct changes *changes = NULL;
	TRY(changes_read(root, arguments->changed, &changes));
	char **unknown = NULL;
	struct error *error = tally_keep_changed(tally, changes, &arguments->sources, &unknown);
	for (size_t i = 0; !error && i < arrlenu(unknown); i++)
		terminal_say(
			"%s has changed code that is in no program of the profile, and so counts "
			"as missed; test it, or leave it out with --exclude '%s' or "
			"LCOV_EXCL markers",
			unknown[i], unknown[i]);
	strings_free(unknown);
	return error;
}

static struct error *run(const struct arguments *arguments, int *status)
{
	AUTO(profile_free) struct profile *profile = NULL;
	TRY(input_read_for_tally(arguments, 0, NEEDS_COUNTS, &profile));
	struct source_options sources = arguments->changed
						? options_without_exclusions(&arguments->sources)
						: arguments->sources;
	sources.only_totals = true;
	AUTO(tally_free) struct tally *tally = tally_new(profile, &sources);
	struct totals whole = tally->totals;
	input_say_warnings(profile);
	input_check_sources(tally, &arguments->sources);
	crashes_write(profile, stderr);
	if (arguments->changed)
		TRY(keep_changed(tally, arguments));
	struct overview_options options = { arguments->markdown,
					    arguments->all_missed || arguments->changed,
					    arguments->functions };
	overview_write(&(struct view){ .profile = profile,
				       .options = &arguments->sources,
				       .tally = tally },
		       &options, stdout);
	if (!passes_gates(arguments, &whole, tally))
		*status = STATUS_CHECK_FAILED;
	leave_to_exit(TAKE(tally));
	leave_to_exit(TAKE(profile));
	return NULL;
}

static void write_details(FILE *out)
{
	fputs("The last line has this form, and the status is 1 if a check fails:\n"
	      "  TOTAL lines 80.0% (8/10) branches 50.0% (2/4) functions 100.0% (3/3)\n",
	      out);
}

static const struct command_option options[] = {
	{ 0, "fail-under", "N", OPTION_PERCENT, ARGUMENT(fail_under),
	  "fail if under N% of the lines were reached" },
	{ 0, "fail-under-branches", "N", OPTION_PERCENT, ARGUMENT(fail_under_branches),
	  "fail if under N% of the branches were taken" },
	{ 0, "fail-under-file", "N", OPTION_PERCENT, ARGUMENT(fail_under_file),
	  "fail if any file has under N% of its lines reached" },
	{ 0, "changed", "REV", OPTION_TEXT, ARGUMENT(changed),
	  "count only the lines that have changed since REV" },
	{ 0, "markdown", NULL, OPTION_FLAG, ARGUMENT(markdown),
	  "write Markdown, as for a job summary" },
	{ 0, "missed", NULL, OPTION_FLAG, ARGUMENT(all_missed),
	  "list all missed lines, not only the first few" },
	{ 0, "functions", NULL, OPTION_FLAG, ARGUMENT(functions),
	  "list each function with its calls" },
	{ 0 },
};

const struct command report_command = {
	.name = "report",
	.operands = "[FILE]",
	.most_operands = 1,
	.summary = "Lines, branches and functions for each source file",
	.options = options,
	.groups = SOURCE_VIEW_OPTIONS,
	.write_details = write_details,
	.run = run,
};

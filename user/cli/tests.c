#include "report/text/tests.h"
#include "base/suggest.h"
#include "base/terminal.h"
#include "cli/input.h"
#include "impact/impact.h"
#include "report/model/changed.h"
#include "suite/minimal.h"

#include <string.h>

struct tests_arguments {
	struct arguments common;
	const char *reaching;
	bool minimal;
};

#define TESTS(field) offsetof(struct tests_arguments, field)

/* *out is NULL for the table and for names. */
static struct error *find_format(const char *name, const struct framework **out)
{
	if (!name || strcmp(name, "names") == 0)
		return NULL;
	*out = framework_named(name);
	if (*out && (*out)->filter)
		return NULL;
	struct suggestion suggestion = { .typed = name };
	suggestion_offer(&suggestion, "names");
	FOR_EACH_FRAMEWORK(framework)
	if (framework->filter)
		suggestion_offer(&suggestion, framework->name);
	AUTO(free)
	char *advice = suggestion_text(&suggestion, "", "`covtrace tests --help` lists them");
	return error_new("there is no format '%s'; %s", name, advice);
}

static struct error *check_profile(const struct tests_arguments *arguments,
				   const struct profile *profile, const struct framework *framework)
{
	const struct arguments *common = &arguments->common;
	TRY(tests_check_present(profile));
	bool needs_counts =
		arguments->reaching || arguments->minimal || common->changed || !common->format;
	if (needs_counts && profile->coverage != COVERAGE_DYNAMIC)
		return error_new(
			"what a test reaches needs counts for each context; record without %s",
			profile->coverage == COVERAGE_STATIC ? "--static" : "--no-coverage");
	if (!framework || tests_use_framework(profile, framework->name))
		return NULL;
	return error_new("the profile has no tests of %s; record a run of it, or use -f names",
			 framework->name);
}

static struct error *choose_reaching(const struct view *view, const struct suite_reach *reach,
				     const char *place, struct suite_choice *choice)
{
	AUTO(free) char *name = NULL;
	uint32_t line = 0;
	const struct tally_file *file = NULL;
	TRY(input_parse_place(place, &name, &line));
	TRY(tally_find_file(view->tally, name, &file));
	uint32_t slot = suite_line_slot(reach, view->tally, file, line);
	if (slot == NO_INDEX)
		return tally_error_no_code(file, line);
	bool is_shared = false, is_doubtful = false;
	FOR_EACH(test, view->profile->tests) {
		uint32_t index = test - view->profile->tests;
		const struct slot_count *found = suite_reach_at(reach, index, slot);
		choice->is_chosen[index] = found;
		is_shared |= found && !test_is_named(test);
		is_doubtful |= found && !found->count;
	}
	if (is_shared)
		terminal_say(
			"it ran in work that no one test owns, which counts for all that share it");
	if (is_doubtful)
		terminal_say(
			"the optimised code leaves it open for some tests, which are listed too");
	return NULL;
}

static struct error *keep_only_named(struct suite_choice *choice, const char **globs)
{
	AUTO(free) bool *is_named = NULL;
	TRY(tests_matching(choice->profile, globs, &is_named));
	for (size_t test = 0; test < arrlenu(choice->profile->tests); test++)
		choice->is_chosen[test] &= is_named[test];
	for (size_t test = arrlenu(choice->profile->tests); test-- > ROOT_TEST + 1;)
		choice->is_chosen[choice->profile->tests[test].parent] |= choice->is_chosen[test];
	return NULL;
}

static void write_names(const struct test_choice *names)
{
	AUTO(arrfree) char **unescaped = NULL;
	AUTO(arrfree) const char **all = NULL;
	FOR_EACH(name, names->chosen)
		arrput(all, *name);
	FOR_EACH(glob, names->new_globs) {
		char *name = xstrdup(*glob), *end = name;
		for (const char *at = *glob; *at; at++)
			*end++ = *(at += *at == '\\' && at[1]);
		*end = 0;
		arrput(unescaped, name);
		arrput(all, name);
	}
	ARRAY_SORT(all, text_compare_at);
	FOR_EACH(name, all) {
		text_write(*name, stdout);
		putchar('\n');
	}
	FOR_EACH(name, unescaped)
		free(*name);
}

static void write_filter(struct suite_choice *choice, const struct framework *framework,
			 const struct test_choice *names)
{
	bool is_too_long;
	AUTO(free) char *filter = filter_for(framework->filter, names, &is_too_long);
	size_t foreign = suite_choice_count_foreign(choice, framework);
	if (is_too_long)
		terminal_say(
			"warning: a filter for %zu tests would be too long, so this one runs all",
			arrlenu(names->chosen));
	if (foreign)
		terminal_say(
			"warning: %zu of the chosen tests are not run by %s; -f names lists all",
			foreign, framework->name);
	puts(filter);
}

static void write_choice(struct suite_choice *choice, const struct framework *framework)
{
	struct test_choice names = suite_choice_names(choice, framework);
	if (framework)
		write_filter(choice, framework, &names);
	else
		write_names(&names);
	test_choice_release(&names);
}

static void say_how_many(struct suite_choice *choice)
{
	struct test_choice names = suite_choice_names(choice, NULL);
	size_t chosen = arrlenu(names.chosen), all = chosen + arrlenu(names.others);
	AUTO(free) char *added = xasprintf(", and %zu new", arrlenu(names.new_globs));
	terminal_say("chose %s of %s test%s%s", text_grouped(chosen).text, text_grouped(all).text,
		     plural(all), names.new_globs ? added : "");
	test_choice_release(&names);
}

static struct error *choose(const struct tests_arguments *arguments, const struct view *view,
			    const struct suite_reach *reach, struct suite_choice *choice)
{
	if (arguments->reaching)
		return choose_reaching(view, reach, arguments->reaching, choice);
	if (arguments->minimal) {
		free(choice->is_chosen);
		choice->is_chosen = suite_minimal(reach);
	} else if (!arguments->common.changed) {
		choice->is_chosen[ROOT_TEST] = true;
	}
	return NULL;
}

static struct error *answer(const struct tests_arguments *arguments, struct arguments *common,
			    const struct framework *framework, struct changes *changes)
{
	AUTO(profile_free) struct profile *profile = NULL;
	TRY(input_read(common, 0, NEEDS_TESTS, &profile));
	struct error *error = check_profile(arguments, profile, framework);
	if (error)
		return error_wrap(error, "%s", input_path(common, 0));
	input_say_warnings(profile);
	bool needs_reach = arguments->reaching || arguments->minimal || !common->format;
	AUTO(tally_free)
	struct tally *tally = needs_reach || changes ? tally_new(profile, &common->sources) : NULL;
	struct view view = { .profile = profile, .options = &common->sources, .tally = tally };
	AUTO(suite_reach_free)
	struct suite_reach *reach = needs_reach ? suite_reach_new(&view) : NULL;
	AUTO(suite_choice_release) struct suite_choice choice = suite_choice_new(profile);
	if (changes) {
		TRY(tally_check_checkout(tally, &common->sources, changes->top));
		TRY(impact_choose(
			&view,
			&(struct impact_request){ changes, input_path(common, 0), common->ignored },
			&choice));
	}
	TRY(choose(arguments, &view, reach, &choice));
	suite_choice_spread(&choice);
	if (arguments->common.selection.tests)
		TRY(keep_only_named(&choice, arguments->common.selection.tests));
	if (changes || arguments->minimal || arguments->reaching)
		say_how_many(&choice);
	if (common->format)
		write_choice(&choice, framework);
	else
		tests_write_table(reach, &choice, stdout);
	return NULL;
}

static struct error *run(const struct arguments *common, int *status)
{
	(void)status;
	const struct tests_arguments *arguments = (const struct tests_arguments *)common;
	if (!!arguments->reaching + arguments->minimal + !!common->changed > 1)
		return error_new("choose one of --reaching, --changed and --minimal");
	const struct framework *framework = NULL;
	TRY(find_format(common->format, &framework));
	struct arguments adapted = *common;
	/* What a filter leaves out of a report can still break a test. */
	if (arguments->reaching || common->changed) {
		adapted.sources = options_without_exclusions(&common->sources);
		adapted.sources.includes = adapted.sources.excludes = NULL;
		adapted.sources.keep_exceptional = true;
		adapted.sources.keep_system_headers = arguments->reaching;
	}
	/* Each case alone reaches its own code, so none could be left out. */
	adapted.sources.exclude_tests |= arguments->minimal;
	adapted.selection.tests = NULL;
	AUTO(changes_free) struct changes *changes = NULL;
	AUTO(impact_overlay_free) struct source_overlay *overlay = NULL;
	if (common->changed) {
		AUTO(free) char *root = source_root(&common->sources);
		TRY(changes_read(root, common->changed, &changes));
		TRY(impact_read_old_sources(changes, &overlay));
		adapted.sources.overlay = overlay;
	}
	return answer(arguments, &adapted, framework, changes);
}

static void write_details(FILE *out)
{
	fputs("Formats, with where each goes:\n  names      one on each line, sorted\n", out);
	FOR_EACH_FRAMEWORK(framework)
	if (framework->filter)
		fprintf(out, "  %-10s %s\n", framework->name, framework->filter->usage);
}

static const struct command_option options[] = {
	{ 0, "reaching", "SOURCE:LINE", OPTION_TEXT, TESTS(reaching),
	  "only the tests that reach this line" },
	{ 0, "changed", "REV", OPTION_TEXT, ARGUMENT(changed),
	  "only those that the change needs; FILE was recorded at REV" },
	{ 0, "ignore", "GLOB", OPTION_LIST, ARGUMENT(ignored),
	  "with --changed, take these files to affect no test" },
	{ 0, "minimal", NULL, OPTION_FLAG, TESTS(minimal),
	  "only a small set that reaches all that the suite does" },
	{ 'f', "format", "FORMAT", OPTION_TEXT, ARGUMENT(format),
	  "one of the formats below, in place of the table" },
	{ 0 },
};

const struct command tests_command = {
	.name = "tests",
	.operands = "[FILE]",
	.most_operands = 1,
	.summary = "The test cases: all, or those that a line or a change needs",
	.options = options,
	.groups = SOURCE_VIEW_OPTIONS,
	.arguments_size = sizeof(struct tests_arguments),
	.yields_to_program = true,
	.write_details = write_details,
	.run = run,
};

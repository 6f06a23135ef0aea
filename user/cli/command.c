#include "cli/command.h"

#include "base/suggest.h"
#include "base/terminal.h"
#include "base/text.h"
#include "cli/settings.h"
#include "source/finder.h"
#include "source/syntax/reader.h"

#include <getopt.h>
#include <string.h>

/* What getopt returns for a long option is this plus its place in the list. */
enum {
	FIRST_LONG_OPTION = 256
};

const struct command *const commands[] = {
	&record_command,   &report_command, &annotate_command, &why_command,	&tests_command,
	&top_command,	   &tree_command,   &stack_command,    &diff_command,	&merge_command,
	&baseline_command, &export_command, &dump_command,     &doctor_command, NULL,
};

static const struct {
	unsigned group; /* 0 for every command. */
	struct command_option option;
} shared_options[] = {
	{ SELECTION_OPTIONS,
	  { 0, "label", "NAME", OPTION_LIST, ARGUMENT(selection.labels),
	    "keep only the contexts with this label" } },
	{ SELECTION_OPTIONS,
	  { 0, "test", "GLOB", OPTION_LIST, ARGUMENT(selection.tests),
	    "keep only what these tests reached" } },
	{ SELECTION_OPTIONS,
	  { 0, "under", "FUNCTION", OPTION_LIST, ARGUMENT(selection.functions),
	    "keep only what ran in or under this function" } },
	{ FILTER_OPTIONS,
	  { 0, "include", "GLOB", OPTION_LIST, ARGUMENT(sources.includes),
	    "keep only these sources, even if they are not the project's" } },
	{ FILTER_OPTIONS,
	  { 0, "exclude", "GLOB", OPTION_LIST, ARGUMENT(sources.excludes),
	    "leave out these sources" } },
	{ FILTER_OPTIONS,
	  { 0, "exclude-lines", "REGEX", OPTION_REGEX, ARGUMENT(sources.excluded_lines),
	    "leave out the lines whose text matches" } },
	{ FILTER_OPTIONS,
	  { 0, "exclude-branches", "REGEX", OPTION_REGEX, ARGUMENT(sources.excluded_branches),
	    "leave out the branches of such lines" } },
	{ FILTER_OPTIONS,
	  { 0, "exclude-function", "GLOB", OPTION_LIST, ARGUMENT(sources.excluded_functions),
	    "leave out these functions" } },
	{ FILTER_OPTIONS,
	  { 0, "exclude-tests", NULL, OPTION_FLAG, ARGUMENT(sources.exclude_tests),
	    "leave out the test cases' own code" } },
	{ PATH_OPTIONS,
	  { 0, "root", "DIR", OPTION_TEXT, ARGUMENT(sources.root),
	    "name sources from here, not from the current folder" } },
	{ PATH_OPTIONS,
	  { 0, "map-path", "OLD=NEW", OPTION_MAP, ARGUMENT(sources.path_maps),
	    "find the sources of folder OLD in NEW" } },
	{ FILTER_OPTIONS,
	  { 0, "exceptions", NULL, OPTION_FLAG, ARGUMENT(sources.keep_exceptional),
	    "count the code that exists only for exceptions" } },
	{ FILTER_OPTIONS,
	  { 0, "machine-branches", NULL, OPTION_FLAG, ARGUMENT(sources.machine_branches),
	    "every jump of the machine code, in place of the source's decisions" } },
	{ FILTER_OPTIONS,
	  { 0, "no-exclusions", NULL, OPTION_FLAG, ARGUMENT(sources.ignore_exclusion_markers),
	    "disregard LCOV_EXCL and GCOVR_EXCL markers" } },
	{ 0,
	  { 0, "config", "FILE", OPTION_TEXT, ARGUMENT(config),
	    "take settings from here, not from covtrace.cfg" } },
	{ 0, { 0, "no-config", NULL, OPTION_FLAG, ARGUMENT(no_config), "read no settings" } },
	{ 0, { 'h', "help", NULL, OPTION_FLAG, ARGUMENT(help), "show this help" } },
};

const char *command_name(const struct command *command)
{
	return command->name ?: "record";
}

struct command_option *command_options(const struct command *command)
{
	struct command_option *options = NULL;
	for (const struct command_option *own = command->options; own && own->name; own++)
		arrput(options, *own);
	for (size_t i = 0; i < COUNT_OF(shared_options); i++)
		if (!shared_options[i].group || shared_options[i].group & command->groups)
			arrput(options, shared_options[i].option);
	return options;
}

/* As it is typed. */
static struct brief full_name(const struct command *command)
{
	struct brief name;
	snprintf(name.text, sizeof(name.text), "covtrace%s%s", command->name ? " " : "",
		 command->name ?: "");
	return name;
}

static void write_help(const struct command *command, const struct command_option *options,
		       FILE *out)
{
	fprintf(out, "usage: %s [OPTION...] %s\n\n%s.\n\n", full_name(command).text,
		command->operands, command->summary);
	FOR_EACH(option, options) {
		AUTO(free) char *spelling = xasprintf("--%s %s", option->name, option->value ?: "");
		fprintf(out, "  %c%c%c %-24s %s\n", option->letter ? '-' : ' ',
			option->letter ?: ' ', option->letter ? ',' : ' ', spelling, option->help);
	}
	if (strstr(command->operands, "[FILE]"))
		fputs("\nFILE is Deep.data unless it is given.\n", out);
	if (command->write_details) {
		fputc('\n', out);
		command->write_details(out);
	}
}

static const struct command_option *option_for(const struct command_option *options, int code)
{
	FOR_EACH(option, options)
		if (code == FIRST_LONG_OPTION + (option - options) ||
		    (code && code == option->letter))
			return option;
	return NULL;
}

/* `word` is the one at which getopt gave up. */
static struct error *error_bad_option(const struct command *command,
				      const struct command_option *options, const char *word)
{
	const struct command_option *known = option_for(options, optopt);
	if (known)
		return error_new("--%s %s %s", known->name, known->value ? "needs" : "takes",
				 known->value ?: "no value");
	AUTO(free)
	char *typed = optopt ? xasprintf("-%c", optopt)
			     : xasprintf("%.*s", (int)strcspn(word, "="), word);
	struct suggestion suggestion = { .typed = typed + strspn(typed, "-") };
	FOR_EACH(option, options)
		suggestion_offer(&suggestion, option->name);
	AUTO(free) char *help = xasprintf("see `%s --help`", full_name(command).text);
	AUTO(free) char *remedy = suggestion_text(&suggestion, "--", help);
	return error_new("%s has no option '%s'; %s", command->name ?: "recording", typed, remedy);
}

/* Adds the name of each option that it finds to *given. */
static struct error *parse(const struct command *command, const struct command_option *options,
			   int argc, char **argv, struct arguments *arguments, const char ***given)
{
	AUTO(arrfree) struct option *long_options = NULL;
	AUTO(arrfree) char *letters = NULL;
	if (!command->name)
		arrput(letters, '+');
	FOR_EACH(option, options) {
		struct option entry = { option->name, option->value != NULL, NULL,
					FIRST_LONG_OPTION + (option - options) };
		arrput(long_options, entry);
		if (option->letter)
			arrput(letters, option->letter);
		if (option->letter && option->value)
			arrput(letters, ':');
	}
	arrput(long_options, (struct option){ 0 });
	arrput(letters, '\0');
	opterr = 0;
	for (int code; (code = getopt_long(argc, argv, letters, long_options, NULL)) != -1;) {
		const struct command_option *option = option_for(options, code);
		if (!option)
			return error_bad_option(command, options, argv[optind - 1]);
		TRY(option_store(option, optarg, arguments));
		arrput(*given, option->name);
	}
	for (int i = optind; i < argc; i++)
		arrput(arguments->operands, argv[i]);
	return NULL;
}

static struct error *parse_and_run(const struct command *command,
				   const struct command_option *options, int argc, char **argv,
				   struct arguments *arguments, int *status)
{
	AUTO(arrfree) const char **given = NULL;
	TRY(parse(command, options, argc, argv, arguments, &given));
	if (arguments->help) {
		write_help(command, options, stdout);
		return NULL;
	}
	size_t count = arrlenu(arguments->operands);
	if (count < command->least_operands || count > command->most_operands)
		return error_new("usage: covtrace %s [OPTION...] %s; to trace a program named %s, "
				 "put -- before it",
				 command->name, command->operands, command->name);
	AUTO(settings_free) struct settings *settings = NULL;
	TRY(settings_apply(command, given, arguments, &settings));
	arguments->settings = settings;
	AUTO(source_finder_free) struct source_finder *finder = source_finder_new();
	arguments->sources.finder = finder;
	AUTO(syntax_reader_free) struct syntax_reader *read_ahead = NULL;
	arguments->sources.read_ahead = &read_ahead;
	return command->run(arguments, status);
}

static int failure_status(const struct command *command)
{
	return command->failure_status ?: STATUS_ERROR;
}

int command_finish(const struct command *command, struct error *error, int status)
{
	if (!error && (fflush(stdout) != 0 || ferror(stdout))) {
		error = error_from_errno("cannot write to standard output");
		status = 0;
	}
	if (!error)
		return status;
	terminal_say("%s", error->message);
	error_free(error);
	return status ?: failure_status(command);
}

int command_main(const struct command *command, int argc, char **argv)
{
	alloc_set_failure_status(failure_status(command));
	AUTO(arrfree) struct command_option *options = command_options(command);
	AUTO(free)
	struct arguments *arguments = xcalloc(1, command->arguments_size ?: sizeof(*arguments));
	arguments->limit = command->default_limit;
	int status = 0;
	struct error *error = parse_and_run(command, options, argc, argv, arguments, &status);
	arrfree(arguments->operands);
	FOR_EACH(option, options)
		option_release(option, arguments);
	return command_finish(command, error, status);
}

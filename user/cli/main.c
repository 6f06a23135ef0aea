/* The first word chooses a command. Anything else is a program to record, with its options. */
#include "base/suggest.h"
#include "base/terminal.h"
#include "base/version.h"
#include "cli/command.h"
#include "record/launch.h"
#include "record/recording.h"

#include <string.h>
#include <unistd.h>

#define FOR_EACH_NAMED(command)                                                                    \
	for (const struct command *const *command = commands + 1; *command; command++)

/* Recording explains its own options; the other commands follow. */
static int show_help(char *program)
{
	int status = command_main(&record_command, 2, (char *[]){ program, "--help", NULL });
	if (status)
		return status;
	puts("\nCommands, each with its own --help:");
	FOR_EACH_NAMED(command)
		printf("  %-9s %s\n", (*command)->name, (*command)->summary);
	puts("\nTo record a program that has the name of a command, put -- before it.");
	return command_finish(&record_command, NULL, 0);
}

static int show_version(void)
{
	puts("covtrace " COVTRACE_VERSION);
	return command_finish(&record_command, NULL, 0);
}

static bool is_on_path(const char *word)
{
	AUTO(free) char *path = NULL;
	int status = 0;
	error_free(launch_find_program(word, &path, &status));
	return path;
}

static bool names_program(const char *word)
{
	AUTO(free) char *path = NULL;
	int status = 0;
	error_free(launch_find_program(word, &path, &status));
	return status != EXIT_NOT_FOUND || access(word, X_OK) == 0;
}

/* The command that the word resembles, unless the word is an option or names a program. */
static const char *intended_command(const char *word)
{
	if (*word == '-' || strchr(word, '/'))
		return NULL;
	struct suggestion suggestion = { .typed = word };
	FOR_EACH_NAMED(command)
		suggestion_offer(&suggestion, (*command)->name);
	return suggestion.best && !names_program(word) ? suggestion.best : NULL;
}

static const struct command *find_command(const char *name)
{
	FOR_EACH_NAMED(command)
		if (strcmp(name, (*command)->name) == 0)
			return *command;
	return NULL;
}

int main(int argc, char **argv)
{
	alloc_tune();
	const char *word = argc > 1 ? argv[1] : "--";
	bool asks_help =
		strcmp(word, "help") == 0 || strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
	if (asks_help && argc > 2 && find_command(argv[2]))
		return command_main(find_command(argv[2]), 2,
				    (char *[]){ argv[2], "--help", NULL });
	if (asks_help)
		return show_help(argv[0]);
	const struct command *command = find_command(word);
	if (command && !(command->yields_to_program && is_on_path(word)))
		return command_main(command, argc - 1, argv + 1);
	if (strcmp(word, "--version") == 0)
		return show_version();
	const char *intended = intended_command(word);
	if (!intended)
		return command_main(&record_command, argc, argv);
	terminal_say("there is no command or program '%s'; did you mean '%s'?", word, intended);
	return EXIT_NOT_FOUND;
}

/*
 * CMake lists its tests' commands in scripts, one for each build folder. They are generated, and
 * use few commands. Every branch of a condition is read, which lists all configurations.
 */
#include "frameworks/cmake_script.h"
#include "frameworks/commands.h"

#include <string.h>
#include <strings.h>

enum {
	MOST_SCRIPTS = 100000,
	DEEPEST = 64,
};

struct listing {
	struct test_command *commands;
	size_t scripts;
	int depth;
};

static char *path_from(const char *folder, const char *path)
{
	return *path == '/' ? xstrdup(path) : xasprintf("%s/%s", folder, path);
}

static void add_test(struct listing *listing, char **words, const char *folder)
{
	struct test_command command = { .name = xstrdup(words[1]), .folder = xstrdup(folder) };
	for (size_t i = 2; i < arrlenu(words); i++)
		arrput(command.words, xstrdup(words[i]));
	arrput(listing->commands, command);
}

static void set_property(struct test_command *command, const char *name, char *value)
{
	if (strcmp(name, "WORKING_DIRECTORY") == 0) {
		free(command->folder);
		command->folder = xstrdup(value);
	} else if (strcmp(name, "ENVIRONMENT") == 0) {
		for (char *variable; (variable = strsep(&value, ";"));)
			arrput(command->variables, xstrdup(variable));
	}
}

/* CMake sets a test's properties straight after it adds the test. */
static void set_properties(struct listing *listing, char **words)
{
	if (!listing->commands || strcmp(arrlast(listing->commands).name, words[1]) != 0)
		return;
	for (size_t i = 3; i + 1 < arrlenu(words); i += 2)
		set_property(&arrlast(listing->commands), words[i], words[i + 1]);
}

static void read_script(struct listing *listing, const char *path, const char *folder);

static void read_folder(struct listing *listing, const char *folder)
{
	AUTO(free) char *path = path_from(folder, "CTestTestfile.cmake");
	read_script(listing, path, folder);
}

static void run_command(struct listing *listing, char **words, const char *folder)
{
	if (arrlenu(words) < 2)
		return;
	AUTO(free) char *path = path_from(folder, words[1]);
	if (strcasecmp(words[0], "add_test") == 0)
		add_test(listing, words, folder);
	else if (strcasecmp(words[0], "set_tests_properties") == 0)
		set_properties(listing, words);
	else if (strcasecmp(words[0], "include") == 0)
		read_script(listing, path, folder);
	else if (strcasecmp(words[0], "subdirs") == 0)
		read_folder(listing, path);
}

static void read_script(struct listing *listing, const char *path, const char *folder)
{
	if (listing->depth == DEEPEST || listing->scripts++ > MOST_SCRIPTS)
		return;
	AUTO(arrfree) char *text = commands_load_file(path);
	const char *rest = text ?: "";
	listing->depth++;
	for (char **words; (words = cmake_next_command(&rest)); strings_free(words))
		run_command(listing, words, folder);
	listing->depth--;
}

static struct test_command *list_commands(const char *folder)
{
	struct listing listing = { 0 };
	read_folder(&listing, folder);
	return listing.commands;
}

/* Its regular expressions compile to at most 32,767 bytes, and a longer one matches nothing. */
static const struct filter_syntax filter = {
	.usage = "ctest -R FILTER",
	.only = { "^(", .between = "|", .end = ")$" },
	.everything = ".",
	.nothing = "^" NO_TEST_NAME "$",
	.escaped = "\\^$.[]|()?*+",
	.wildcard = ".*",
	.longest = 16000,
};

const struct framework ctest_framework = {
	.name = "ctest",
	.program = "ctest",
	.log = "/Testing/Temporary/",
	.list_commands = list_commands,
	.filter = &filter,
};

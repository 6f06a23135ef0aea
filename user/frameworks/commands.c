#include "frameworks/commands.h"

#include "base/file.h"
#include "linux/procfs.h"

#include <string.h>
#include <sys/stat.h>

struct command_list {
	int runner; /* Its process. */
	const struct framework *framework;
	struct test_command *commands;
};

/* What a command is compared with. */
struct started {
	int pid;
	char **words;
	char **variables;
	struct stat folder;
};

char *commands_load_file(const char *path)
{
	struct stat status;
	uint8_t *bytes = NULL;
	if (!stat(path, &status) && S_ISREG(status.st_mode))
		error_free(file_load(path, "", &bytes));
	return (char *)bytes;
}

/* The caller frees the result, which is NULL if the process has no such log open. */
static char *find_build_folder(const struct framework *framework, int runner)
{
	char **paths = procfs_open_paths(runner), *folder = NULL;
	FOR_EACH(path, paths) {
		const char *log = strstr(*path, framework->log);
		if (log && !folder)
			folder = xasprintf("%.*s", (int)(log - *path), *path);
	}
	strings_free(paths);
	return folder;
}

static struct test_command *list_of(struct command_lists *lists, const struct framework *framework,
				    int runner)
{
	FOR_EACH(list, lists->all)
		if (list->runner == runner && list->framework == framework)
			return list->commands;
	AUTO(free) char *folder = find_build_folder(framework, runner);
	if (!folder)
		return NULL;
	arrput(lists->all,
	       ((struct command_list){ runner, framework, framework->list_commands(folder) }));
	return arrlast(lists->all).commands;
}

/* The runner may have looked the program up, and put an interpreter or a wrapper before it. */
static size_t match_words(char **listed, char **words)
{
	size_t count = arrlenu(listed);
	for (size_t start = 0; count && start + count <= arrlenu(words); start++) {
		size_t same = strcmp(basename(listed[0]), basename(words[start])) == 0;
		while (same && same < count && strcmp(listed[same], words[start + same]) == 0)
			same++;
		if (same == count)
			return 2 * count + (strcmp(listed[0], words[start]) == 0);
	}
	return 0;
}

static bool holds(char **list, const char *text)
{
	FOR_EACH(item, list)
		if (strcmp(*item, text) == 0)
			return true;
	return false;
}

/* 0 if it is not this command. The words count most, then the folder, then the variables. */
static uint64_t likeness(const struct test_command *command, const struct started *started)
{
	uint64_t words = match_words(command->words, started->words), variables = 1U << 20;
	if (!words)
		return 0;
	struct stat folder;
	bool is_elsewhere = command->folder && (stat(command->folder, &folder) ||
						folder.st_dev != started->folder.st_dev ||
						folder.st_ino != started->folder.st_ino);
	FOR_EACH(variable, command->variables)
		variables += holds(started->variables, *variable) ? 1 : -1;
	return words << 32 | (uint64_t)!is_elsewhere << 31 | variables;
}

/* Tests that nothing tells apart are taken in turn. */
static char *find_name(struct test_command *commands, struct started *started)
{
	AUTO(free) char *folder = xasprintf("/proc/%d/cwd", started->pid);
	if (!commands || stat(folder, &started->folder))
		return NULL;
	started->variables = procfs_strings(started->pid, "environ");
	struct test_command *best = NULL;
	uint64_t most = 0;
	FOR_EACH(command, commands) {
		uint64_t like = likeness(command, started);
		if (like > most || (like && like == most && command->runs < best->runs)) {
			best = command;
			most = like;
		}
	}
	if (best)
		best->runs++;
	return best ? xstrdup(best->name) : NULL;
}

/* It may be a script, or a module that Python runs. */
static bool may_be_runner(const struct framework *framework, char *const *words)
{
	for (size_t i = 0; i < arrlenu(words) && i < 3; i++)
		if (strstr(basename(words[i]), framework->program))
			return true;
	return false;
}

struct named_run commands_name_process(struct command_lists *lists, int pid)
{
	struct started started = { .pid = pid, .words = procfs_strings(pid, "cmdline") };
	int parent = procfs_status(pid).parent;
	char **parent_words = procfs_strings(parent, "cmdline");
	struct named_run run = { 0 };
	FOR_EACH_FRAMEWORK(framework)
	{
		run.runner = framework;
		if (framework->name_command)
			run.name = framework->name_command(started.words);
		else if (framework->list_commands && may_be_runner(framework, parent_words))
			run.name = find_name(list_of(lists, framework, parent), &started);
		if (run.name)
			break;
	}
	strings_free(started.words);
	strings_free(started.variables);
	strings_free(parent_words);
	return run;
}

void command_lists_release(struct command_lists *lists)
{
	FOR_EACH(list, lists->all) {
		FOR_EACH(command, list->commands) {
			free(command->name);
			free(command->folder);
			strings_free(command->words);
			strings_free(command->variables);
		}
		arrfree(list->commands);
	}
	arrfree(lists->all);
}

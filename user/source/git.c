#include "source/git.h"

#include "base/file.h"

#include <errno.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static struct error *load_descriptor(int fd, uint8_t **bytes)
{
	AUTO(free) char *path = xasprintf("/proc/self/fd/%d", fd);
	return file_load(path, "", bytes);
}

static struct error *spawn_and_wait(const char *const *command, int output, int errors, int *status)
{
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
	pid_t child;
	errno = posix_spawnp(&child, command[0], &actions, NULL, (char *const *)command, environ);
	bool started = errno == 0;
	struct error *error = NULL;
	if (!started || waitpid(child, status, 0) != child)
		error = error_from_errno("--changed needs git");
	posix_spawn_file_actions_destroy(&actions);
	return error;
}

struct error *git_run(const char *folder, const char *const *words, uint8_t **out)
{
	AUTO(close) int output = memfd_create("git-output", MFD_CLOEXEC);
	AUTO(close) int errors = memfd_create("git-errors", MFD_CLOEXEC);
	if (output < 0 || errors < 0)
		return error_from_errno("cannot run git");
	AUTO(arrfree) const char **command = NULL;
	arrput(command, "git");
	arrput(command, "-C");
	arrput(command, folder);
	do
		arrput(command, *words);
	while (*words++);
	int status = 0;
	TRY(spawn_and_wait(command, output, errors, &status));
	if (status == 0)
		return load_descriptor(output, out);
	AUTO(arrfree) uint8_t *message = NULL;
	TRY(load_descriptor(errors, &message));
	return error_new("git says \"%.*s\"; --changed needs a repository at %s that has the "
			 "revision, which a shallow clone may lack",
			 (int)strcspn((char *)message, "\n"), message, folder);
}

struct error *git_ask(const char *folder, const char *const *words, char **out)
{
	AUTO(arrfree) uint8_t *answer = NULL;
	TRY(git_run(folder, words, &answer));
	*out = xasprintf("%.*s", (int)arrlenu(answer) - (arrlenu(answer) > 0), answer);
	return NULL;
}

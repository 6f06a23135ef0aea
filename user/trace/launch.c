#include "trace/launch.h"

#include "trace/trace.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

/* 0 if it can be run. */
static int check_program(const char *path)
{
	struct stat status;
	if (stat(path, &status))
		return errno;
	if (S_ISDIR(status.st_mode))
		return EISDIR;
	return S_ISREG(status.st_mode) && !access(path, X_OK) ? 0 : EACCES;
}

static int search_path(const char *name, char **out)
{
	const char *variable = getenv("PATH");
	AUTO(free) char *folders = xstrdup(variable ? variable : "/bin:/usr/bin");
	int result = ENOENT;
	for (char *rest = folders, *folder; *name && (folder = strsep(&rest, ":"));) {
		AUTO(free) char *path = xasprintf("%s/%s", *folder ? folder : ".", name);
		int os_error = check_program(path);
		if (!os_error) {
			*out = TAKE(path);
			return 0;
		}
		if (os_error == EACCES && !access(path, F_OK))
			result = EACCES;
	}
	return result;
}

struct error *launch_find_program(const char *name, char **path, int *status)
{
	bool has_folder = strchr(name, '/');
	int os_error = has_folder ? check_program(name) : search_path(name, path);
	if (!os_error) {
		if (has_folder)
			*path = xstrdup(name);
		return NULL;
	}
	*status = os_error == ENOENT || os_error == ENOTDIR ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
	if (*status == EXIT_NOT_FOUND && !has_folder && !access(name, X_OK))
		return error_new("%s: not found in PATH; to run the one here, say ./%s", name,
				 name);
	if (*status == EXIT_NOT_FOUND)
		return error_new("%s: no such program; check its %s", name,
				 has_folder ? "path" : "name and PATH");
	if (os_error == EISDIR)
		return error_new("%s is a folder; name a program", name);
	return error_new("%s cannot be run: %s; see its permissions", name, strerror(os_error));
}

/* execvp hands a file with no known format to the shell. */
static _Noreturn void run_child(const char *path, char **argv, int socket)
{
	char go;
	if (read(socket, &go, 1) != 1)
		_exit(EXIT_FAILED);
	execvp(path, argv);
	int os_error = errno;
	send(socket, &os_error, sizeof(os_error), MSG_NOSIGNAL);
	_exit(os_error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

struct error *launch_prepare(const char *path, char **argv, struct launch *launch)
{
	int sockets[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets))
		return error_from_errno("cannot start %s", path);
	launch->pid = fork();
	if (launch->pid == 0) {
		close(sockets[0]);
		run_child(path, argv, sockets[1]);
	}
	struct error *error = launch->pid < 0 ? error_from_errno("cannot start %s", path) : NULL;
	close(sockets[1]);
	launch->socket = sockets[0];
	return error;
}

void launch_release(const struct launch *launch)
{
	send(launch->socket, "", 1, MSG_NOSIGNAL);
}

int launch_error(const struct launch *launch)
{
	int os_error;
	return recv(launch->socket, &os_error, sizeof(os_error), MSG_DONTWAIT) == sizeof(os_error)
		       ? os_error
		       : 0;
}

#include "record/launch.h"

#include "record/capabilities.h"
#include "record/recording.h"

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
	if (*status == EXIT_NOT_FOUND && !has_folder && getenv("SUDO_UID"))
		return error_new("%s: not in the PATH that sudo left; keep yours with sudo -E env "
				 "\"PATH=$PATH\" covtrace",
				 name);
	if (*status == EXIT_NOT_FOUND)
		return error_new("%s: no such program; check its %s", name,
				 has_folder ? "path" : "name and PATH");
	if (os_error == EISDIR)
		return error_new("%s is a folder; name a program", name);
	return error_new("%s cannot be run: %s; see its permissions", name, strerror(os_error));
}

/* What a child that could not go on tells its parent. */
struct failure {
	int os_error;
	int status; /* EXIT_FAILED if it did not get as far as exec. */
};

static _Noreturn void give_up(int socket, struct failure failure)
{
	send(socket, &failure, sizeof(failure), MSG_NOSIGNAL);
	_exit(failure.status);
}

/* execvp hands a file with no known format to the shell. */
static _Noreturn void run_child(const char *path, char **argv, struct invoker user, int socket)
{
	char go;
	capabilities_drop();
	if (write(socket, "", 1) != 1 || read(socket, &go, 1) != 1)
		_exit(EXIT_FAILED);
	int os_error = user.user ? invoker_become(user) : 0;
	if (os_error)
		give_up(socket, (struct failure){ os_error, EXIT_FAILED });
	execvp(path, argv);
	give_up(socket,
		(struct failure){ errno, errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN });
}

struct error *launch_prepare(const char *path, char **argv, struct invoker user,
			     struct launch *launch)
{
	int sockets[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets))
		return error_from_errno("cannot start %s", path);
	launch->user = user;
	launch->pid = fork();
	if (launch->pid == 0) {
		close(sockets[0]);
		run_child(path, argv, user, sockets[1]);
	}
	struct error *error = launch->pid < 0 ? error_from_errno("cannot start %s", path) : NULL;
	close(sockets[1]);
	launch->socket = sockets[0];
	char is_ready;
	if (!error && read(launch->socket, &is_ready, 1) != 1)
		return error_new("cannot start %s: its process has been killed", path);
	return error;
}

void launch_release(const struct launch *launch)
{
	send(launch->socket, "", 1, MSG_NOSIGNAL);
}

struct error *launch_error(const struct launch *launch, const char *path)
{
	struct failure failure;
	if (recv(launch->socket, &failure, sizeof(failure), MSG_DONTWAIT) != sizeof(failure))
		return NULL;
	const char *cause = strerror(failure.os_error);
	if (failure.status == EXIT_FAILED || (launch->user.user && failure.os_error == EACCES))
		return error_new("%s cannot be run as user %u, who ran sudo: %s; --keep-root runs "
				 "it as root",
				 path, launch->user.user, cause);
	return error_new("%s cannot be run: %s%s", path, cause,
			 failure.os_error == ENOENT ? "; install its interpreter" : "");
}

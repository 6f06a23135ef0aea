/* Starts the program, with what covtrace itself was given. */
#pragma once

#include "base/invoker.h"

#include <signal.h>

/* As a shell would find it. On an error, *status is the exit status. The caller frees *path. */
struct error *launch_find_program(const char *name, char **path, int *status);

/* A child that can be traced and waits to call exec, and ends quietly if it never may. */
struct launch {
	int pid;
	int socket;
	struct invoker user;
};

/* Call it before anything changes that a child inherits. The child becomes `user`, if any. */
struct error *launch_prepare(const char *path, char **argv, struct invoker user,
			     struct launch *launch);
void launch_release(const struct launch *launch);
/* Once the child has ended: why it never ran the program, or NULL. */
struct error *launch_error(const struct launch *launch, const char *path);

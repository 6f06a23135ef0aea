/*
 * Knows a runner's test by its process. CTest and Meson do not tell a test its name, so its command
 * is looked up in the list that the runner itself has read.
 */
#pragma once

#include "frameworks/framework.h"

/* The lists that have been read. All zeros is none. */
struct command_lists {
	struct command_list *all;
};

struct named_run {
	const struct framework *runner;
	char *name; /* NULL if the process is no test. The caller frees it. */
};

/* For a process that has just called exec. */
struct named_run commands_name_process(struct command_lists *lists, int pid);
void command_lists_release(struct command_lists *lists);

/* The caller frees the array, which is a string; NULL unless it is a regular file. */
char *commands_load_file(const char *path);

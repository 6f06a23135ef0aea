/*
 * LeakSanitizer stops the threads by ptrace, from a helper that it starts with CLONE_UNTRACED, so
 * covtrace has to let go of the process first. To see that coming, it takes the flag out of the
 * checker's code: the kernel then reports the helper as it does any child. Where that cannot be
 * done the checker is silent, and each system call of the process is watched.
 */
#pragma once

#include "linux/procfs.h"
#include "tracee/space.h"

#include <linux/sched.h>

/* What remains of the helper's flags. */
#define LEAK_CHECKER_FLAGS (CLONE_VM | CLONE_FS | CLONE_FILES)

/* Whether a library of this name is a sanitizer's runtime. */
bool leak_checker_may_be_in(const char *path);
/* For each mapping of a file that is looked at, once it has been patched. */
void leak_checker_note(struct space *space, const struct file *file,
		       const struct code_mapping *code, const struct mapping *mapping);

/* What the kernel and the user can do, found by trying. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

struct feature {
	const char *name;
	const char *remedy;  /* If the kernel lacks it. */
	const char *permit;  /* If the user may not. */
	const char *without; /* What is lost; NULL if the backend cannot record. */
	int (*try)(void);    /* 0, or an errno. */
};

#define NEEDS_BPF "run as root, or with CAP_BPF and CAP_PERFMON"
#define NEEDS_PTRACE                                                                               \
	"leave any debugger or strace, allow ptrace in the seccomp profile, and set "              \
	"kernel.yama.ptrace_scope to 1 or less"

/* Runs the attempt on a child that waits to be killed. */
int feature_try_on_child(int (*attempt)(int pid));
int feature_try_ptrace(void);

/* Its `permit`, unless that would tell root to be root. */
const char *feature_permit(const struct feature *feature);
bool feature_is_denied(int os_error);
/* The attempt ran out of memory, descriptors or processes, and so shows nothing. */
bool feature_is_undecided(int os_error);
/* Replaces the error, which may be NULL, by one that names the first needed feature that is
 * missing, if any is. */
struct error *features_explain(const struct feature *features, struct error *error);

#include "record/capabilities.h"

#include "linux/procfs.h"

#include <linux/capability.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool has_other_ids(void)
{
	return getuid() != geteuid() || getgid() != getegid();
}

struct error *capabilities_check_file(void)
{
	struct stat file;
	if (!has_other_ids() || stat("/proc/self/exe", &file) ||
	    !(file.st_mode & (S_ISUID | S_ISGID)))
		return NULL;
	return error_new("covtrace must not be set-user-ID or set-group-ID; give it capabilities "
			 "instead: setcap cap_bpf,cap_perfmon+ep");
}

static bool drop_capabilities(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];
	if (syscall(SYS_capget, &header, sets))
		return false;
	for (size_t i = 0; i < COUNT_OF(sets); i++)
		sets[i].effective = sets[i].permitted = 0;
	return !syscall(SYS_capset, &header, sets);
}

/* The dynamic linker has taken LD_LIBRARY_PATH and the like off the list, but left their text. */
static void restore_environment(void)
{
	char **variables = NULL, *start, *end;
	if (!procfs_own_environment(&start, &end))
		return;
	for (char *variable = start; variable < end; variable += strlen(variable) + 1)
		arrput(variables, variable);
	arrput(variables, NULL);
	environ = variables;
}

/* Only a dumpable process can be traced, and only one without privilege may be dumpable. */
void capabilities_drop(void)
{
	if (!getauxval(AT_SECURE) || has_other_ids() || !drop_capabilities())
		return;
	prctl(PR_SET_DUMPABLE, 1);
	restore_environment();
}

#include "linux/features.h"

#include <errno.h>
#include <linux/capability.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

int feature_try_on_child(int (*attempt)(int pid))
{
	int pid = fork();
	if (pid < 0)
		return errno;
	if (pid == 0) {
		alarm(10);
		pause();
		_exit(0);
	}
	int result = attempt(pid);
	kill(pid, SIGKILL);
	int status;
	while (waitpid(pid, &status, 0) == pid && WIFSTOPPED(status))
		ptrace(PTRACE_CONT, pid, 0, 0);
	return result;
}

static int seize(int pid)
{
	return ptrace(PTRACE_SEIZE, pid, 0, 0) ? errno : 0;
}

int feature_try_ptrace(void)
{
	return feature_try_on_child(seize);
}

bool feature_is_denied(int os_error)
{
	return os_error == EPERM || os_error == EACCES;
}

bool feature_is_undecided(int os_error)
{
	return os_error == ENOMEM || os_error == EMFILE || os_error == ENFILE || os_error == EAGAIN;
}

static bool has_capability(unsigned number)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };
	syscall(SYS_capget, &header, sets);
	return sets[CAP_TO_INDEX(number)].effective & CAP_TO_MASK(number);
}

const char *feature_permit(const struct feature *feature)
{
	if (geteuid() != 0 || strcmp(feature->permit, NEEDS_BPF) != 0)
		return feature->permit;
	if (has_capability(CAP_SYS_ADMIN) ||
	    (has_capability(CAP_BPF) && has_capability(CAP_PERFMON)))
		return "root has CAP_BPF and CAP_PERFMON, so a user namespace, a seccomp profile "
		       "or a "
		       "security module refuses it";
	return "this root lacks CAP_BPF or CAP_PERFMON, as in a container; grant both, as with "
	       "docker run --cap-add BPF --cap-add PERFMON";
}

struct error *features_explain(const struct feature *features, struct error *error)
{
	for (const struct feature *feature = features; feature->name; feature++) {
		int result = feature->without ? 0 : feature->try();
		if (!result || feature_is_undecided(result))
			continue;
		error_free(error);
		if (feature_is_denied(result))
			return error_new("no permission to use %s; %s", feature->name,
					 feature_permit(feature));
		return error_new("this kernel lacks %s; %s", feature->name, feature->remedy);
	}
	return error;
}

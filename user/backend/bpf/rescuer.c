#include "backend/bpf/rescuer.h"

#include "base/alloc.h"
#include "shared/bpf.h"

#include <bpf/bpf.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	LOADER,
	TASK_MAP,
	KEPT_DESCRIPTORS
};

static void continue_stopped_tasks(void)
{
	struct task_record record;
	int tid;
	for (const int *last = NULL; !bpf_map_get_next_key(TASK_MAP, last, &tid); last = &tid)
		if (!bpf_map_lookup_elem(TASK_MAP, &tid, &record) && record.was_sent_sigstop)
			kill(tid, SIGCONT);
}

/* Its own group and name spare it what is sent to the job, or to everything called covtrace. */
static _Noreturn void stand_by(int loader, int task_map)
{
	sigset_t all;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	setpgid(0, 0);
	prctl(PR_SET_NAME, "trace-rescuer");
	dup2(loader, LOADER);
	dup2(task_map, TASK_MAP);
	syscall(SYS_close_range, KEPT_DESCRIPTORS, ~0U, 0);
	if (poll(&(struct pollfd){ LOADER, POLLIN, 0 }, 1, -1) == 1)
		continue_stopped_tasks();
	_exit(0);
}

/* A child with no exit signal is hidden from a wait for any child. */
int rescuer_start(int task_map)
{
	AUTO(close) int loader = (int)syscall(SYS_pidfd_open, getpid(), 0);
	int pid = loader < 0 || task_map < 0 ? -1 : (int)syscall(SYS_clone, 0, 0, 0, 0, 0);
	if (pid == 0)
		stand_by(loader, task_map);
	return pid;
}

void rescuer_dismiss(int rescuer)
{
	if (rescuer > 0 && !kill(rescuer, SIGKILL))
		waitpid(rescuer, NULL, __WALL);
}

/*
 * The process makes a pair of sockets, and covtrace takes one end. Docker forbids that taking, so
 * there the process connects to covtrace instead, which needs the same network namespace.
 */
#include "inject/channel.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

static struct error *take_end_of_pair(struct injection *injection, uint64_t scratch, int theirs[2],
				      int *ours)
{
	if (INJECT(injection, SYS_socketpair, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, scratch) < 0 ||
	    !space_read(injection->task->process->space, scratch, theirs, sizeof(int[2])))
		return error_from_errno("socketpair");
	*ours = task_copy_descriptor(injection->task, theirs[1]);
	return *ours < 0 ? error_from_errno("pidfd_getfd") : NULL;
}

/* Anybody may connect to an abstract address, and gets nothing. */
static int accept_from(int listener, int pid)
{
	for (;;) {
		int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
		struct ucred peer = { 0 };
		getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) });
		if (fd < 0 || peer.pid == pid)
			return fd;
		auto_close(&fd);
	}
}

static struct error *have_it_connect(struct injection *injection, uint64_t scratch, int *theirs,
				     int *ours)
{
	const int type = SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK;
	const struct process *process = injection->task->process;
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	socklen_t size = sizeof(address);
	AUTO(close) int listener = socket(AF_UNIX, type, 0);
	/* With no name, the kernel chooses an abstract one. */
	if (listener < 0 || bind(listener, (struct sockaddr *)&address, sizeof(sa_family_t)) ||
	    listen(listener, SOMAXCONN) ||
	    getsockname(listener, (struct sockaddr *)&address, &size))
		return error_from_errno("cannot listen for it");
	*theirs = (int)INJECT(injection, SYS_socket, AF_UNIX, type);
	if (*theirs < 0 || !space_write(process->space, scratch, &address, size) ||
	    INJECT(injection, SYS_connect, *theirs, scratch, size) < 0)
		return error_from_errno("it cannot connect to covtrace");
	*ours = accept_from(listener, process->pid);
	return *ours < 0 ? error_from_errno("it has not connected to covtrace") : NULL;
}

struct error *channel_open(struct injection *injection, uint64_t scratch, int theirs[2], int *ours)
{
	bool may_take = task_copy_descriptor(injection->task, -1) < 0 && errno == EBADF;
	return may_take ? take_end_of_pair(injection, scratch, theirs, ours)
			: have_it_connect(injection, scratch, theirs, ours);
}

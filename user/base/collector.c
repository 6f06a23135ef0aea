#include "base/collector.h"

#include "base/alloc.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static void send_descriptors(int socket, const int fds[2])
{
	_Alignas(struct cmsghdr) char room[CMSG_SPACE(sizeof(int[2]))] = { 0 };
	struct msghdr message = { .msg_control = room, .msg_controllen = sizeof(room) };
	struct cmsghdr *control = CMSG_FIRSTHDR(&message);
	*control = (struct cmsghdr){ CMSG_LEN(sizeof(int[2])), SOL_SOCKET, SCM_RIGHTS };
	memcpy(CMSG_DATA(control), fds, sizeof(int[2]));
	sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
}

/*
 * Whoever drops the last reference does the waiting. So that one goes into the queue of a socket,
 * along with the socket itself, which makes garbage for the kernel's collector. Closing the sender
 * starts the collector. If any of that fails, this is a plain close.
 */
void collector_take(int fd)
{
	int sockets[2] = { -1, -1 };
	if (!socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, sockets))
		send_descriptors(sockets[0], (const int[]){ fd, sockets[1] });
	close(fd);
	auto_close(&sockets[1]);
	auto_close(&sockets[0]);
}

/* One end of a pipe goes to the collector, and the other hangs up when that is closed. */
int collector_send_marker(void)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC))
		return -1;
	collector_take(ends[1]);
	return ends[0];
}

bool collector_has_passed(int marker)
{
	return poll(&(struct pollfd){ .fd = marker }, 1, 0) > 0;
}

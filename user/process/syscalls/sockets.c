#include "process/syscalls/sockets.h"

#include "inject/syscalls.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

static bool has_stream_protocol(const struct task *task, int fd)
{
	AUTO(free) char *path = xasprintf("/proc/%d/fd/%d", task->tid, fd);
	char name[32] = "";
	getxattr(path, "system.sockprotoname", name, sizeof(name) - 1);
	return strstr(name, "TCP") || !strcmp(name, "UNIX-STREAM");
}

bool socket_is_stream(const struct task *task, int fd)
{
	AUTO(close) int socket = task_copy_descriptor(task, fd);
	if (socket < 0)
		return has_stream_protocol(task, fd);
	int type = 0;
	getsockopt(socket, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){ sizeof(type) });
	return type == SOCK_STREAM;
}

static struct timeval have_task_ask(struct tracer *tracer, struct task *task, int fd, int option)
{
	const struct space *space = task->process->space;
	struct injection injection = { .tracer = tracer, .task = task };
	struct answer {
		struct timeval time;
		socklen_t size;
	} answer = { .size = sizeof(answer.time) };
	if (!space->runtime)
		return answer.time;
	AUTO(error_free) struct error *error = injection_open(&injection);
	if (error)
		return answer.time;
	uint64_t scratch = registers_sp(&injection.regs) - RED_ZONE - sizeof(answer);
	if (space_write(space, scratch, &answer, sizeof(answer)) &&
	    !INJECT(&injection, SYS_getsockopt, fd, SOL_SOCKET, option, scratch,
		    scratch + offsetof(struct answer, size)))
		space_read(space, scratch, &answer, sizeof(answer));
	injection_end(&injection);
	task_interrupt(task); /* Only on the way through such a stop is a call restarted. */
	return answer.time;
}

double socket_timeout_of(struct tracer *tracer, struct task *task, int fd, int option)
{
	AUTO(close) int socket = task_copy_descriptor(task, fd);
	struct timeval time = { 0 };
	if (socket >= 0)
		getsockopt(socket, SOL_SOCKET, option, &time, &(socklen_t){ sizeof(time) });
	else if (errno != EBADF)
		time = have_task_ask(tracer, task, fd, option);
	return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

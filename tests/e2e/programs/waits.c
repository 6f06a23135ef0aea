/* System calls that block, and that would not have been disturbed without a tracer. */
#define _GNU_SOURCE
#include "common.h"

#include <ctype.h>
#include <fcntl.h>
#include <linux/io_uring.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

enum {
	WAIT_MS = 200,
	SIZE = 1 << 20
};

KEEP void wait_for_nothing(void)
{
	struct epoll_event event;
	printf("%d\n", epoll_wait(epoll_create1(0), &event, 1, WAIT_MS));
}

KEEP void wait_in_handler(int signal)
{
	(void)signal;
	wait_for_nothing();
}

KEEP void wait_for_signal(void)
{
	sigset_t none;
	sigemptyset(&none);
	int result = sigtimedwait(&none, NULL, &(struct timespec){ 0, WAIT_MS * 1000000L });
	printf("%d %m\n", result);
}

/* For 'T', being stopped under a tracer will do. */
static void wait_until_parent_is(char state)
{
	char path[32], text[256] = "";
	snprintf(path, sizeof(path), "/proc/%d/stat", getppid());
	for (int times = 0; times < 3; usleep(20000)) {
		int fd = open(path, O_RDONLY);
		CHECK(read(fd, text, sizeof(text) - 1) > 0 && !close(fd));
		times = toupper(strrchr(text, ')')[2]) == state ? times + 1 : 0;
	}
}

KEEP void wait_otherwise(const char *call)
{
	struct timespec time = { 0, WAIT_MS * 1000000L };
	char events[64];
	long result = 1, queue = 0;
	if (!strcmp(call, "epoll_pwait2"))
		result = epoll_pwait2(epoll_create1(0), (void *)events, 1, &time, NULL);
	if (!strcmp(call, "io_getevents") && !syscall(SYS_io_setup, 1, &queue))
		result = syscall(SYS_io_getevents, queue, 1, 1, events, &time);
	if (!strcmp(call, "semtimedop")) {
		int set = semget(IPC_PRIVATE, 1, 0600);
		result = semtimedop(set, &(struct sembuf){ .sem_op = -1 }, 1, &time);
		semctl(set, 0, IPC_RMID);
	}
	if (!strcmp(call, "read")) {
		int ends[2];
		struct timeval limit = { 0, WAIT_MS * 1000 };
		CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
		CHECK(!setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit)));
		result = read(ends[0], events, 1);
	}
	if (!strcmp(call, "io_uring")) {
		long ring = syscall(SYS_io_uring_setup, 4, &(struct io_uring_params){ 0 });
		struct io_uring_getevents_arg limit = { .ts = (long)&time };
		result = syscall(SYS_io_uring_enter, ring, 0, 1,
				 IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG, &limit,
				 sizeof(limit));
	}
	printf("%ld %m\n", result);
}

/* A child sends the signals, a moment apart, once this process has begun to wait. */
KEEP void wait_through(int first, int second)
{
	struct epoll_event event;
	int ends[2], events = epoll_create1(0);
	CHECK(!pipe(ends) &&
	      !epoll_ctl(events, EPOLL_CTL_ADD, ends[0], &(struct epoll_event){ 0 }));
	if (fork() == 0) {
		wait_until_parent_is('S');
		kill(getppid(), first);
		if (second) {
			wait_until_parent_is('T');
			kill(getppid(), second);
		}
		usleep(WAIT_MS * 1000);
		_exit(0);
	}
	close(ends[1]);
	printf("%d\n", epoll_wait(events, &event, 1, -1));
	wait(NULL);
}

static unsigned char bytes[SIZE];

/* Pieces of unequal sizes, one of them empty. */
static struct iovec pieces[] = { { bytes, 100 },
				 { bytes + 100, SIZE / 2 },
				 { bytes, 0 },
				 { bytes + 100 + SIZE / 2, SIZE / 2 - 100 } };
static struct msghdr message = { .msg_iov = pieces, .msg_iovlen = 4 };

/* Each kilobyte is of one value. */
static void fill(unsigned char *place)
{
	for (int i = 0; i < SIZE; i += 1024)
		memset(place + i, i / 1024 % 251, 1024);
}

static void check_bytes(void)
{
	static unsigned char expected[SIZE];
	fill(expected);
	CHECK(!memcmp(bytes, expected, SIZE));
}

static void move_slowly(int fd, int is_reading)
{
	for (ssize_t done = 0, size; done < SIZE; done += size) {
		size_t part = SIZE - done < SIZE / 16 ? SIZE - done : SIZE / 16;
		size = is_reading ? read(fd, bytes + done, part) : write(fd, bytes + done, part);
		CHECK(size > 0);
		usleep(10000);
	}
}

KEEP ssize_t move_at_once(const char *call, int fd)
{
	if (!strcmp(call, "writev"))
		return writev(fd, pieces, 4);
	if (!strcmp(call, "send"))
		return send(fd, bytes, SIZE, 0);
	if (!strcmp(call, "sendmsg"))
		return sendmsg(fd, &message, 0);
	if (!strcmp(call, "recv"))
		return recv(fd, bytes, SIZE, MSG_WAITALL);
	if (!strcmp(call, "recvmsg"))
		return recvmsg(fd, &message, MSG_WAITALL);
	return write(fd, bytes, SIZE);
}

/* One call moves all the bytes, while a child at the other end takes its time. */
KEEP void transfer(const char *call)
{
	int ends[2], status, is_receiving = !strncmp(call, "recv", 4);
	CHECK(strncmp(call, "write", 5) ? !socketpair(AF_UNIX, SOCK_STREAM, 0, ends) : !pipe(ends));
	int is_child = fork() == 0;
	close(ends[is_child ? 1 : 0]);
	if (is_child == is_receiving)
		fill(bytes);
	if (is_child)
		move_slowly(ends[0], !is_receiving);
	else
		printf("%zd\n", move_at_once(call, ends[1]));
	check_bytes();
	close(ends[is_child ? 0 : 1]);
	if (is_child)
		_exit(0);
	CHECK(wait(&status) > 0 && status == 0);
}

/* The reader goes away with the pipe full. */
KEEP void write_until_broken(void)
{
	int ends[2];
	signal(SIGPIPE, SIG_IGN);
	CHECK(!pipe(ends));
	if (fork() == 0) {
		wait_until_parent_is('S');
		_exit(0);
	}
	close(ends[0]);
	printf("%d\n", write(ends[1], bytes, SIZE) == fcntl(ends[1], F_GETPIPE_SZ));
}

KEEP void receive_too_little(void)
{
	int ends[2];
	struct timeval limit = { 0, WAIT_MS * 1000 };
	CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends) && write(ends[1], bytes, 10) == 10);
	CHECK(!setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit)));
	printf("%zd\n", recv(ends[0], bytes, SIZE, MSG_WAITALL));
}

int main(int argc, char **argv)
{
	if (SCENARIO("epoll"))
		wait_for_nothing();
	if (SCENARIO("epoll_in_handler")) {
		signal(SIGALRM, wait_in_handler);
		raise(SIGALRM);
	}
	if (SCENARIO("sigtimedwait"))
		wait_for_signal();
	if (SCENARIO("wait"))
		wait_otherwise(argv[2]);
	if (SCENARIO("continued"))
		wait_through(SIGCONT, 0);
	if (SCENARIO("stopped"))
		wait_through(SIGSTOP, SIGCONT);
	if (SCENARIO("broken_pipe"))
		write_until_broken();
	if (SCENARIO("too_little"))
		receive_too_little();
	if (SCENARIO("transfer"))
		transfer(argv[2]);
	return 0;
}

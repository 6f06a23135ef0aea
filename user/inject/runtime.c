/*
 * The process must map three files that only covtrace has open: the arena, the thread states and
 * the runtime. So it is made to open a channel, over which covtrace sends them. It maps them,
 * and closes every new descriptor before its first instruction runs.
 */
#include "inject/runtime.h"

#include "inject/channel.h"
#include "shared/runtime.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	ARENA_FD,
	THREADS_FD,
	RUNTIME_FD,
	FD_COUNT
};

struct message {
	struct msghdr header;
	struct iovec vector;
	char byte;
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int[FD_COUNT]))];
};

/* As it must be at `address`, in either process. */
static struct message message_at(uint64_t address)
{
	struct message *at = remote(address);
	return (struct message){
		.header = { .msg_iov = &at->vector,
			    .msg_iovlen = 1,
			    .msg_control = at->control,
			    .msg_controllen = sizeof(at->control) },
		.vector = { &at->byte, 1 },
	};
}

static struct error *send_files(const struct injection *injection, int socket)
{
	const struct tracer *tracer = injection->tracer;
	const int fds[FD_COUNT] = { tracer->backend->arena->fd, tracer->backend->threads_fd,
				    tracer->backend->arena->runtime_fd };
	struct message message;
	message = message_at((uintptr_t)&message);
	struct cmsghdr *control = CMSG_FIRSTHDR(&message.header);
	*control = (struct cmsghdr){ CMSG_LEN(sizeof(fds)), SOL_SOCKET, SCM_RIGHTS };
	memcpy(CMSG_DATA(control), fds, sizeof(fds));
	return sendmsg(socket, &message.header, MSG_NOSIGNAL) < 0 ? error_from_errno("sendmsg")
								  : NULL;
}

/* For the arguments of calls: the stack has nothing on it yet below its pointer. */
static uint64_t scratch_of(const struct injection *injection)
{
	return registers_sp(&injection->regs) - RED_ZONE - sizeof(struct message);
}

/* Those that did not arrive stay negative. */
static struct error *receive_files(struct injection *injection, int sockets[2], int fds[FD_COUNT])
{
	const struct space *space = injection->task->process->space;
	uint64_t scratch = scratch_of(injection);
	struct message message = message_at(scratch);
	AUTO(close) int socket = -1;
	TRY(channel_open(injection, scratch, sockets, &socket));
	TRY(send_files(injection, socket));
	if (!space_write(space, scratch, &message, sizeof(message)) ||
	    INJECT(injection, SYS_recvmsg, sockets[0], scratch, MSG_DONTWAIT | MSG_CMSG_CLOEXEC) <
		    0 ||
	    !space_read(space, scratch, &message, sizeof(message)))
		return error_from_errno("recvmsg");
	const struct cmsghdr *control = (const struct cmsghdr *)message.control;
	if (control->cmsg_len >= CMSG_LEN(0) &&
	    control->cmsg_len <= CMSG_LEN(sizeof(int[FD_COUNT])))
		memcpy(fds, CMSG_DATA(control), control->cmsg_len - CMSG_LEN(0));
	return fds[FD_COUNT - 1] < 0 ? error_new("it has no descriptors to spare") : NULL;
}

static struct error *map_files(struct injection *injection, const int fds[FD_COUNT])
{
	struct space *space = injection->task->process->space;
	const int writable = PROT_READ | PROT_WRITE;
	if (INJECT(injection, SYS_mmap, ARENA_ADDRESS, PAGE_SIZE, writable,
		   MAP_SHARED | MAP_FIXED_NOREPLACE, fds[ARENA_FD]) < 0)
		return error_from_errno("cannot map the counters");
	INJECT(injection, SYS_madvise, ARENA_ADDRESS, PAGE_SIZE, MADV_DONTDUMP);
	const uint64_t states_size = MAX_THREADS * sizeof(struct thread_state);
	const uint64_t ledger_size = injection->tracer->backend->ledger_size;
	int64_t threads = INJECT(injection, SYS_mmap, 0, states_size + ledger_size, writable,
				 MAP_SHARED, fds[THREADS_FD]);
	int64_t runtime = INJECT(injection, SYS_mmap, 0, runtime_size(), PROT_READ | PROT_EXEC,
				 MAP_PRIVATE, fds[RUNTIME_FD]);
	if (threads < 0 || runtime < 0)
		return error_from_errno("cannot map the runtime");
	uint64_t ledger = threads + states_size;
	if (ledger_size &&
	    !space_write(space, runtime + runtime_symbol(SYMBOL_LEDGER), &ledger, sizeof(ledger)))
		return error_from_errno("cannot write to the runtime");
	space->thread_states = threads;
	space->runtime = runtime;
	return NULL;
}

/* New descriptors take the lowest free numbers, which usually follow one another. */
static void close_all(struct injection *injection, const int *fds, size_t count)
{
	for (size_t first = 0, last = 0; first < count; first = ++last) {
		while (last + 1 < count && fds[last + 1] == fds[last] + 1)
			last++;
		if (fds[first] >= 0 &&
		    INJECT(injection, SYS_close_range, fds[first], fds[last]) < 0)
			for (size_t i = first; i <= last; i++)
				INJECT(injection, SYS_close, fds[i]);
	}
}

struct error *install_runtime(struct injection *injection)
{
	int fds[2 + FD_COUNT] = { -1, -1, -1, -1, -1 };
	struct error *error = receive_files(injection, fds, fds + 2);
	if (!error)
		error = map_files(injection, fds + 2);
	close_all(injection, fds, COUNT_OF(fds));
	return error;
}

bool install_library_hook(const struct space *space, uint64_t address)
{
	uint8_t code[2 * ABSOLUTE_JUMP_SIZE];
	if (!space_read(space, address, code, sizeof(code)))
		return false;
	bool has_returned = false;
	struct insn insn;
	for (size_t at = 0; at < ABSOLUTE_JUMP_SIZE; at += insn.size) {
		if (!insn_decode(code + at, sizeof(code) - at, address + at, &insn) ||
		    (has_returned ? !insn.is_padding : insn.flow != FLOW_RETURN && insn.writes))
			return false;
		has_returned |= insn.flow == FLOW_RETURN;
	}
	return has_returned &&
	       space_write(space, address, code,
			   encode_absolute_jump(
				   code, space->runtime + runtime_symbol(SYMBOL_LINKER_REPORT)));
}

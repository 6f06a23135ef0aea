#include "process/syscalls/transfers.h"

#include "inject/syscalls.h"
#include "process/syscalls/sockets.h"

#include <limits.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

struct transfer {
	long part_number;     /* Of the call that takes a single buffer; 0 if there is none. */
	uint64_t flags;	      /* For that call. */
	struct iovec buffer;  /* Either this, */
	struct iovec *vector; /* or these, in the process. */
	size_t vector_size;
};

/* Of a datagram or a message with descriptors, what has come is all there is. */
static bool waits_for_all(const struct task *task, int fd, uint64_t flags)
{
	return (flags & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL && socket_is_stream(task, fd);
}

static struct transfer transfer_of(const struct task *task, const struct registers *call)
{
	const struct iovec buffer = { remote(registers_syscall_arg(call, 1)),
				      registers_syscall_arg(call, 2) };
	const long number = registers_syscall_number(call);
	struct msghdr message = { 0 };
	if (number == SYS_sendmsg || number == SYS_recvmsg)
		space_read(task->process->space, registers_syscall_arg(call, 1), &message,
			   sizeof(message));
	if (number == SYS_write || number == SYS_sendto ||
	    (number == SYS_recvfrom && waits_for_all(task, (int)registers_syscall_arg(call, 0),
						     registers_syscall_arg(call, 3))))
		return (struct transfer){ number, registers_syscall_arg(call, 3),
					  .buffer = buffer };
	if (number == SYS_writev)
		return (struct transfer){ SYS_write, 0,
					  .vector = remote(registers_syscall_arg(call, 1)),
					  registers_syscall_arg(call, 2) };
	if (number == SYS_sendmsg || (number == SYS_recvmsg && !message.msg_control &&
				      waits_for_all(task, (int)registers_syscall_arg(call, 0),
						    registers_syscall_arg(call, 2))))
		return (struct transfer){ number == SYS_sendmsg ? SYS_sendto : SYS_recvfrom,
					  registers_syscall_arg(call, 2), .vector = message.msg_iov,
					  message.msg_iovlen };
	return (struct transfer){ 0 };
}

/* Empty if nothing is left. */
static struct iovec piece_after(const struct task *task, const struct transfer *transfer,
				uint64_t done)
{
	struct iovec pieces[IOV_MAX] = { transfer->buffer };
	size_t count = transfer->vector ? transfer->vector_size : 1;
	if (count > IOV_MAX ||
	    (transfer->vector && !space_read(task->process->space, (uintptr_t)transfer->vector,
					     pieces, count * sizeof(*pieces))))
		return (struct iovec){ 0 };
	for (size_t i = 0; i < count; done -= pieces[i++].iov_len)
		if (done < pieces[i].iov_len)
			return (struct iovec){ (char *)pieces[i].iov_base + done,
					       pieces[i].iov_len - done };
	return (struct iovec){ 0 };
}

bool transfer_next_part(const struct tracer *tracer, const struct task *task,
			const struct registers *call, uint64_t done, struct registers *part)
{
	struct transfer transfer = transfer_of(task, call);
	struct iovec piece = piece_after(task, &transfer, done);
	if (!piece.iov_len || (transfer.vector && task_forbids_injection(tracer, task)))
		return false;
	*part = *call;
	registers_set_next_syscall(part, transfer.part_number);
	registers_set_syscall_arg(part, 1, (uintptr_t)piece.iov_base);
	registers_set_syscall_arg(part, 2, piece.iov_len);
	registers_set_syscall_arg(part, 3, transfer.flags);
	registers_set_syscall_arg(part, 4, 0);
	registers_set_syscall_arg(part, 5, 0);
	return true;
}

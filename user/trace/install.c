#include "trace/install.h"

#include "shared/runtime.h"
#include "trace/areas.h"
#include "x86/machine.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	ARENA_FD,
	THREADS_FD,
	RUNTIME_FD,
	FD_COUNT
};

enum {
	HUGE_PAGE = 2 << 20,
	PLACE_STEP = 32 << 20,
	PLACES = 40,
};

/* Below the shadow that AddressSanitizer gives the lowest addresses, and far above the heap's
 * start. */
static const uint64_t LOW_PLACES_END = 0x7c000000;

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

static struct error *send_files(const struct injection *injection, int remote_socket)
{
	const struct tracer *tracer = injection->tracer;
	const int fds[FD_COUNT] = { tracer->arena->fd, tracer->kernel->threads_fd,
				    tracer->arena->runtime_fd };
	AUTO(close) int socket = task_copy_descriptor(injection->task, remote_socket);
	if (socket < 0)
		return error_from_errno("pidfd_getfd");
	struct message message;
	message = message_at((uintptr_t)&message);
	struct cmsghdr *control = CMSG_FIRSTHDR(&message.header);
	*control = (struct cmsghdr){ CMSG_LEN(sizeof(fds)), SOL_SOCKET, SCM_RIGHTS };
	memcpy(CMSG_DATA(control), fds, sizeof(fds));
	return sendmsg(socket, &message.header, 0) < 0 ? error_from_errno("sendmsg") : NULL;
}

/* For the arguments of calls: the stack has nothing on it yet below its pointer. */
static uint64_t scratch_of(const struct injection *injection)
{
	return injection->regs.rsp - RED_ZONE - sizeof(struct message);
}

/* Those that did not arrive stay negative. */
static struct error *receive_files(struct injection *injection, const int sockets[2],
				   int fds[FD_COUNT])
{
	const struct space *space = injection->task->process->space;
	uint64_t scratch = scratch_of(injection);
	struct message message = message_at(scratch);
	TRY(send_files(injection, sockets[1]));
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
	int64_t threads = INJECT(injection, SYS_mmap, 0, MAX_THREADS * sizeof(struct thread_state),
				 writable, MAP_SHARED, fds[THREADS_FD]);
	int64_t runtime = INJECT(injection, SYS_mmap, 0, runtime_size(), PROT_READ | PROT_EXEC,
				 MAP_PRIVATE, fds[RUNTIME_FD]);
	if (threads < 0 || runtime < 0)
		return error_from_errno("cannot map the runtime");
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

static bool has_limit(int pid, int resource)
{
	struct rlimit limit;
	return !prlimit(pid, resource, NULL, &limit) && limit.rlim_cur != RLIM_INFINITY;
}

bool task_has_memory_limit(const struct task *task)
{
	return has_limit(task->tid, RLIMIT_AS) || has_limit(task->tid, RLIMIT_DATA);
}

static struct error *check_limits(const struct task *task)
{
	return task_has_memory_limit(task)
		       ? error_new("its address space is limited, and counters would use that up")
		       : NULL;
}

struct error *install_runtime(struct injection *injection)
{
	const struct space *space = injection->task->process->space;
	uint64_t scratch = scratch_of(injection);
	int fds[2 + FD_COUNT] = { -1, -1, -1, -1, -1 };
	TRY(check_limits(injection->task));
	if (INJECT(injection, SYS_socketpair, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, scratch) < 0 ||
	    !space_read(space, scratch, fds, sizeof(int[2])))
		return error_from_errno("socketpair");
	struct error *error = receive_files(injection, fds, fds + 2);
	if (!error)
		error = map_files(injection, fds + 2);
	close_all(injection, fds, COUNT_OF(fds));
	return error;
}

/* The arena's first page is there already, and grows without a descriptor. */
struct error *install_memory(struct injection *injection)
{
	struct space *space = injection->task->process->space;
	TRY(check_limits(injection->task));
	if (INJECT(injection, SYS_mremap, ARENA_ADDRESS, PAGE_SIZE,
		   injection->tracer->arena->size) < 0)
		return error_from_errno("cannot map the counters");
	int64_t memory =
		INJECT(injection, SYS_mmap, 0, private_memory_size(), PROT_READ | PROT_WRITE,
		       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1);
	if (memory < 0)
		return error_from_errno("cannot reserve memory in it");
	space->private_memory = memory;
	areas_begin(space);
	return NULL;
}

/* Within reach of 32-bit displacements. */
static int64_t map_near(struct injection *injection, struct range object, uint64_t size)
{
	uint64_t end =
		object.start < LOW_PLACES_END ? LOW_PLACES_END : object.start - 8ULL * PLACE_STEP;
	for (int attempt = 0; attempt < PLACES; attempt++, end -= PLACE_STEP) {
		uint64_t start = (end - size) / HUGE_PAGE * HUGE_PAGE;
		uint64_t lowest = start < object.start ? start : object.start;
		if ((end > object.end ? end : object.end) - lowest > INT32_MAX)
			break;
		int64_t address = INJECT(injection, SYS_mmap, start, size, PROT_READ | PROT_EXEC,
					 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1);
		if (address >= 0 || errno != EEXIST)
			return address;
	}
	errno = ENOMEM;
	return -1;
}

static bool write_copy(const struct space *space, struct mapping *mapping)
{
	const struct promotion *promotion = mapping->plan->promotion;
	AUTO(free)
	uint8_t *code = promotion_relocate(promotion, mapping->copy.start - mapping->bias);
	mapping->version = promotion->version;
	return space_write(space, mapping->copy.start, code,
			   promotion->code.starts[SECTION_BEYOND]);
}

static struct error *map_copy(struct injection *injection, struct mapping *mapping)
{
	const struct plan *plan = mapping->plan;
	const struct segment *segments = plan->file->image->segments;
	uint64_t code_size = plan->promotion->code.starts[SECTION_BEYOND];
	uint64_t marks_size = (plan->promotion->mark_count + PAGE_SIZE - 1) & PAGE_MASK;
	bool is_large = code_size >= HUGE_PAGE / 4 && !marks_size;
	uint64_t size = is_large ? (code_size / HUGE_PAGE + 1) * HUGE_PAGE : code_size + marks_size;
	struct range object = { mapping->bias + segments[0].memory.start,
				mapping->bias + arrlast(segments).memory.end };
	int64_t address = map_near(injection, object, size);
	if (address < 0)
		return error_from_errno("cannot map a copy near it");
	mapping->copy = (struct range){ address, address + size };
	if (is_large)
		INJECT(injection, SYS_madvise, address, size, MADV_HUGEPAGE);
	/* An old size of 0 asks for a second mapping of the same pages. */
	if (marks_size && INJECT(injection, SYS_mremap, ARENA_ADDRESS + plan->marks, 0, marks_size,
				 MREMAP_MAYMOVE | MREMAP_FIXED, address + code_size) < 0)
		return error_from_errno("cannot map its marks");
	return write_copy(injection->task->process->space, mapping)
		       ? NULL
		       : error_from_errno("cannot write its copy");
}

/* Apart from uprobes, which must stay. */
static bool is_unchanged(const uint8_t *text, const uint8_t *original, size_t size)
{
	if (!memcmp(text, original, size))
		return true;
	for (size_t i = 0; i < size; i++)
		if (text[i] != original[i] && text[i] != BREAKPOINT)
			return false;
	return true;
}

static struct range code_range(const struct segment *segment)
{
	return (struct range){ segment->memory.start, segment->memory.start + segment->file_size };
}

/* Only the pages that change stop being shared with the file. */
static void write_changes(const struct space *space, uint64_t address, const uint8_t *text,
			  const uint8_t *original, size_t size)
{
	size_t start = 0;
	for (size_t at = 0, next; at < size; at = next) {
		next = ((address + at) & PAGE_MASK) + PAGE_SIZE - address;
		if (next > size)
			next = size;
		if (memcmp(text + at, original + at, next - at) != 0)
			continue;
		space_write(space, address + start, text + start, at - start);
		start = next;
	}
	space_write(space, address + start, text + start, size - start);
}

/* Uprobes sit in the functions that are not promoted. */
static void keep_probes(const struct plan *plan, struct range range, const uint8_t *current,
			uint8_t *text)
{
	FOR_EACH(vaddr, plan->probes.vaddrs)
		if (range_holds(range, *vaddr))
			text[*vaddr - range.start] = current[*vaddr - range.start];
}

/* With `is_first`, it does nothing unless the code is as in the file. */
static bool patch_text(const struct space *space, const struct mapping *mapping, bool is_first)
{
	const struct image *image = mapping->plan->file->image;
	FOR_EACH(segment, image->segments) {
		struct range range = code_range(segment);
		size_t size = segment->file_size;
		const uint8_t *original = image_bytes(image, range.start, size);
		if (!segment->executable || !original)
			continue;
		AUTO(free) uint8_t *current = xrealloc(NULL, size);
		if (!space_read(space, mapping->bias + range.start, current, size) ||
		    (is_first && !is_unchanged(current, original, size)))
			return false;
		AUTO(free) uint8_t *text = memcpy(xrealloc(NULL, size), original, size);
		keep_probes(mapping->plan, range, current, text);
		promotion_patch(mapping->plan->promotion, mapping->copy.start - mapping->bias,
				range, text);
		write_changes(space, mapping->bias + range.start, text, current, size);
		is_first = false;
	}
	return true;
}

void install_new_patches(const struct space *space, struct mapping *mapping)
{
	if (write_copy(space, mapping))
		patch_text(space, mapping, false);
}

struct error *install_copy(struct injection *injection, struct mapping *mapping)
{
	struct error *error = map_copy(injection, mapping);
	if (!error && !patch_text(injection->task->process->space, mapping, true))
		error = error_new("its code in memory is not that of the file");
	if (error) {
		remove_copy(injection, mapping);
		mapping->copy = (struct range){ 0 };
	}
	return error;
}

void remove_copy(struct injection *injection, const struct mapping *mapping)
{
	if (mapping->copy.end)
		INJECT(injection, SYS_munmap, mapping->copy.start,
		       mapping->copy.end - mapping->copy.start);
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
			   encode_absolute_jump(code, space->runtime +
							      runtime_symbol(SYMBOL_LIBRARY_TRAP)));
}

#include "process/syscalls/tracer_pid.h"

#include "linux/procfs.h"
#include "tracee/ptrace.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	STOPS_TO_OPEN = 16, /* A signal's handler may make calls first. */
	STOPS_BETWEEN_READS = 512,
	LONGEST_READ = 1 << 16
};

static const char field[] = "\nTracerPid:\t";
#define FIELD_LENGTH (sizeof(field) - 1)

/* The text may be any part of the file. Returns its new length. */
static size_t zero_field(struct status_file *file, char *text, size_t length)
{
	size_t kept = 0;
	for (size_t i = 0; i < length; i++) {
		if (file->matched < FIELD_LENGTH || !isdigit((unsigned char)text[i])) {
			bool goes_on =
				file->matched < FIELD_LENGTH && text[i] == field[file->matched];
			file->matched = goes_on ? file->matched + 1 : text[i] == field[0];
			text[kept++] = text[i];
		} else if (file->matched++ == FIELD_LENGTH) {
			text[kept++] = '0';
		}
	}
	return kept;
}

/* A read that has only digits to drop is made again, or it would look like the end of the file. */
static void edit_read(struct task *task, struct registers *regs)
{
	const struct space *space = task->process->space;
	uint64_t buffer = registers_syscall_arg(regs, 1);
	int64_t length = registers_syscall_result(regs);
	char text[LONGEST_READ];
	if (length <= 0 || length > LONGEST_READ || !space_read(space, buffer, text, length))
		return;
	size_t kept = zero_field(&task->status_file, text, length);
	memset(text + kept, 0, length - kept);
	space_write_or_warn(space, buffer, text, length, "its status");
	registers_set_syscall_result(regs, (int64_t)kept);
	if (!kept) {
		registers_set_next_syscall(regs, SYS_read);
		registers_rewind_syscall(regs);
		registers_leave_syscall(regs);
	}
	task_set_registers(task, regs);
}

static void note_open(struct task *task, int fd)
{
	struct status_file *file = &task->status_file;
	int owner = fd < 0 ? 0 : procfs_status_file_owner(task->tid, fd);
	if (owner && procfs_status(owner).tracer == gettid())
		*file = (struct status_file){ STOPS_BETWEEN_READS, .is_open = true, .fd = fd };
	else if (!file->is_open)
		file->stops_left = 0;
}

void tracer_pid_expect_open(struct task *task)
{
	task->status_file.stops_left = MAX(task->status_file.stops_left, (uint32_t)STOPS_TO_OPEN);
}

void tracer_pid_hide(struct task *task)
{
	struct status_file *file = &task->status_file;
	struct registers regs;
	task->process->unhooked_stops -= task->process->unhooked_stops > 0;
	if (file->stops_left && !--file->stops_left)
		file->is_open = false;
	if (!task_registers(task, &regs) || registers_enter_syscall(&regs))
		return;
	long call = registers_syscall_number(&regs);
	int fd = (int)registers_syscall_arg(&regs, 0);
	/* Any thread may have closed it. */
	if (file->is_open && !procfs_status_file_owner(task->tid, file->fd))
		*file = (struct status_file){ 0 };
	if (call == SYS_open || call == SYS_openat) {
		note_open(task, (int)registers_syscall_result(&regs));
	} else if (file->is_open && call == SYS_read && fd == file->fd) {
		file->stops_left = STOPS_BETWEEN_READS;
		edit_read(task, &regs);
	}
}

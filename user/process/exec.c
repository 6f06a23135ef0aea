#include "process/exec.h"
#include "process/dispositions.h"

#include "arch/x86_64/syscall.h"
#include "cases/owners.h"
#include "inject/mappings.h"
#include "linux/procfs.h"
#include "process/allocators.h"
#include "process/shadow_stack.h"
#include "process/signals.h"
#include "process/tasks.h"
#include "tracee/ptrace.h"

#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

enum {
	MAIN_STACK_GAP = 128 << 20, /* The kernel maps nothing else this near the first stack. */
};

static bool gains_privilege(int pid)
{
	AUTO(free) char *path = xasprintf("/proc/%d/exe", pid);
	struct stat file;
	struct statvfs mount;
	if (stat(path, &file) || (!statvfs(path, &mount) && mount.f_flag & ST_NOSUID))
		return false;
	struct task_status status = procfs_status(pid);
	bool sets_group = (file.st_mode & (S_ISGID | S_IXGRP)) == (S_ISGID | S_IXGRP);
	return (file.st_mode & S_ISUID && file.st_uid != status.real_user) ||
	       (sets_group && file.st_gid != status.real_group) ||
	       (status.real_user != 0 && getxattr(path, "security.capability", NULL, 0) > 0);
}

/* The stack holds argc, argv, the environment and the auxiliary vector, in that order. */
static uint64_t executed_name(const struct space *space, uint64_t environment)
{
	uint64_t at = environment;
	while (space_word(space, at))
		at += 8;
	for (at += 8; space_word(space, at) != AT_NULL; at += 16)
		if (space_word(space, at) == AT_EXECFN)
			return space_word(space, at + 8);
	return 0;
}

/* The caller frees it. */
static char *string_at(const struct space *space, uint64_t address)
{
	char text[PATH_MAX] = "";
	for (size_t size = 0; size + 1 < sizeof(text); size++)
		if (!space_read(space, address + size, &text[size], 1) || !text[size])
			break;
	return xstrdup(text);
}

static bool is_script(int pid, const char *name)
{
	AUTO(free) char *path = xasprintf("%s/%s", name[0] == '/' ? "root" : "cwd", name);
	AUTO(close) int fd = procfs_open(pid, path, O_RDONLY | O_NONBLOCK);
	char start[2];
	return read(fd, start, sizeof(start)) == sizeof(start) && !memcmp(start, "#!", 2);
}

/* The kernel has put a script's interpreters before its name, and would do so again. */
static uint64_t skip_interpreters(const struct task *task, uint64_t arguments, uint64_t name)
{
	const struct space *space = task->process->space;
	AUTO(free) char *script = string_at(space, name);
	if (!is_script(task->tid, script))
		return arguments;
	for (uint64_t at = arguments + 8; space_word(space, at); at += 8) {
		AUTO(free) char *argument = string_at(space, space_word(space, at));
		if (!strcmp(argument, script))
			return at;
	}
	return arguments;
}

/* The kernel has withheld its privileges because it is traced, so it runs exec again, untraced. */
static void execute_again(struct task *task, struct registers *regs)
{
	const struct space *space = task->process->space;
	uint64_t arguments = registers_sp(regs) + 8;
	uint64_t environment = arguments + 8 * (space_word(space, registers_sp(regs)) + 1);
	uint64_t name = executed_name(space, environment);
	task_die_with_tracer(task, true);
	if (!name || !space_write(space, registers_pc(regs), syscall_code, SYSCALL_SIZE))
		return;
	registers_set_next_syscall(regs, SYS_execve);
	registers_set_syscall_arg(regs, 0, name);
	registers_set_syscall_arg(regs, 1, skip_interpreters(task, arguments, name));
	registers_set_syscall_arg(regs, 2, environment);
	task_set_registers(task, regs);
}

static const char *reason_to_detach(struct task *task, struct registers *regs)
{
	if (!registers_are_native(regs))
		return "it is not a 64-bit program";
	if (gains_privilege(task->tid)) {
		struct task_status status = procfs_status(task->tid);
		if (status.real_user == status.effective_user &&
		    status.real_group == status.effective_group)
			execute_again(task, regs);
		return "it is set-user-ID, set-group-ID or has capabilities";
	}
	if (shadow_stack_is_coming(task->tid))
		return SHADOW_STACK_REASON;
	return task->process->space->memory < 0 ? "its memory cannot be read" : NULL;
}

void exec_follow(struct tracer *tracer, struct task *task)
{
	struct process *process = task->process;
	unsigned long former_tid = task->tid;
	ptrace(PTRACE_GETEVENTMSG, task->tid, 0, &former_tid);
	struct task *former = task_find(tracer, (int)former_tid);
	if (former)
		signal_break_frames(tracer, former);
	bool by_main_thread = former == task;
	if (former && !by_main_thread)
		task_remove(tracer, former);

	task->continued = (struct continued_call){ 0 };
	arrfree(task->signal_frames);
	arrfree(task->streaks);
	dispositions_forget(task);
	task_return_thread_state(tracer, task);
	task->is_ending = false;
	tracer->backend->ops->note_exec(tracer, process, by_main_thread);
	process_renew_space(tracer, process);
	task->seen_mappings = 0;
	process->may_ptrace = process->calls_ptrace = false;
	process->unhooked_stops = 0;

	struct registers regs;
	if (process->is_detaching || !task_finish_exec(tracer, task) ||
	    !task_registers(task, &regs))
		return;
	const char *reason = reason_to_detach(task, &regs);
	if (reason) {
		process_detach(tracer, process, reason);
		return;
	}
	process->label = label_of_process(tracer, process->pid);
	task->stack = (struct range){ registers_sp(&regs) - MAIN_STACK_GAP, registers_sp(&regs) };
	owners_note_exec(tracer, task);
	task_take_thread_state(tracer, task);
	mappings_begin(tracer, task);
	owners_note_files(tracer, task);
	allocators_follow(tracer, task);
}

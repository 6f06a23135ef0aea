#include "inject/c_library.h"

#include "arch/x86_64/syscall.h"
#include "inject/mappings.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	MOST_PROLOGUE = 256
};

struct c_library {
	const struct code_mapping *code;
	const struct elf_summary *summary; /* NULL if there is none, or if it is traced. */
};

static bool is_c_library(const char *path)
{
	return !fnmatch("libc[.-]*", basename(path), 0) || !fnmatch("ld-musl-*", basename(path), 0);
}

static struct c_library find_c_library(struct tracer *tracer, int tid,
				       const struct code_mapping *present)
{
	FOR_EACH(code, present) {
		AUTO(close) int fd = is_c_library(code->path) ? procfs_open_mapping(tid, code) : -1;
		struct file *file = NULL;
		if (fd >= 0)
			error_free(files_find(&tracer->files, fd, code->path, &file));
		if (file && !file->image &&
		    file->summary.madvise - code->offset < code->end - code->start)
			return (struct c_library){ code, &file->summary };
	}
	return (struct c_library){ 0 };
}

/* Returns where the routine will return to, or 0 if the function is not as expected. */
static uint64_t hook(const struct space *space, const struct code_mapping *library,
		     uint64_t file_offset, uint32_t number, unsigned int routine)
{
	uint8_t code[MOST_PROLOGUE];
	uint64_t address = library->start + file_offset - library->offset;
	if (!file_offset || !space_read(space, address, code, sizeof(code)))
		return 0;
	size_t size = call_before_syscall(code, sizeof(code), address, number,
					  space->runtime + runtime_symbol(routine));
	return size && space_write(space, address, code, size) ? address + size : 0;
}

/* Each wrapper has one system call for a lone thread, and one that can be cancelled. */
static void hook_opens(struct process *process, struct c_library library)
{
	struct space *space = process->space;
	const uint64_t wrappers[] = { library.summary->open, library.summary->openat };
	for (size_t i = 0; i < COUNT_OF(wrappers); i++)
		for (uint64_t end;
		     (end = hook(space, library.code, wrappers[i], SYS_openat, SYMBOL_OPEN));)
			arrput(space->open_hooks, end);
	if (space->open_hooks)
		process->unhooked_stops = 0;
}

static bool list_spared_code(const struct space *space, const struct code_mapping *present)
{
	AUTO(arrfree) struct range *spared = NULL;
	FOR_EACH(code, present)
		if (code->inode && mapping_at(space, code->start) &&
		    arrlenu(spared) < MOST_SPARED_RANGES)
			arrput(spared, ((struct range){ code->start, code->end }));
	return space_write(space, space->runtime + runtime_symbol(SYMBOL_SPARED_CODE), spared,
			   arrlenu(spared) * sizeof(*spared));
}

void c_library_hook(struct tracer *tracer, const struct task *task,
		    const struct code_mapping *present)
{
	struct space *space = task->process->space;
	bool wants_madvise = space->has_traced_code && space->memory_habits.may_discard;
	/* A child of clone may be untraced, and must not trap. */
	bool wants_ptrace = task->process->may_ptrace && !space->memory_habits.may_clone;
	bool wants_open = task->process->unhooked_stops && !space->memory_habits.may_clone;
	if (!space->runtime || task->process->tasks > 1 ||
	    (!wants_madvise && !wants_ptrace && !wants_open))
		return;
	struct c_library library = find_c_library(tracer, task->tid, present);
	if (library.summary && wants_madvise && list_spared_code(space, present))
		hook(space, library.code, library.summary->madvise, SYS_madvise, SYMBOL_MADVISE);
	if (library.summary && wants_ptrace)
		space->ptrace_hook = hook(space, library.code, library.summary->ptrace, SYS_ptrace,
					  SYMBOL_PTRACE);
	if (library.summary && wants_open)
		hook_opens(task->process, library);
}

bool c_library_is_open_hook(const struct space *space, uint64_t return_address)
{
	FOR_EACH(end, space->open_hooks)
		if (*end == return_address)
			return true;
	return false;
}

#include "inject/madvise.h"

#include "arch/x86_64/syscall.h"
#include "inject/mappings.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	MOST_PROLOGUE = 32
};

static bool is_c_library(const char *path)
{
	return !fnmatch("libc[.-]*", basename(path), 0) || !fnmatch("ld-musl-*", basename(path), 0);
}

/* 0 if this mapping does not have it. */
static uint64_t find_madvise(struct tracer *tracer, int tid, const struct code_mapping *code)
{
	AUTO(close) int fd = procfs_open_mapping(tid, code);
	struct file *file = NULL;
	if (fd >= 0)
		error_free(files_find(&tracer->files, fd, code->path, &file));
	uint64_t offset = file && !file->image ? file->summary.madvise : 0;
	return offset && offset - code->offset < code->end - code->start
		       ? code->start + offset - code->offset
		       : 0;
}

static void hook(const struct space *space, uint64_t madvise)
{
	uint8_t code[MOST_PROLOGUE];
	if (space_read(space, madvise, code, sizeof(code)) &&
	    call_before_syscall(code, sizeof(code), madvise, SYS_madvise,
				space->runtime + runtime_symbol(SYMBOL_MADVISE)))
		space_write_or_warn(space, madvise, code, sizeof(code), "the hook of madvise");
}

void madvise_spare_code(struct tracer *tracer, const struct task *task,
			const struct code_mapping *present)
{
	const struct space *space = task->process->space;
	if (!space->runtime || !space->has_traced_code || !space->memory_habits.may_discard ||
	    task->process->tasks > 1)
		return;
	AUTO(arrfree) struct range *spared = NULL;
	uint64_t madvise = 0;
	FOR_EACH(code, present) {
		if (code->inode && mapping_at(space, code->start) &&
		    arrlenu(spared) < MOST_SPARED_RANGES)
			arrput(spared, ((struct range){ code->start, code->end }));
		else if (!madvise && is_c_library(code->path))
			madvise = find_madvise(tracer, task->tid, code);
	}
	if (madvise && space_write(space, space->runtime + runtime_symbol(SYMBOL_SPARED_CODE),
				   spared, arrlenu(spared) * sizeof(*spared)))
		hook(space, madvise);
}

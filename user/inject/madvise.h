/*
 * MADV_DONTNEED on code changes nothing for the program, but it would drop the patches, perhaps
 * only some of them. So the C library's madvise is made to leave out the code of the traced files
 * that the program starts with. Those are never unloaded, and the list need never change.
 */
#pragma once

#include "linux/procfs.h"
#include "tracee/tracer.h"

/* Once the dynamic linker has loaded them. `present` has all of the process's code. */
void madvise_spare_code(struct tracer *tracer, const struct task *task,
			const struct code_mapping *present);

/*
 * Some functions of an untraced C library are made to call the runtime before their system call.
 *
 * MADV_DONTNEED on code changes nothing for the program, but it would drop the patches, perhaps
 * only some of them. So madvise leaves out the code of the traced files that the program starts
 * with. Those are never unloaded, and the list need never change.
 *
 * ptrace traps to the loader, which until then need not watch the process's system calls. So does
 * open, for a path in /proc; see process/syscalls/tracer_pid.h.
 */
#pragma once

#include "linux/procfs.h"
#include "tracee/tracer.h"

/* Once the dynamic linker has loaded the libraries. `present` has all of the process's code. */
void c_library_hook(struct tracer *tracer, const struct task *task,
		    const struct code_mapping *present);
bool c_library_is_open_hook(const struct space *space, uint64_t return_address);

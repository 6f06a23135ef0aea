/* Puts the runtime, and the memory that promoted code needs, into a process. */
#pragma once

#include "inject/syscalls.h"

/* At the first instruction after exec. The task keeps no descriptor. */
struct error *install_runtime(struct injection *injection);
/* Reserves the gigabytes of address space that promoted code needs, which count against limits. */
struct error *install_memory(struct injection *injection);
bool task_has_memory_limit(const struct task *task);
/* Makes the dynamic linker's empty function at `address` stop the task; false if it has no room. */
bool install_library_hook(const struct space *space, uint64_t address);

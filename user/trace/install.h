/* Puts the runtime and promoted code into a process. */
#pragma once

#include "trace/control.h"

/* At the first instruction after exec. The task keeps no descriptor. */
struct error *install_runtime(struct injection *injection);
/* Reserves the gigabytes of address space that promoted code needs, which count against limits. */
struct error *install_memory(struct injection *injection);
bool task_has_memory_limit(const struct task *task);
/* Sets the mapping's copy. After an error the process is as it was. */
struct error *install_copy(struct injection *injection, struct mapping *mapping);
/* For a copy that is there already. No task may be running, or be in the middle of a patch. */
void install_new_patches(const struct space *space, struct mapping *mapping);
void remove_copy(struct injection *injection, const struct mapping *mapping);
/* Makes the dynamic linker's empty function at `address` stop the task; false if it has no room. */
bool install_library_hook(const struct space *space, uint64_t address);

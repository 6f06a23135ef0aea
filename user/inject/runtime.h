/* Puts the runtime into a process. */
#pragma once

#include "inject/syscalls.h"

/* At the first instruction after exec. The task keeps no descriptor. */
struct error *install_runtime(struct injection *injection);
/* Makes the dynamic linker's empty function at `address` stop the task; false if it has no room. */
bool install_library_hook(const struct space *space, uint64_t address);

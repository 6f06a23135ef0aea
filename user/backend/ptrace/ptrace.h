/* The backend that needs no privilege: the runtime makes contexts, and probes are breakpoints. */
#pragma once

#include "backend/backend.h"

extern const struct backend_ops backend_ptrace;

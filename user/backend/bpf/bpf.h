/* The backend that probes with uprobes, and counts in the BPF programs of the top folder bpf/. */
#pragma once

#include "backend/backend.h"

extern const struct backend_ops backend_bpf;

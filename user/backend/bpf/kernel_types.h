/* Finds the few fields of the kernel's types that the BPF programs read. */
#pragma once

#include "shared/bpf.h"

#include <stdbool.h>

#define KERNEL_TYPES_PATH "/sys/kernel/btf/vmlinux"

/* Sets errno if it fails. */
bool kernel_types_read(struct kernel_fields *out);

/* Finds the few fields of the kernel's types that the BPF programs read. */
#pragma once

#include "shared/bpf.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define KERNEL_TYPES_PATH "/sys/kernel/btf/vmlinux"

/* Both set errno if they fail. The second takes what the first reads. */
bool kernel_types_read(struct kernel_fields *out);
bool kernel_types_find(const uint8_t *bytes, size_t size, struct kernel_fields *out);

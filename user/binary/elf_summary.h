/* Quick questions about an ELF file that is not worth opening as an image. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct elf_summary {
	bool may_ptrace; /* It calls ptrace, or is a sanitizer's runtime that looks for leaks. */
	bool may_filter; /* It calls what can install a seccomp filter. */
	bool may_lock_memory;
	bool may_limit_memory;
	/* In a dynamic linker: the file offset of what it calls when its list changes. */
	uint64_t library_hook;
};

/* All false and 0 for anything but an ELF file. */
struct elf_summary elf_summary_read(int fd);

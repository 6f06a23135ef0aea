/* What can be told of a file from its symbols, without analysing it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct elf_summary {
	bool may_ptrace;
	bool may_clone;
	bool may_filter; /* It calls what can install a seccomp filter. */
	bool may_lock_memory;
	bool may_limit_memory;
	bool may_discard_memory;
	bool may_protect_memory;
	bool may_seek_tracer; /* It has the name of the field that tells, in /proc/self/status. */
	bool checks_leaks;    /* It has a sanitizer's runtime that looks for leaks, or needs one. */
	bool allows_shadow_stack;
	bool has_lines; /* Or its debug file has. */
	/* The rest are offsets in the file, or 0. */
	uint64_t untraced_clone; /* In a leak checker: the 32 bits of its helper's flags. */
	uint64_t madvise;	 /* In the C library. */
	uint64_t ptrace;	 /* Likewise, as are the next two. */
	uint64_t open;
	uint64_t openat;
	uint64_t library_hook; /* In a dynamic linker: what it calls when its list changes. */
	int64_t hook_to_debug_record; /* The distance in memory from that to its struct r_debug. */
};

/*
 * All zeros for anything that is no ELF file. The descriptor is borrowed. Lines are looked for only
 * with a path.
 */
struct elf_summary elf_summary_read(int fd, const char *path);

/* The address space of a process that is followed: its memory, and what covtrace has put there. */
#pragma once

#include "job/observations.h"

struct batch;
struct task;
struct tracer;

/* A byte of code that a patch has changed, and what the file has there. */
struct witness {
	uint64_t address;
	uint8_t original;
};

/* A traced file in a process. */
struct mapping {
	uint64_t start; /* Of its first executable segment. */
	uint64_t inode;
	struct plan *plan;
	uint64_t bias;
	struct range copy;     /* Where the promoted code is, if there is any. */
	uint32_t version;      /* Of its patches. */
	uint32_t written_size; /* Of the code, when the copy was last written in full. */
	uint32_t relay_bytes[RELAY_LANES]; /* What they take of each lane. */
	struct witness *witnesses;	   /* One for each page that is patched. */
	bool has_lost_probes;		   /* And that has been reported. */
	bool has_breakpoints;		   /* The ptrace backend has written them. */
};

/* The whole pages of one of a mapping's executable segments, or its copy. */
struct extent {
	uint64_t start;
	uint64_t end;
	uint32_t mapping;
};

/* Any other executable mapping of a file. */
struct untraced_code {
	uint64_t key; /* Its start. */
	uint64_t inode;
};

/* A thread's private area, with its window below. */
struct area {
	uint64_t address;
	uint64_t stack_covered;
};

/* A mapped file that has been searched for allocators. */
struct hooked_file {
	uint64_t start; /* As in struct mapping. */
	uint64_t inode;
	const struct file *file; /* NULL if it cannot be read. */
	uint64_t bias;
	struct range room; /* What is mapped for its stubs; empty if it has none. */
	uint64_t stubs;
	bool is_patched;
};

/* The bytes that are mapped of each part of promoted code's memory; see inject/memory.c. */
struct space_memory {
	uint64_t arena;
	uint64_t header;
	uint64_t before_sink;
	uint64_t sink;
	uint64_t areas;
	uint64_t store;
	bool has_advance;
};

/* What the imports of its files show that a process might do. */
struct space_habits {
	bool may_forbid_growth; /* By a seccomp filter, or by having covtrace let go of it. */
	bool may_lock;
	bool may_limit;
	bool may_discard; /* By madvise. */
	bool may_rewrite; /* Its code, by mprotect. */
	bool may_clone;	  /* With flags of its own choice. */
};

/* How far the dynamic linker's list has been followed; see inject/linker.c. */
struct linker_list {
	uint64_t debug_record; /* Its struct r_debug, or 0. */
	uint64_t last;	       /* The last struct link_map that has been seen, or 0. */
	bool has_started;
	bool is_adding;
	bool has_grown; /* Since it began adding. */
};

/* See inject/leak_checker.h. */
enum leak_checker {
	LEAK_CHECKER_NONE,
	LEAK_CHECKER_SILENT,
	LEAK_CHECKER_REPORTS,
};

struct space {
	uint32_t id;
	uint32_t users;
	int memory;		       /* /proc/PID/mem */
	int maps;		       /* /proc/PID/maps, or -1 until space_maps has opened it. */
	struct batch *batch;	       /* Or NULL. */
	struct observations *observed; /* Takes the warnings of failed writes. */
	struct mapping *mappings;      /* In the order in which they came. */
	uint32_t mappings_added;       /* Ever. */
	struct mapping closed;	/* The last to go, if its copy is still there; otherwise zeros. */
	struct extent *extents; /* By address. */
	struct untraced_code *untraced; /* A hash map. */
	size_t caseless_mappings;	/* So many of the first are known to have no test cases. */
	struct hooked_file *hooked;
	bool has_traced_code;
	bool has_frames; /* The backend keeps frames for it. */
	/* The dynamic linker, if it reports by a probe, which each process needs for itself. */
	const struct file *probed_linker;
	uint64_t linker_probe; /* Its address. */
	char *obstacle;	       /* Why nothing can be promoted, if that was tried. */
	uint64_t runtime;      /* Or 0. */
	uint64_t thread_states;
	uint64_t slot;	   /* Where the ptrace backend runs instructions of its own; or 0. */
	uint64_t restorer; /* The latest that was looked at, and whether it could be hooked. */
	bool is_restorer_hooked;
	bool has_sought_sigaction;
	bool knows_linker_note; /* Its runtime does. */
	uint64_t
		sigaction_call; /* The system call instruction that the hook leads back to; or 0. */
	uint64_t ptrace_hook;	/* Where the C library's ptrace goes on after its trap; or 0. */
	uint64_t *open_hooks;	/* The same for each system call of its open and openat. */
	struct linker_list linker;
	enum leak_checker leak_checker;
	struct range *edits; /* Changes to untraced code, which new patches must keep. */
	struct space_habits memory_habits;
	bool has_tight_stacks; /* Some promoted file has; see struct program. */
	struct space_memory mapped;
	/* The rest is 0 until there is traced code or a second thread, and where there is an
	 * obstacle. */
	uint64_t private_memory;
	uint64_t areas_end;
	struct area *areas; /* All of them. */
	struct area *free_areas;
};

/* These two return a space with one user. */
struct space *space_new(struct tracer *tracer, int pid);
/* The copy that a forked child has. */
struct space *space_fork(struct tracer *tracer, const struct task *parent, int child);
/* Takes one user away, and frees the space after the last. */
void space_release(struct tracer *tracer, struct space *space);

/* For questions about single addresses. The space keeps the descriptor. */
int space_maps(const struct task *task);

/* These two keep the extents, and the count of each file's mappings. */
void space_add_mapping(struct space *space, struct mapping mapping);
void space_drop_mapping(struct tracer *tracer, struct space *space, size_t index);

/* Each is false if the memory is not there. Writing ignores the pages' protection. */
bool space_read(const struct space *space, uint64_t address, void *data, size_t size);
bool space_write(const struct space *space, uint64_t address, const void *data, size_t size)
	__attribute__((warn_unused_result));
/*
 * For a write that has no alternative. The warning names `what`; a process that has died gets none.
 */
void space_write_or_warn(const struct space *space, uint64_t address, const void *data, size_t size,
			 const char *what);
uint64_t space_word(const struct space *space, uint64_t address); /* Or 0. */

/* An address in a process, as a pointer in something that is written there. */
static inline void *remote(uint64_t address)
{
	return (void *)(uintptr_t)address;
}

/* The state of a recording, which the files of this folder share. */
#pragma once

#include "backend/arena.h"
#include "binary/elf_summary.h"
#include "job/options.h"
#include "linux/perf.h"
#include "promote/promotion.h"

#include <pthread.h>
#include <sys/stat.h>
#include <sys/user.h>

enum engine {
	ENGINE_UPROBES,
	ENGINE_PROMOTION, /* With uprobes for what cannot be promoted. */
	ENGINE_COUNT,
};

/* Uprobes, as the kernel takes them. */
struct attachments {
	uint64_t *offsets;
	uint64_t *cookies;
};

struct address_entry {
	uint64_t key;
};

/* How one engine counts a file. A file has two if some process could not be promoted. */
struct plan {
	struct file *file;
	struct plan_request request;
	struct promotion *promotion; /* Or NULL. */
	struct probe_plan probes;
	struct attachments counting;
	struct attachments regions;
	uint64_t marks; /* With --once: where the promoted marks are in the arena. */
	struct address_entry *removed_probes; /* With --once: a hash set of probes, as linked. */
	bool is_published;
};

/* An ELF file that some process has mapped. Each is analysed once. */
struct file {
	struct stat identity;
	struct elf_summary summary;
	int linker_fd;	     /* Open if it is a dynamic linker that has been probed. */
	struct image *image; /* NULL if it is not traced. */
	struct program *program;
	struct plan *plans[ENGINE_COUNT];
	struct description *description;
	pthread_t describer;
	bool is_being_described;
	bool has_run;
	bool is_incomplete; /* Some process ran it unobserved. */
};

struct mapping {
	uint64_t start; /* Of its first executable segment. */
	uint64_t inode;
	struct plan *plan; /* NULL if it is not traced. */
	uint64_t bias;
	struct range copy; /* Where the promoted code is, if there is any. */
	uint32_t version;  /* Of its patches. */
};

/* A thread's private area, with its window below. */
struct area {
	uint64_t address;
	uint64_t stack_covered;
};

struct space {
	uint32_t id;
	uint32_t users;
	int memory; /* /proc/PID/mem */
	struct mapping *mappings;
	bool has_traced_code;
	bool has_frames;
	/* The dynamic linker, if it reports by a uprobe, which each process needs for itself. */
	const struct file *probed_linker;
	uint64_t linker_probe; /* Its address. */
	char *obstacle;	       /* Why nothing can be promoted, if that was tried. */
	uint64_t runtime;      /* Or 0. */
	uint64_t thread_states;
	uint64_t restorer; /* The latest that was looked at, and whether it could be hooked. */
	bool is_restorer_hooked;
	/* The rest is 0 until there is traced code or a second thread, and where there is an
	 * obstacle. */
	uint64_t private_memory;
	uint64_t areas_end;
	struct area *areas; /* All of them. */
	struct area *free_areas;
};

struct process_link {
	const struct file *file;
	const struct plan *plan; /* NULL for the dynamic linker's. */
	int fd;
};

struct process {
	int pid;
	uint32_t tasks;
	uint32_t label; /* In the tracer's labels, or NO_INDEX. */
	struct space *space;
	struct process_link *links; /* They follow the process through exec. */
	bool has_outlived_first_thread;
	bool may_ptrace;
	bool is_detaching; /* Each task is let go at its next stop. */
};

struct tree {
	uint32_t root;
	uint32_t label;
	uint64_t buckets; /* In the arena, or 0. */
	uint64_t window;  /* The largest that it was used with; its contexts' floors may lie that
			     deep. */
};

struct crash_record {
	int signal;
	uint32_t context;
	uint32_t function_id; /* NO_FUNCTION if only the context tells. */
	uint32_t site; /* The call that led to untraced code; or NO_INDEX, with an address. */
	uint64_t vaddr;
};

/* A system call that has been restarted behind the program's back. All 0 if there is none. */
struct continued_call {
	uint64_t end;	 /* The address after its instruction. */
	double deadline; /* Of a wait. */
	uint64_t done;	 /* The bytes that the earlier parts of a transfer have moved. */
	struct user_regs_struct transfer; /* As it first returned. */
};

struct task {
	int tid;
	struct process *process;
	uint32_t thread; /* Its state, or NO_INDEX. */
	struct tree tree;
	struct area area;
	struct range stack;
	struct task *lender; /* After vfork: the parent, whose state and area it uses. */
	struct task *borrower;
	struct signal_frame *signal_frames;
	int entering_signal; /* Its next stop is at that signal's handler. */
	bool entering_fault;
	bool has_status; /* A wait status has been collected, and not yet handled. */
	int status;
	struct crash_record crash; /* Where it was at its latest signal that kills. */
	struct continued_call continued;
	bool was_interrupted; /* And has not yet made the stop that this causes. */
	bool is_awaited;      /* It is sure to stop, and has reported nothing since. */
	bool is_held;	      /* At a system call, until another process has been let go. */
	bool dies_with_tracer;
	bool is_ending; /* Its last position is recorded, or cannot be. */
};

/* In the terms of the maps. With --once the context is 0. */
struct break_key {
	uint32_t context;
	uint32_t function_id;
	uint32_t insn;
	uint16_t was_counted;
	uint16_t faulted;
};

struct break_entry {
	struct break_key key;
	int64_t value;
};

struct cost_key {
	uint32_t context; /* 0 for covtrace's own work. */
	uint32_t event;
	uint64_t vaddr; /* 0 in untraced code. */
	uint64_t site;	/* The call that led to untraced code. */
};

struct cost_entry {
	struct cost_key key;
	uint64_t value;
};

/* It stopped before its parent's event named it. */
struct early_task {
	int tid;
	int status;
};

struct task_entry {
	int key;
	struct task *value;
};

struct tracer {
	const struct trace_options *options;
	struct kernel *kernel;
	struct arena *arena; /* NULL if nothing is promoted. */
	enum counting counting;
	char *program_path;
	struct stat program;
	int own_filters; /* Seccomp filters that every descendant has from covtrace. */

	struct file **files;
	struct plan **plans; /* By number, and so by first procedure. */
	uint32_t next_function_id;

	struct task_entry *tasks; /* A hash map by id. */
	struct early_task *early_tasks;
	struct task **detached; /* Let go, and perhaps still running. */
	uint32_t spaces;
	uint32_t *free_threads;
	struct tree *trees; /* All of them. */
	struct tree *free_trees;
	char **labels;

	struct break_entry *breaks;	    /* A hash map. */
	struct break_entry *lasting_breaks; /* While frozen: those that were there before. */
	struct perf_event *events;
	struct ring_buffer *samples;
	struct cost_entry *costs; /* A hash map. */
	struct crash_record *crashes;
	char **warnings;
	double *trap_costs; /* For each procedure, in emulated hits, as of the latest drain. */

	int rescuer;
	int first_pid;
	int first_status;
	bool first_has_ended;
	bool first_is_stopped;
	bool has_foreign_children;
	bool has_unhandled_status;
	bool was_told_to_end;
	bool was_told_to_stop;
	bool has_passed_on_stop;
};

/* Frees what it holds. Its tasks must have been let go. */
void tracer_free(struct tracer *tracer);
/* Adds nothing twice. */
void tracer_warn(struct tracer *tracer, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

static inline struct thread_state *task_state(const struct tracer *tracer, const struct task *task)
{
	return task->thread == NO_INDEX ? NULL : &tracer->kernel->threads[task->thread];
}

static inline bool plan_promotes(const struct plan *plan, uint32_t function_index)
{
	return plan->promotion && plan->promotion->is_promoted[function_index];
}

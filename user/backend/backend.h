/*
 * A backend makes contexts, counts for the functions that are not promoted, passes traps to the
 * loader, and takes samples. The rest of the recorder reaches it only through this table.
 *
 * The operations say what is wanted, and not how. A "probe" is whatever makes an instruction trap,
 * be it a uprobe or a breakpoint. Operations that concern a process are given the tracer, so that a
 * backend can work on the process through tracee/.
 */
#pragma once

#include "backend/arena.h"
#include "linux/features.h"
#include "linux/perf.h"

struct file;
struct plan;
struct process;
struct registers;
struct task;
struct tracer;

struct backend_options {
	uint64_t max_memory;
	uint64_t arena_size;
	bool promotes; /* If not, all functions are on probes, which need more room. */
	bool has_contexts;
	bool finds_contexts;  /* Otherwise find_context is not needed. */
	uint32_t event_count; /* At most. */
};

/* Each backend's own struct begins with this. `load` sets the fields between `ops` and `arena`. */
struct backend {
	const struct backend_ops *ops;
	struct totals *totals;
	struct settings *settings;
	struct context_record *contexts; /* By number. Before read_counts, use backend_context. */
	uint32_t context_capacity;	 /* It may grow, up to that of the settings. */
	uint32_t last_root;
	struct thread_state *threads; /* MAX_THREADS of them, which traced processes can write. */
	int threads_fd;		      /* By which a process maps them. */
	uint64_t ledger_size;	      /* Of what follows them in that file; or 0. */
	struct arena *arena;	      /* NULL if nothing is promoted. */
};

/* A copy of what was counted outside the arena, as pairs of arrays. */
struct backend_counts {
	struct link_key *link_keys;
	struct link_record *links;
	struct counter_key *counter_keys;
	struct counter_line *counters;
	uint32_t *lost_functions;
};

typedef void trap_handler(struct tracer *tracer, struct task *task, uint32_t reason);
typedef void sample_handler(void *argument, const struct sample *sample);

struct backend_ops {
	const char *name;
	const char *probes_name; /* What messages call them. */
	double seconds_for_trap; /* Roughly, for a hit of one. */
	bool needs_ptrace;
	bool samples_kernel; /* If not, it samples only while the process's own code runs. */

	/* For `covtrace doctor`: what it needs, and perhaps a last test for when that is there. */
	const struct feature *features; /* Up to one with no name. */
	const char *self_test_name;
	struct error *(*self_test)(void);

	/* Called while covtrace is small and has one thread, so that it may fork. */
	struct backend *(*create)(void);
	/* The slow part, which runs beside the analysis. The error says what is lacking. */
	struct error *(*load)(struct backend *backend, const struct backend_options *options);
	void (*destroy)(struct backend *backend); /* Also after a load that failed, or none. */
	/* Waits until the probes of destroyed backends have gone. It may be NULL. */
	void (*settle)(void);

	/* Begins and ends answering the requests and traps of the runtime, in every process. */
	struct error *(*serve_runtime)(struct backend *backend, const struct arena *arena);
	void (*stop_serving_runtime)(struct backend *backend);

	/* Once for each plan, before any process is probed by it. */
	struct error *(*add_plan)(struct backend *backend, const struct plan *plan);
	/* Before a file first runs. It may have overwritten one that ran earlier. */
	void (*prepare_file)(struct tracer *tracer, const struct file *file);
	/* Gives a process the plan's probes, if it lacks them. A forked child comes here too. */
	struct error *(*probe_file)(struct tracer *tracer, struct process *process,
				    const struct plan *plan);
	/* Takes away the probes that a process has for any other plan of the same file. */
	void (*unprobe_other_plans)(struct process *process, const struct plan *plan);
	/* Makes the dynamic linker that the process's space names cause TRAP_LIBRARIES. */
	struct error *(*probe_linker)(struct tracer *tracer, struct process *process);
	/* Marks as unmeasured whatever has lost its probes in the process. */
	void (*check_probes)(struct tracer *tracer, const struct process *process);

	/* The task has been given a thread state, or is about to give it back. */
	void (*bind_task)(struct backend *backend, const struct task *task);
	void (*unbind_task)(struct backend *backend, const struct task *task);
	/* At an exec event, while the process still has its old space. */
	void (*note_exec)(struct tracer *tracer, struct process *process, bool by_main_thread);
	/* At a task's exit stop. */
	void (*note_exit)(struct tracer *tracer, const struct task *task);
	/* Frees the process's `backend_data`. */
	void (*release_process)(struct process *process);

	/*
	 * At every signal's stop. If the signal is the backend's, it calls the handler with an enum
	 * trap_reason where the loader is needed, and returns true: the program must not get it.
	 */
	bool (*take_trap)(struct tracer *tracer, struct task *task, int signal,
			  trap_handler *handler);
	/* Whether the task, which is stopped, will stop for such a signal as soon as it is resumed.
	 */
	bool (*has_pending_trap)(const struct tracer *tracer, const struct task *task);

	/* These six may be NULL. */
	/* Before a task goes on. True if it must stop at system calls. */
	bool (*prepare_resume)(struct tracer *tracer, struct task *task, int signal);
	/* Before each attempt to let go of a task. */
	void (*prepare_detach)(struct tracer *tracer, struct task *task, int signal);
	/*
	 * Corrects the registers of a task that was stopped or killed in the middle of a trap. True
	 * if it then stands before a probe that has not counted.
	 */
	bool (*rewind_trap)(const struct tracer *tracer, const struct task *task,
			    struct registers *regs);
	void (*release_task)(struct task *task);		 /* Frees its `backend_data`. */
	void (*note_root)(struct backend *backend, uint32_t id); /* Its record has been written. */
	/* Fills in a record that is unused so far, if a process has made it. */
	void (*fetch_context)(const struct backend *backend, uint32_t id);

	/* Makes room ahead of time. Only a backend that can do without ptrace has this. */
	void (*reserve_contexts)(struct backend *backend, uint32_t count);
	/* The context that a call leads to in a thread's tree, made if need be; or 0. */
	uint32_t (*find_context)(struct backend *backend, uint32_t thread, uint64_t call,
				 struct shape shape);
	/* The frames of functions on probes, by space id and address. One that is missing is all 0.
	 */
	struct frame_record (*get_frame)(const struct backend *backend, uint32_t space,
					 uint64_t frame);
	void (*set_frame)(struct backend *backend, uint32_t space, uint64_t frame,
			  struct frame_record record);
	void (*copy_frames)(struct backend *backend, uint32_t from_space, uint32_t to_space);
	void (*free_frames)(struct backend *backend, uint32_t space);
	/* Notes that the function's counts are incomplete. */
	void (*lose_function)(struct backend *backend, uint32_t function_id);
	/* The caller frees *out with backend_counts_free, also after an error. */
	struct error *(*read_counts)(const struct backend *backend, struct backend_counts *out);

	/* Samples a task and its descendants; with `from_exec`, from its next exec on. */
	struct error *(*sample_task)(struct backend *backend, struct perf_event *events, int tid,
				     bool from_exec);
	/* Passes on the samples that have been taken since the last call. */
	void (*collect_samples)(struct backend *backend, sample_handler *handler, void *argument);
};

/* Makes the arena and serves the runtime, which promotion needs. */
struct error *backend_open_arena(struct backend *backend);
void backend_close(struct backend *backend); /* NULL is fine. */

/* Each tree needs an overflow context for each function that it runs. */
#define OVERFLOW_ROOM (3 << 17)
/* The room that is made for a program that cannot stop for the loader. */
#define UNSUPERVISED_CONTEXTS 1200000

/* Those that follow from the options alone. */
struct settings backend_settings_for(const struct backend_options *options);
/* One more than the highest number of a record. */
uint32_t backend_context_count(const struct backend *backend);
/* For a number below that count. */
const struct context_record *backend_context(const struct backend *backend, uint32_t id);
/* The number of a new root context, or 0 if there is no room. */
uint32_t backend_add_root(struct backend *backend);
void backend_counts_free(struct backend_counts *counts);

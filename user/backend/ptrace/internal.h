/* What the files of this folder share. backend/backend.h describes the operations. */
#pragma once

#include "inject/syscalls.h"
#include "shared/ledger.h"

/* What a breakpoint in a traced file is for. */
struct breakpoint {
	uint64_t key; /* Its address, as linked. */
	const struct probe *probe;
	const struct region_probe *region;
	bool is_test_hook;
};

struct ptrace_backend {
	struct backend
		base; /* Its contexts are the loader's own, and hold only what was checked. */
	int loader;   /* The id of the thread that traces. */
	struct ledger *ledger;
	char *arena; /* A view that can be written; or NULL. */
	uint64_t arena_size;
	uint32_t next_to_import;
	uint32_t *unfinished;		 /* Records before that one which were not yet published. */
	struct breakpoint **breakpoints; /* A hash map for each plan, by its number. */
	struct probe_counts *counting;
	struct sample *samples;
	bool is_sampling;
};

static inline struct ptrace_backend *ptrace_of(const struct backend *backend)
{
	return (struct ptrace_backend *)backend;
}

/* As the kernel takes it. */
struct signal_action {
	uint64_t handler;
	uint64_t flags;
	uint64_t restorer;
	uint64_t mask;
};

#define IGNORING ((struct signal_action){ .handler = (uintptr_t)SIG_IGN })

/* What the kernel forgets at a breakpoint; see sigtrap.c. */
struct sigtrap_state {
	struct signal_action action;
	uint64_t mask;
};

struct thread_timer {
	int id;
	int tid;
};

/* A process's `backend_data`, until it calls exec. */
struct ptrace_process {
	bool has_new_probes;
	bool has_breakpoints;
	bool is_silent; /* Its runtime stops by a breakpoint, and makes no system call. */
	bool survives_samples;
	bool knows_sigtrap_action;
	struct signal_action sigtrap_action;
	struct thread_timer *timers;
};

/* An event that is open on one task. */
struct sampler {
	int fd;
	uint32_t event;
	uint64_t periods;      /* Of the event, until the next overflow. */
	struct registers last; /* At the one before. */
};

/* A task's `backend_data`. */
struct ptrace_task {
	bool is_watched;	  /* So `signal_mask` is the one that it has. */
	uint32_t calls_since_hit; /* Stops at system calls, since its latest breakpoint. */
	uint64_t signal_mask;
	struct registers after_hit; /* As its latest breakpoint left them. */
	bool was_killed_in_hit;	    /* Before it got those. */
	bool is_sampled;
	struct sampler *samplers;
};

/* ptrace.c. Both are made if need be. */
struct ptrace_process *ptrace_process_of(struct process *process);
struct ptrace_task *ptrace_task_of(struct task *task);

/* features.c */
extern const struct feature ptrace_features[];

/* ledger.c */
struct error *ledger_open(struct ptrace_backend *own, const struct backend_options *options);
void ledger_close(struct ptrace_backend *own);
void ledger_hold(struct ptrace_backend *own); /* On the thread that traces, before ledger_open. */
struct error *ledger_serve(struct backend *backend, const struct arena *arena);
void ledger_stop_serving(struct backend *backend);
/* Shows the runtime a record that the loader has made. */
void ledger_publish(struct backend *backend, uint32_t id);
/* Takes over what the runtime has made: one record, those that are new, or all that it can. */
void ledger_import(struct ptrace_backend *own, uint32_t id);
void ledger_import_new(struct ptrace_backend *own);
void ledger_import_all(struct ptrace_backend *own, struct backend_counts *counts);

/* counting.c */
struct probe_counts *counting_new(void);
void counting_free(struct probe_counts *counting);
/* The registers are those at the probe. Returns why the loader is needed, or TRAP_NONE. */
enum trap_reason counting_hit(struct tracer *tracer, const struct task *task,
			      const struct registers *regs, const struct probe *probe);
uint32_t counting_find_context(struct backend *backend, uint32_t thread, uint64_t call,
			       struct shape shape);
struct frame_record counting_get_frame(const struct backend *backend, uint32_t space,
				       uint64_t frame);
void counting_set_frame(struct backend *backend, uint32_t space, uint64_t frame,
			struct frame_record record);
void counting_copy_frames(struct backend *backend, uint32_t from_space, uint32_t to_space);
void counting_free_frames(struct backend *backend, uint32_t space);
void counting_lose_function(struct backend *backend, uint32_t function_id);
struct error *counting_read(const struct backend *backend, struct backend_counts *out);

/* breakpoints.c */
struct hit {
	const struct breakpoint *breakpoint; /* NULL for the dynamic linker's. */
	uint8_t code[LONGEST_INSN];	     /* The instruction that it covers, as in the file. */
};

struct error *breakpoints_add_plan(struct backend *backend, const struct plan *plan);
/* Whether there is a breakpoint at the address, or has been. */
bool breakpoints_find(const struct tracer *tracer, const struct space *space, uint64_t address,
		      struct hit *hit);
void breakpoints_place(struct tracer *tracer, struct process *process);
void breakpoints_remove(struct tracer *tracer, struct process *process);

/* slot.c */
uint64_t slot_of(const struct process *process); /* Or 0. */
/* Whether a call can be injected at this stop, from which the task is to go on with the signal. */
bool slot_is_usable(const struct task *task, int signal);
/* As injection_begin, but with no runtime it does not cover code that other threads may run. */
bool slot_injection_begin(struct injection *injection, struct tracer *tracer, struct task *task);
void slot_injection_end(struct injection *injection);
/* Writes a call's argument below the task's stack, over the last one. Its address, or 0. */
uint64_t injection_put(const struct injection *injection, const void *data, size_t size);
bool injection_set_action(struct injection *injection, int signal, struct signal_action action);
/* Each does nothing if the task has been killed. */
void signal_action_set(struct tracer *tracer, struct task *task, int signal,
		       struct signal_action action);
void signal_action_get(struct tracer *tracer, struct task *task, int signal,
		       struct signal_action *action);

/* step.c */
/*
 * Changes the registers by the instruction at their pc. A fault or a death is queued on the task.
 */
void step_over(struct tracer *tracer, struct task *task, uint8_t *code, struct registers *regs);

/* sigtrap.c */
bool sigtrap_watch(struct tracer *tracer, struct task *task, int signal);
/* What the task had before its breakpoint, as far as that is known. */
struct sigtrap_state sigtrap_recall(struct task *task);
void sigtrap_restore(struct tracer *tracer, struct task *task, const struct sigtrap_state *state);

/* traps.c */
bool traps_take(struct tracer *tracer, struct task *task, int signal, trap_handler *handler);
bool traps_are_pending(const struct tracer *tracer, const struct task *task);
bool traps_rewind(const struct tracer *tracer, const struct task *task, struct registers *regs);
void traps_mind_filters(struct process *process);
void traps_disarm(const struct space *space);

/* samples.c */
#define SAMPLE_SIGNAL 33
struct error *sampler_enable(struct backend *backend, struct perf_event *events, int tid,
			     bool from_exec);
/* The task is stopped, and is to go on with the signal. */
void sampler_start(struct tracer *tracer, struct task *task, int signal);
/* For the threads that were running when the process got its first traced code. */
void sampler_start_process(struct tracer *tracer, const struct process *process);
void sampler_stop(struct task *task);
bool sampler_take(struct tracer *tracer, struct task *task, const siginfo_t *info,
		  const struct registers *regs);
void sampler_collect(struct backend *backend, sample_handler *handler, void *argument);

/* timers.c. Each acts for the task's whole process, if the stop lets it. */
void timers_start(struct tracer *tracer, struct task *task, int signal);
void timers_stop(struct tracer *tracer, struct task *task, int signal);

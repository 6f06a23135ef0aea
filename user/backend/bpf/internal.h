/* What the files of this folder share. backend/backend.h describes the operations. */
#pragma once

#include "shared/bpf.h"
#include "shared/leases.h"
#include "tracee/ptrace.h"

struct bpf_backend {
	struct backend base;
	struct covtrace_bpf *skeleton; /* NULL if it could not be opened. */
	int open_error;		       /* Then the errno. */
	struct covtrace_bpf *counting; /* For counting probes; NULL until there are some. */
	int rescuer;
	uint32_t max_contexts; /* What the settings will say when every array has been added. */
	int probe_program;
	int trap_program;
	int runtime_attachment; /* Or -1. */
	int collector_marker;	/* Sent at the start of the run. */
	int sample_programs[MAX_EVENTS];
	struct ring_buffer *samples;
	sample_handler *on_sample; /* With its argument, while samples are collected. */
	void *sample_argument;
};

static inline struct bpf_backend *bpf_of(const struct backend *backend)
{
	return (struct bpf_backend *)backend;
}

/* A batch of uprobes that one process has in one file. */
struct attachment {
	const struct file *file;
	const struct plan *plan; /* NULL for the dynamic linker's. */
	int fd;
};

/* A process's `backend_data`. */
struct bpf_process {
	struct attachment *attachments; /* They follow the process through exec. */
	bool has_outlived_main_thread;
};

struct bpf_process *bpf_process_of(struct process *process); /* Made if need be. */

/* features.c */
extern const struct feature needed_features[];

/* programs.c */
void programs_open(struct bpf_backend *bpf);
/* Makes the map of tasks ahead of the others. The caller closes it; it is negative on failure. */
int programs_make_task_map(struct bpf_backend *bpf);
struct error *programs_load(struct backend *backend, const struct backend_options *options);
struct error *programs_load_counting(struct bpf_backend *bpf); /* At most once. */
void programs_close(struct bpf_backend *bpf);

/* context_arrays.c */
struct error *context_arrays_open(struct backend *backend);
void context_arrays_close(struct backend *backend);
void context_arrays_reserve(struct backend *backend, uint32_t count);
/* Adds an array if the last is nearly full. */
void context_arrays_keep_up(struct backend *backend);
void context_arrays_fetch(const struct backend *backend, uint32_t id);
/* Fetches whatever has been made from the lease of a thread's state. */
void context_arrays_fetch_lease(const struct backend *backend, uint32_t thread);

/* maps.c */
struct error *maps_add_plan(struct backend *backend, const struct plan *plan);
void maps_bind_task(struct backend *backend, const struct task *task);
void maps_unbind_task(struct backend *backend, const struct task *task);
uint32_t maps_find_context(struct backend *backend, uint32_t thread, uint64_t call,
			   struct shape shape);
struct frame_record maps_get_frame(const struct backend *backend, uint32_t space, uint64_t frame);
void maps_set_frame(struct backend *backend, uint32_t space, uint64_t frame,
		    struct frame_record record);
void maps_copy_frames(struct backend *backend, uint32_t from_space, uint32_t to_space);
void maps_free_frames(struct backend *backend, uint32_t space);
void maps_lose_function(struct backend *backend, uint32_t function_id);
struct error *maps_read_counts(const struct backend *backend, struct backend_counts *out);

/* attachments.c */
struct error *attachments_serve_runtime(struct backend *backend, const struct arena *arena);
void attachments_stop_serving_runtime(struct backend *backend);
void attachments_prepare_file(struct tracer *tracer, const struct file *file);
struct error *attachments_probe_file(struct tracer *tracer, struct process *process,
				     const struct plan *plan);
void attachments_unprobe_other_plans(struct process *process, const struct plan *plan);
struct error *attachments_probe_linker(struct tracer *tracer, struct process *process);
void attachments_note_exec(struct tracer *tracer, struct process *process, bool by_main_thread);
void attachments_release_process(struct process *process);

/* lost_uprobes.c */
void lost_uprobes_check(struct tracer *tracer, const struct process *process);
/* At a breakpoint's SIGTRAP. True if it was a uprobe's, and the task can go on. */
bool lost_uprobes_take_trap(struct tracer *tracer, struct task *task);
void lost_uprobes_note_exit(struct tracer *tracer, const struct task *task);

/* trap_signals.c */
bool trap_signal_take(struct tracer *tracer, struct task *task, int signal, trap_handler *handler);
bool trap_signal_is_pending(const struct tracer *tracer, const struct task *task);

/* samples.c */
struct error *samples_open(struct bpf_backend *bpf, int ring);
struct error *samples_attach(struct backend *backend, struct perf_event *events, int tid,
			     bool from_exec);
void samples_collect(struct backend *backend, sample_handler *handler, void *argument);

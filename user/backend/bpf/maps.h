/* The BPF programs and their maps. */
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "shared/layout.h"

struct kernel_options {
	uint64_t max_memory;
	uint64_t arena_size;
	bool mostly_uprobes; /* The maps that only uprobes use must be large. */
	bool once;
	uint32_t event_count;
	int task_map; /* From kernel_make_task_map; below 1, it makes its own. */
};

struct kernel {
	struct covtrace_bpf *skeleton;
	struct totals *totals;
	struct settings *settings;
	struct thread_state *threads; /* MAX_THREADS of them, which traced processes can write. */
	struct context_record *contexts;
	int threads_fd;
	int probe_program;
	int trap_program;
	int sample_programs[MAX_EVENTS];
	int samples_fd;
};

/* For whoever needs the map of task records before the rest is there. Negative if that fails. */
int kernel_make_task_map(void);
/* The error says what the kernel or the user lacks. The caller owns *out. */
struct error *kernel_open(const struct kernel_options *options, struct kernel **out);
void kernel_close(struct kernel *kernel); /* NULL is fine. */

struct error *kernel_set_probes(struct kernel *kernel, uint32_t object, const struct probe *probes);
/* One more than the highest number of a record. */
uint32_t kernel_context_count(const struct kernel *kernel);
/* The number of a new root context, or 0 if there is no room. */
uint32_t kernel_add_root(struct kernel *kernel);
/* The context that a call leads to in a thread's tree, made if need be; or 0. */
uint32_t kernel_find_link(struct kernel *kernel, uint32_t thread, uint64_t call,
			  struct shape shape);
void kernel_bind_task(struct kernel *kernel, int tid, uint32_t thread);
void kernel_unbind_task(struct kernel *kernel, int tid);
void kernel_lose_function(struct kernel *kernel, uint32_t function_id);

/* All zeros if there is none. */
struct frame_record kernel_frame(const struct kernel *kernel, uint32_t space, uint64_t frame);
void kernel_set_frame(struct kernel *kernel, uint32_t space, uint64_t frame,
		      struct frame_record record);
void kernel_copy_frames(struct kernel *kernel, uint32_t from_space, uint32_t to_space);
void kernel_drop_frames(struct kernel *kernel, uint32_t space);

/* Copies of the maps, as pairs of arrays. The caller frees them with kernel_maps_free. */
struct kernel_maps {
	struct link_key *link_keys;
	struct link_record *links;
	struct counter_key *counter_keys;
	struct counter_line *counters;
	uint32_t *lost_functions;
};

struct error *kernel_read_maps(const struct kernel *kernel, struct kernel_maps *out);
void kernel_maps_free(struct kernel_maps *maps);

/* The maps and variables of the BPF programs. The loader sets the sizes that are left out. */
#pragma once

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "shared/bpf.h"
#include "shared/leases.h"

#define SPARSE_MAP(name, key_type, value_type)                                                     \
	struct {                                                                                   \
		__uint(type, BPF_MAP_TYPE_HASH);                                                   \
		__uint(map_flags, BPF_F_NO_PREALLOC);                                              \
		__type(key, key_type);                                                             \
		__type(value, value_type);                                                         \
	} name SEC(".maps")

SPARSE_MAP(links, struct link_key, struct link_record);
SPARSE_MAP(counters, struct counter_key, struct counter_line);
SPARSE_MAP(frames, struct frame_key, struct frame_page);
SPARSE_MAP(tasks, __u32, struct task_record);
SPARSE_MAP(lost_functions, __u32, __u32); /* Those whose counts are incomplete. */

#define MAPPED_ARRAY(name, value_type)                                                             \
	struct {                                                                                   \
		__uint(type, BPF_MAP_TYPE_ARRAY);                                                  \
		__uint(map_flags, BPF_F_MMAPABLE);                                                 \
		__type(key, __u32);                                                                \
		__type(value, value_type);                                                         \
	} name SEC(".maps")

MAPPED_ARRAY(contexts, struct context_record); /* The first of them. */
MAPPED_ARRAY(threads, struct thread_state);

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} samples SEC(".maps");

struct probe_table {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_INNER_MAP | BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct probe));
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__uint(max_entries, MAX_OBJECTS);
	__type(key, __u32);
	__array(values, struct probe_table);
} probe_tables SEC(".maps");

struct context_array {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_INNER_MAP | BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct context_record));
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__uint(max_entries, MAX_CONTEXT_ARRAYS);
	__type(key, __u32);
	__array(values, struct context_array);
} later_contexts SEC(".maps");

struct totals totals;
struct settings settings;
struct lease leases[MAX_THREADS];
__u64 wants_array_at; /* The number of contexts at which the loader should add an array. */

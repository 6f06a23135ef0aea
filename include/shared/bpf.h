/* What only the BPF programs and user/backend/bpf share. */
#pragma once

#include "shared/layout.h"

/* The map of frames holds them a page at a time. */
#define PAGE_FRAMES 64
#define FRAME_PAGE(frame) ((frame) / 8 / PAGE_FRAMES)
#define FRAME_INDEX(frame) ((frame) / 8 % PAGE_FRAMES)

/*
 * An array takes all its memory at once, so the contexts lie in a row of arrays, which the loader
 * extends. It is asked to when half of the last is left.
 */
#define ARRAY_CONTEXTS (1 << 18)
#define MAX_CONTEXT_ARRAYS (MAX_CONTEXTS / ARRAY_CONTEXTS)

/*
 * BPF stops a thread for the loader with SIGWINCH, which does nothing if the loader has died. Only
 * a thread that blocks it gets SIGSTOP.
 */
#define TRAP_SIGNAL 28

/* Further cookies of the program that stops threads. */
#define COOKIE_START_SAMPLING 16
#define COOKIE_STOP_SAMPLING 17

/*
 * A uprobe's cookie: the process that it is for or 0, the object's number, and the probe's index.
 */
#define COOKIE_OBJECT_SHIFT 30
#define COOKIE_PROCESS_SHIFT 42
#define COOKIE_INDEX(cookie) ((cookie) % (1U << COOKIE_OBJECT_SHIFT))
#define COOKIE_OBJECT(cookie) (((cookie) >> COOKIE_OBJECT_SHIFT) % MAX_OBJECTS)
#define COOKIE_PROCESS(cookie) ((cookie) >> COOKIE_PROCESS_SHIFT)
_Static_assert(MAX_OBJECTS == 1 << (COOKIE_PROCESS_SHIFT - COOKIE_OBJECT_SHIFT), "");

/* Where the running kernel has these fields in their structs, in bytes. */
struct kernel_fields {
	__u32 task_blocked;
	__u32 task_thread_pid;
	__u32 task_group_leader;
	__u32 pid_level;
	__u32 pid_numbers;
	__u32 upid_size;
	__u32 upid_nr;
	__u32 upid_ns;
	__u32 namespace_common;
	__u32 common_inum;
};

struct frame_key {
	__u64 space;
	__u64 page;
};

struct frame_page {
	struct frame_record frames[PAGE_FRAMES];
};

/* By task id. Unlike the state that it leads to, no traced process can write it. */
struct task_record {
	__u32 thread;
	__u32 was_sent_sigstop; /* And the loader has not yet taken it away. */
};

/* The argument of the program by which the loader makes the contexts of a running stack. */
struct link_query {
	__u64 call;
	struct shape shape;
	__u32 thread;
	__u32 context; /* The result. */
};

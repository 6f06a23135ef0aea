/*
 * The types that the backend, the code inside a traced process and the loader share.
 *
 * The BPF backend creates contexts in the kernel, and keeps them in maps that a traced process
 * cannot reach. A process can write its thread states and the arena, so both are read as untrusted
 * input. That includes the contexts that it makes from a lease; see leases.h.
 */
#pragma once

/* Offsets that generated code and assembly rely on; the assertions below hold them true. */
#define THREAD_OPEN_CALL 0
#define THREAD_TAIL_CALL 8
#define THREAD_TAIL_OUTER 16
#define THREAD_TAIL_SP 24
#define THREAD_TAIL_RETURN 32
#define THREAD_TAIL_TARGET 40
#define THREAD_HELD 48
#define TAIL_CALL_SIZE 40
#define HELD_TAIL_CALLS 4
#define THREAD_IS_SUPERVISED 360
#define THREAD_HAS_RETURNED 365
#define THREAD_SETS_ACTIONS 367
#define THREAD_IS_SUMMONED 400

#define CALL_IS_TAIL 1
#define TARGET_IN_GOT_BIT 63
#define TARGET_WANTS_LINK_BIT 62 /* The caller has found no tail link. */

#ifndef __ASSEMBLER__

#include <linux/types.h>

#define MAX_THREADS 8192
#define MAX_CONTEXTS (1 << 26)
#define MAX_OBJECTS 4096
#define MAX_EVENTS 8
#define LONGEST_INSN 15
#define NO_COUNTER 0xffffffffU

/*
 * Contexts are numbered from 1, each after its parent. A call is named by one word: the calling
 * context, the index of the site in its procedure, and whether it is a tail call. The word 0
 * stands for a caller that is not known, whose callees go to their overflow contexts.
 */
#define UNKNOWN_CALL 0
#define CALL_WORD(context, site) ((__u64)(context) << 32 | (__u64)(site) << 1)
#define CALL_CONTEXT(call) ((__u32)((call) >> 32) & 0x7fffffff)
/* Promoted code sets it in the calls of an overflow context, whose callees go to theirs. */
#define CALL_OF_OVERFLOW (1ULL << 63)
#define CALL_SITE(call) ((__u32)(call) >> 1)
/* In place of a site, in the key under which a tree finds its stand-in for a foreign context. */
#define SITE_STAND_IN 0x7fffffff
/* Only the loader opens this call of a root, so no handler finds a cached link without it. */
#define SITE_HANDLER 1

/* Procedures are numbered from 1 across all objects; the root of a tree has none. */
#define NO_FUNCTION 0

/* How far below the top of its thread's stack a context's frames have begun; 0 if never there. */
struct frame_depths {
	__u32 first;
	__u32 deepest;
};

/*
 * Promoted code caches its links, and asks for each only once, so they are not indexed: a large
 * hash map costs a cache miss or two for each entry, and more than the trap itself.
 */
enum record_kind {
	RECORD_UNUSED,
	RECORD_CONTEXT,	       /* Whatever links lead to it are in the hash map. */
	RECORD_LINKED_CONTEXT, /* Also the link from its parent. */
	RECORD_BACK_LINK,      /* No context: a call by `parent` of its ancestor `origin`. */
};

/*
 * Each running thread has a tree of contexts to itself, so that its counters need no atomics.
 * A frame that began in another tree, before a fork or on a stack that has changed threads, goes
 * on in a stand-in: a context with the same parent and site. Draining adds equal chains together.
 */
struct context_record {
	__u32 parent; /* 0 for a root and for an overflow context. */
	__u32 site;
	__u32 function_id;
	__u32 root;
	__u32 origin; /* What it stands in for; otherwise itself. */
	union {
		struct {
			__u32 offset;	   /* In the arena, in units. */
			__u32 link_offset; /* As in struct link_record. */
		};
		struct frame_depths depths; /* Instead, for a procedure on uprobes. */
	};
	__u8 kind;
	__u8 is_transparent;
	__u16 lessee; /* If its number was leased, the index of the thread's state plus 1. */
};

/* Whether a record that a process has written has the form that the drain relies on. */
static inline int record_is_sound(const struct context_record *record, __u32 id)
{
	if (record->parent >= id || record->root >= id || !record->origin || record->origin > id)
		return 0;
	if (record->kind == RECORD_BACK_LINK)
		return record->function_id == NO_FUNCTION && record->origin < id;
	return record->function_id != NO_FUNCTION &&
	       (record->kind == RECORD_CONTEXT || record->kind == RECORD_LINKED_CONTEXT);
}

struct link_key {
	__u64 call; /* Without CALL_IS_TAIL. */
	__u32 function_id;
	__u32 root;
};

struct link_record {
	__u64 count; /* Calls that the backend saw. */
	__u32 context;
	__u32 offset; /* Of its struct cached_link in the arena, in units, or 0. */
};

/* The same in every process, as trees hold pointers. It suits the sanitizers' address maps. */
#define ARENA_ADDRESS 0x552000000000ULL
#define ARENA_UNIT 16

/* What a context of a procedure needs. Both sizes are 0 for a procedure on uprobes. */
struct shape {
	__u32 function_id;
	__u32 units_before;
	__u32 units_after;
	__u32 is_transparent;
};

/* Counters of procedures on uprobes, a line at a time, so that only those in use take room. */
#define LINE_COUNTERS 8

struct counter_key {
	__u32 context; /* With --once, which has no contexts, the procedure. */
	__u32 line;    /* A counter's index / LINE_COUNTERS; for a jump, its probe's `site`. */
	__s32 target;  /* For a jump, where it went, from the function's entry. */
	__u32 is_jump;
};

struct counter_line {
	__u64 counts[LINE_COUNTERS];
};

/* A frame of a function on probes. A frame is named by the address of its return address. */
struct frame_record {
	__u64 outer_call; /* The thread's open call when the frame began. */
	__u32 context;
	__u32 function_id;
	__u64 return_address; /* 0 until a probe has fired in it. */
};

/* A tail call whose callee may be untraced, and then leaves no sign when it returns. */
struct tail_call {
	__u64 call;
	__u64 outer_call;
	__u64 sp;
	__u64 return_address;
	__u64 target; /* With bit TARGET_IN_GOT_BIT, where the target is stored. 0 if unknown. */
};

/* Why a thread has trapped to the loader. user/process/traps.c handles each. */
enum trap_reason {
	TRAP_NONE,
	TRAP_LIBRARIES,	 /* The dynamic linker has changed its list, or the runtime wants memory. */
	TRAP_STRAY_JUMP, /* Promoted code jumps where the plan did not foresee. */
	TRAP_PROBE_DONE, /* The probe at `trap_address` has nothing more to tell. */
	TRAP_CONTEXTS,	 /* The backend is about to run out of room for contexts. */
	TRAP_TEST_HOOK,	 /* It has entered a test framework's hook that is not promoted. */
};

/* The latest call by which an allocator has handed its work on; see heap/hooks.h. */
struct delegation {
	__u64 frame; /* The callee's; 0 once it has begun. */
	__u64 return_address;
	__u64 target;	   /* Or 0, if it can be no other. */
	__u64 helpers;	   /* A bit for each helper whose latest call was a delegation. */
	__u64 traced_call; /* The first site's word in the context of the latest traced allocator.
			    */
};

/* What a signal handler must leave as it found it. */
struct thread_flow {
	__u64 open_call; /* The innermost call in progress whose callee must find its own context.
			  */
	struct tail_call tail;
	struct tail_call
		held[HELD_TAIL_CALLS]; /* Those under which untraced code has called back. */
	__u64 continuing_frame;	       /* Its next hit of an entry probe is no new call. */
	__u64 last_ip; /* The latest probe, and the frame and context that it left. */
	__u64 last_frame;
	__u32 last_context;
	__u32 last_function_id;
	__u32 reply_context; /* The backend's answer to a request. */
	__u32 reply_offset;
	__u32 reply_link_offset;
	__u16 replied;
	__u16 reply_is_child; /* Of the caller, and not an ancestor or an overflow context. */
	__u64 reply_word;
	struct delegation delegation;
};

/* From `next` up to `end`. It changes as one word. */
union run {
	struct {
		__u32 next;
		__u32 end;
	};
	__u64 word;
};

/* What is left of a thread's lease; see leases.h. The last two are in the arena, in units. */
struct lease_view {
	union run ids;
	union run room;
	__u64 slots;
};

struct thread_state {
	struct thread_flow flow;
	__u64 area; /* Its struct thread_area, or 0. */
	__u64 stack_top;
	__u64 stack_size;
	__u64 trap_address;
	__u64 unwatched_frame; /* The signal context whose return is left to the runtime; or 0. */
	__u32 trap_reason;
	__u32 root;
	__u32 detached_id;  /* Its id as it sees that, once the ptrace backend has let go of it. */
	__u32 space;	    /* Its address space. */
	__u8 is_supervised; /* The loader sees its signals, and can be asked to stop it. */
	__u8 has_frames;    /* It has written to the map of frames. */
	__u8 is_full;	    /* A context was refused for lack of memory. */
	__u8 is_exhausted;  /* So was an overflow context. */
	__u8 shares_stack;  /* It has resumed a frame whose stack had been swapped meanwhile. */
	__u8 has_returned;  /* From the unwatched frame. */
	__u8 moves_frames;  /* It has changed trees, and its frames follow it. */
	__u8 sets_actions;  /* It has called sigaction; see process/dispositions.h. */
	struct lease_view lease;
	__u32 reach; /* In bytes of its window: the deepest floor that it has given a context. */
	__u32 links_kept;
	__u8 is_summoned; /* It is to trap in its next ROUTINE_SAVE; see tune/tune.c. */
	__u8 padding[47];
};

_Static_assert(sizeof(struct thread_state) == 448, "Threads must not share cache lines");
_Static_assert(__builtin_offsetof(struct thread_state, flow.open_call) == THREAD_OPEN_CALL, "");
_Static_assert(__builtin_offsetof(struct thread_state, flow.tail.call) == THREAD_TAIL_CALL, "");
_Static_assert(__builtin_offsetof(struct thread_state, flow.tail.target) == THREAD_TAIL_TARGET, "");
_Static_assert(__builtin_offsetof(struct thread_state, flow.held[1]) ==
		       THREAD_HELD + TAIL_CALL_SIZE,
	       "");
_Static_assert(__builtin_offsetof(struct thread_state, is_supervised) == THREAD_IS_SUPERVISED, "");
_Static_assert(__builtin_offsetof(struct thread_state, is_summoned) == THREAD_IS_SUMMONED, "");
_Static_assert(__builtin_offsetof(struct thread_state, has_returned) == THREAD_HAS_RETURNED, "");
_Static_assert(__builtin_offsetof(struct thread_state, sets_actions) == THREAD_SETS_ACTIONS, "");

static inline void note_depth(struct frame_depths *depths, const struct thread_state *thread,
			      __u64 frame)
{
	__u64 depth = thread->stack_top - frame;
	if (depth > thread->stack_size || depth >> 32)
		return;
	if (!depths->first)
		depths->first = depth;
	if (depth > depths->deepest)
		depths->deepest = depth;
}

/* Nobody closes a tail call into untraced code, but the stack shows when it has returned. */
static inline __u64 open_call_at(const struct thread_flow *flow, __u64 sp)
{
	int has_returned = flow->open_call & CALL_IS_TAIL && flow->open_call == flow->tail.call &&
			   sp > flow->tail.sp;
	return has_returned ? flow->tail.outer_call : flow->open_call;
}

/* What promoted code asks of the backend, by running into a uprobe with the request in its
 * registers. */
enum request {
	REQUEST_DIRECT_LINK,  /* (call, shape): the callee's context. */
	REQUEST_COUNTED_LINK, /* (call, shape): the same, and room to cache and count the link. */
	REQUEST_STAND_IN,     /* (context, shape): this tree's for a frame of another, and room. */
	REQUEST_READ,	      /* (address): a word that may not be mapped. */
	REQUEST_KNOWN,	      /* Answered if the loader has seen this thread begin. */
	REQUEST_WATCHED,      /* Answered if it also still sees the thread's signals. */
};

enum probe_action {
	DO_NOTHING,
	DO_DIRECT_CALL, /* Begins the callee's frame, so that it needs no probe at its entry. */
	DO_OPEN_CALL,
	DO_LOOP,   /* A jump back to the entry probe. */
	DO_SWITCH, /* Counts the target. */
	DO_SELECT, /* Adds to the counter in `site`. */
};

enum probe_flags {
	PROBE_ENTERS = 1 << 0,
	PROBE_IS_TAIL = 1 << 1,
	PROBE_FRAME_INDIRECT = 1 << 2,
	PROBE_IS_TRANSPARENT = 1 << 3,
	PROBE_CALLEE_TRANSPARENT = 1 << 4,
	PROBE_CALLEE_ENTERS = 1 << 5, /* The callee has an entry probe. */
	PROBE_MAY_STAY = 1 << 6,      /* A jump that may be a computed goto. */
	PROBE_IS_STEPPED = 1 << 7,
};

enum target_kind {
	TARGET_UNKNOWN,
	TARGET_VALUE,  /* base + index * scale + displacement */
	TARGET_MEMORY, /* Stored there. */
	TARGET_GOT,    /* Stored there by the time that the callee runs. */
};

/* Registers are given by their offset in struct pt_regs. */
#define NO_REGISTER 0xff
#define ALWAYS 0xff

/* What one uprobe does. */
struct probe {
	__u32 function_id;
	__u32 counter;	   /* Counts every hit; or NO_COUNTER. */
	__u32 arm_counter; /* Counts a branch not taken, and the next one a branch taken. */
	__u32 site;
	__u32 callee;
	__s32 frame_offset;
	__s32 entry_offset; /* These three are from the probe's address. */
	__s32 own_start;    /* See struct callee_entry. */
	__s32 own_end;
	__u32 body_size;
	__s32 displacement;
	__u8 base;
	__u8 index;
	__u8 scale;
	__u8 target_kind;
	__u8 frame_register;
	__u8 condition; /* The action happens only if it holds; or ALWAYS. */
	__u8 action;
	__u8 flags;
	__u32 wanted_arms; /* With --once: bit 0 for not taken, and bit 1 for taken. */
};

/* With --once, a branch that has gone only one way this often loses its probe all the same. */
#define ONCE_PATIENCE 8192

/* What a hit costs where the instruction has to be stepped, with any other hit as 1. */
#define STEPPED_PRICE 5
#define TRAP_LEADERS 64

/*
 * What hits of probes have cost, for advice while the program runs. Functions share the leaders'
 * places by their ids, and each hit is a vote. Threads may lose each other's updates.
 */
struct trap_tally {
	__u64 cost;
	struct trap_leader {
		__u32 function_id;
		__u32 lead;
	} leaders[TRAP_LEADERS];
};

/* What the backend has used and lost. The loader can read and write these and the settings. */
struct totals {
	__u64 memory_used;
	__u64 arena_used; /* In units. */
	__u64 contexts;
	__u64 links;
	__u64 counter_lines;
	__u64 threads;		   /* States handed out. */
	__u64 overflows;	   /* Contexts refused for lack of memory. */
	__u64 lost_frames;	   /* Frames that ran with no record of their beginning. */
	__u64 lost_hits;	   /* Nothing could be recorded, not even the procedure. */
	__u64 lost_samples;	   /* The ring was full. */
	__u64 collided_samples;	   /* Other CPUs kept its lock. */
	__u64 sampled[MAX_EVENTS]; /* The sum of the periods, also while paused. */
	struct trap_tally traps;   /* Since the loader last looked. */
};

struct settings {
	__u64 max_memory;
	__u64 arena_units;
	__u32 max_contexts; /* Each of these leaves room in its map for overflow contexts. */
	__u32 max_links;
	__u32 max_counter_lines;
	__u32 shared_root; /* If not 0, threads are not supervised, and take their own states. */
	__u32 once;
	__u32 is_paused;
	__u32 context_capacity;
	__u32 tallies_traps;
};

struct sample {
	__u64 ip;	/* In the process, also if the kernel was running. */
	__u64 exact_ip; /* What caused it, a little earlier, if the PMU tells; otherwise 0. */
	__u64 period;
	__u64 open_call;
	__u32 task;
	__u32 promoted_context;
	__u32 leaf_context; /* By the register that holds a leaf's; elsewhere it means nothing. */
	__u32 probed_context;
	__u16 event;
	__u8 is_in_trap;    /* In the kernel, and not for a system call. */
	__u8 is_near_probe; /* At or just after the latest one. */
};

#endif

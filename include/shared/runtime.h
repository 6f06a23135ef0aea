/*
 * What promoted code finds in its process: the arena, which holds counters and cached links and is
 * shared with the loader, and a private area for each thread, which %gs points to.
 */
#pragma once

#include "shared/layout.h"
#include "shared/x86_64.h"

#define AREA_CONTEXT 0
#define AREA_STACK_TOP 8
#define AREA_WINDOW_FLOOR 16
#define AREA_THREAD 24
#define AREA_TABLES 32
#define AREA_ANCHOR 40
#define AREA_ROUTINES 48
#define AREA_SELF 152
#define AREA_ENTRY_FLOOR 160
#define AREA_OWNER 168
#define AREA_SIDE_START 176
#define AREA_SIDE_BIAS 184
#define AREA_SIDE_SIZE 192
#define AREA_SIDE_OWN_SIZE 200
#define AREA_SIDE_ROOT 208
#define AREA_SEEN_END 216
#define AREA_SEEN_READS 224
#define AREA_BUCKET_MASK 232
#define AREA_RECENT_MASK 236
#define AREA_TAIL_MASK 240
#define AREA_SPARE_STACK 248

/* See struct seen_stack. */
#define SEEN_SPAN (32 << 10)
#define SEEN_READS 256

#define SLOT_CONTEXT 0
#define SLOT_FUNCTION 8
#define SLOT_OUTER_CALL (-16)
/* The rest of that slot, for a frame that comes there without having noted itself. */
#define SLOT_OUTER_MARK (-8)
#define NO_FRAME (-1)
#define LAST_FRAME_NEED 2

#define CONTEXT_CALL 0
#define CONTEXT_FUNCTION 8
#define CONTEXT_ROOT 12
#define CONTEXT_FLOOR 16
#define CONTEXT_DEEPEST 28
#define CONTEXT_PARENT 32
#define CONTEXT_HEADER_SIZE 40

#define LINK_CALL 0
#define LINK_FUNCTION 8
#define LINK_CONTEXT 16
#define LINK_COUNT 24
#define LINK_TARGET 32
#define LINK_CODE 40
#define LINK_BELOW 48
/*
 * A tree's tables begin with words that stay 0, and so are the link of no function. Then comes the
 * link that last led to each function, by its id, as its distance from the tables; and then a
 * struct recent_link for each value of a hash. The buckets lie before them all. See struct
 * link_masks.
 */
#define NO_LINK_WORDS 8
#define LAST_LINKS 1024
#define LAST_LINKS_OFFSET (8 * NO_LINK_WORDS)
#define RECENT_LINKS_OFFSET (LAST_LINKS_OFFSET + 8 * LAST_LINKS)
#define RECENT_LINK_SIZE 16
#define TAIL_LINK_SITE_FACTOR 0x9e20
#define LINK_HASH_FACTOR 0x2545f491
#define LINK_HASH_SHIFT 32

#define DESCRIPTOR_FUNCTION 0
#define DESCRIPTOR_ENTRY 16
#define DESCRIPTOR_OWN_START 20
#define DESCRIPTOR_OWN_END 24

/* The runtime's image starts with a table of 32-bit offsets: the routines, then these. */
#define ROUTINE_COUNT 13
#define SYMBOL_REQUEST_TRAP 13
#define SYMBOL_LIBRARY_TRAP 14
#define SYMBOL_STRAY_TRAP 15
#define SYMBOL_SYSCALL 16
#define SYMBOL_LEDGER (SYMBOL_SYSCALL + 1)
#define SYMBOL_LIBRARY_BREAKPOINT (SYMBOL_SYSCALL + 2)
#define SYMBOL_STRAY_BREAKPOINT (SYMBOL_SYSCALL + 3)
#define SYMBOL_GUARDED_READ (SYMBOL_SYSCALL + 4)
#define SYMBOL_HAS_SIGNALLED (SYMBOL_SYSCALL + 5)
#define SYMBOL_IS_SILENT (SYMBOL_SYSCALL + 6)
#define SYMBOL_MADVISE (SYMBOL_SYSCALL + 7)
#define SYMBOL_SPARED_CODE (SYMBOL_SYSCALL + 8)
#define SYMBOL_PTRACE (SYMBOL_SYSCALL + 9)
#define SYMBOL_LINKER_REPORT (SYMBOL_SYSCALL + 10)
#define SYMBOL_LINKER_NOTE (SYMBOL_SYSCALL + 11)
#define SYMBOL_SIGACTION (SYMBOL_SYSCALL + 12)
#define SYMBOL_SIGACTION_END (SYMBOL_SYSCALL + 13)
#define SYMBOL_OPEN (SYMBOL_SYSCALL + 14)

#define NOTE_NEXT_OBJECT 0
#define NOTE_STATE 8

/* The ranges that madvise must leave alone, in order. The rest of the table is all ones. */
#define MOST_SPARED_RANGES 127

#ifndef __ASSEMBLER__

/*
 * Routines take three words on the stack, remove them, and keep every register. A descriptor is
 * passed as its distance from the return address.
 */
enum routine {
	ROUTINE_ENTER, /* (descriptor, function_id, -): finds the caller and sets the context. */
	ROUTINE_LINK,  /* (descriptor, site, link): follows a direct link that is not cached. */
	ROUTINE_SAVE, /* (descriptor, depth, need or leaf's context): notes a frame below the floor.
		       */
	ROUTINE_RESTORE, /* (descriptor, depth, kept): returns to such a frame, or a foreign one. */
	ROUTINE_TAIL_CALL,	/* (site << 1 | 1, 0, distance): see tail_call in entry.S. */
	ROUTINE_STRAY_JUMP,	/* (target) alone: lets the loader move the thread. */
	ROUTINE_START_SAMPLING, /* These two take nothing. */
	ROUTINE_STOP_SAMPLING,
	ROUTINE_SIGRETURN, /* Called by the restorer, below a signal frame. It keeps no register. */
	ROUTINE_LEAVE_LEAF, /* (start, end, depth): see runtime_leave_leaf. */
	ROUTINE_ALLOCATOR,  /* See enum allocator_step. */
	ROUTINE_GROW_STACK, /* (limit, has grown, -): see runtime_grow_stack. */
	ROUTINE_TEST_HOOK,  /* It takes nothing, and is the trap of the dynamic linker's hook. */
};

/* The arena starts with a byte for each procedure, which is set when it has counted in the sink. */
#define SUNK_PROCS (1 << 20)

/* Of a context, so that any depth is new to it. */
#define NO_FLOOR (~0ULL)

/* Its lineage lies just before it, and direct links before that. Counters lie after it. */
struct live_context {
	__u64 call; /* The word of its first site. */
	__u32 function_id;
	__u32 root;
	__u64 floor; /* Like window_floor, but only as deep as it has been, so that new depths show.
		      */
	struct frame_depths depths;
	struct live_context *parent; /* If that has called it directly; otherwise the sink. */
};

/* By which the runtime finds a context's ancestors. It takes the place of the first links. */
struct lineage {
	__u64 functions; /* A bit for each from here up, by its id. It ends most searches early. */
	__u32 parent;	 /* In the arena, in units; 0 for the root. */
	__u32 function_id; /* The context's own, or NO_FUNCTION if some ancestor is not known. */
};

#define LINEAGE_LINKS 2

/*
 * Each bucket is a tree, in which the bits of the hash choose the way, highest first. It needs no
 * rebalancing that a signal could interrupt, and stays shallow with millions of links.
 */
struct cached_link {
	__u64 call;
	__u64 function_id;
	struct live_context *context;
	__u64 count;
	/* For a tail link: the callee's entry, from its file's start; or STALE_TARGET. */
	__u64 target;
	__u64 code; /* And its quick entry, from the start of that file's copies. */
	struct cached_link *below[2];
};

#define STALE_TARGET (1ULL << 63)

/*
 * A callee looks for one by the call and its own id. A caller looks for a tail link, by its
 * context, the site and the target; see promote/tail_links.h. That repeats the link's context, so
 * that each call of a chain waits for only one load.
 */
struct recent_link {
	struct cached_link *link;
	struct live_context *context;
};

/* The sizes of a tree's tables, as what to keep of a hash. All 0 is the smallest. */
struct link_masks {
	__u32 bucket; /* Gives an index, which counts down from the tables. */
	__u32 recent; /* These two give an offset in bytes. */
	__u32 tail;   /* Of a pair, since a tail link may be in either place. */
};

/* A thread asks for larger tables each time that it has kept so many more links. */
#define MANY_LINKS 4096

/* Its low bits choose a bucket, and its high ones the way from there. entry.S does the same. */
static inline __u32 link_hash(__u64 call, __u64 function_id)
{
	return (call + (function_id << 12)) * LINK_HASH_FACTOR >> LINK_HASH_SHIFT;
}

#define CACHED_LINK_UNITS ((sizeof(struct cached_link) + ARENA_UNIT - 1) / ARENA_UNIT)

/* One for each promoted function, beside its code. Addresses are relative to the descriptor. */
struct descriptor {
	struct shape shape;
	__s32 entry;
	__s32 own_start; /* See struct callee_entry. */
	__s32 own_end;
	__s32 code_start;
	__s32 quick_entry;
	__u32 is_adrift; /* It is loose, or its stack may move: return addresses tell nothing. */
};

/*
 * The window lies just below a thread's area, and mirrors the top of the thread's stack at twice
 * the scale: the frame at stack_top - n has its slot at area - 2n. A function that makes open calls
 * has a frame of at least 16 bytes, and keeps the word to put back in the slot below its own.
 */
#define WINDOW_SCALE 2

/* What a frame must find again when it is resumed. */
enum frame_need {
	NEEDS_NOTHING,
	NEEDS_CONTEXT,
	NEEDS_OUTER_CALL, /* As well. */
};

struct window_slot {
	struct live_context *context;
	__u32 function_id; /* Checked on return, so that a stale slot cannot lead to the wrong
			      counters. */
	union {
		/* After a fork it is here instead, as the context is the parent's. */
		__u32 inherited_function_id;
		__u32 return_offset; /* In the store, if the runtime wrote it: see return_offset. */
	};
};

/*
 * The store has the slots of frames outside every window: deep ones, and those of coroutines and
 * alternate signal stacks. Each of its pages mirrors a stretch of addresses, as a window does.
 */
#define STORE_PAGE_SPAN (64 << 10)
#define STORE_BUCKETS (1 << 14)
#define STORE_PAGES (1 << 19)

struct store_page {
	struct window_slot below;
	struct window_slot slots[STORE_PAGE_SPAN / 8 + 1];
};

/* Links are the index of an entry, which is also that of its page, plus 1. */
struct store_entry {
	__u32 number; /* The address that it mirrors, divided by the span. */
	__u32 next;
	__u64 owner; /* The one thread that has used it; 0 at first. */
};

struct frame_store {
	__u64 pages_used;
	__u32 buckets[STORE_BUCKETS];
	struct store_entry entries[];
};

/*
 * The page of the store that a thread's copies may use without the runtime. It holds the frames
 * whose depth less `start` is below `size`; adding `bias` to that gives what serves as a depth.
 */
struct side_window {
	__u64 start;
	__u64 bias;
	__u64 size; /* 0 on the thread's own stack, where the runtime must see each new depth. */
	__u64 own_size; /* For reading. 0 if another tree may have frames there. */
	__u64 root;	/* Of the thread's tree, by which it then tells its own. */
};

/*
 * A stretch of some stack other than the thread's own, whose last page the backend has been able to
 * read. Frames within SEEN_SPAN of its end may read up to there, so many times, before they ask
 * again. Should it have been unmapped meanwhile, the loader takes the fault away.
 */
struct seen_stack {
	__u64 end;
	__s64 reads;
};

/* Of a function that has asked for a larger stack. */
struct outgrown_stack {
	__u64 sp;
	__u64 room; /* Down to the limit. */
};

/* What takes a thread back into the code that a handler has interrupted, without the loader. */
struct return_note {
	struct signal_context *context; /* The one that holds it, until it has been used. */
	struct thread_area *area;
	struct live_context *promoted_context;
	__u64 shown_sp;
	__u64 shown_ip;
	__u64 real_sp;
	__u64 real_ip;
};

/* All that a handler must leave as it found it, if the loader does not watch it return. */
struct interrupted_state {
	struct thread_flow flow;
	struct side_window side; /* Closed, but as the interrupted code may be using it. */
	struct return_note note;
};

/* In place of the address of an unwatched frame, if the loader has not seen it being built. */
#define UNSEEN_FRAME 1

/* The addresses of two words. If both are 0 at the linker's next report, it needs no stop. */
struct linker_note {
	__u64 next_object; /* Of the last that the loader has seen; or 0 for no note. */
	__u64 state;
};

/* What the loader has mapped so far. The runtime traps to have more. */
struct mapped_sizes {
	__u64 arena;
	__u32 store_pages;
	__u32 is_final; /* It could map no more. */
};

struct thread_area {
	struct live_context *context; /* Of the running function, or of a leaf's caller. */
	__u64 stack_top;
	__u64 window_floor; /* Minus the bytes of stack that the window covers. */
	struct thread_state *thread;
	struct cached_link **tables;
	__u64 anchor; /* Where the running routine's return address is. */
	__u64 routines[ROUTINE_COUNT];
	struct thread_area *self;
	__u64 entry_floor; /* Like window_floor, once the owner is known; until then it covers
			      nothing. */
	__u64 owner;	   /* The thread pointer of the thread that it is meant for. */
	struct side_window side;
	struct seen_stack seen;
	struct link_masks masks;
	__u64 spare_stack; /* Its top, while the runtime may take it; see call_c in entry.S. */
	char *arena;
	const struct mapped_sizes *mapped;
	struct store_page *store_pages;
	__u64 probation; /* How many more frames the runtime must see before it opens a side window.
			  */
	struct frame_store *store;
	struct outgrown_stack outgrown;
	struct live_context *sink;     /* Takes any procedure's counts, and is never read. */
	struct thread_area *abandoned; /* For threads with no area; it leads only to the sink. */
	struct interrupted_state interrupted; /* For the thread's `unwatched_frame`. */
};

/* The start of the kernel's ucontext. */
struct signal_context {
	__u64 flags;
	__u64 link;
	__u64 stack_start;
	__u64 stack_flags;
	__u64 stack_size;
	struct saved_registers registers;
	__u64 further_state[7];
	struct return_note note; /* In words that the kernel reserves, and never touches. */
};

_Static_assert(__builtin_offsetof(struct linker_note, state) == NOTE_STATE, "");
_Static_assert(__builtin_offsetof(struct live_context, parent) == CONTEXT_PARENT, "");
_Static_assert(__builtin_offsetof(struct live_context, depths.deepest) == CONTEXT_DEEPEST, "");
_Static_assert(NEEDS_OUTER_CALL == LAST_FRAME_NEED, "");
_Static_assert(sizeof(struct live_context) == CONTEXT_HEADER_SIZE, "");
_Static_assert(sizeof(struct recent_link) == RECENT_LINK_SIZE, "");
_Static_assert(__builtin_offsetof(struct cached_link, code) == LINK_CODE, "");
_Static_assert(__builtin_offsetof(struct cached_link, below) == LINK_BELOW, "");
_Static_assert(__builtin_offsetof(struct descriptor, entry) == DESCRIPTOR_ENTRY, "");
_Static_assert(__builtin_offsetof(struct descriptor, own_end) == DESCRIPTOR_OWN_END, "");
_Static_assert(sizeof(struct thread_area) <= 2048, "It has half a page");
_Static_assert(__builtin_offsetof(struct thread_area, routines) == AREA_ROUTINES, "");
_Static_assert(__builtin_offsetof(struct thread_area, self) == AREA_SELF, "");
_Static_assert(__builtin_offsetof(struct thread_area, entry_floor) == AREA_ENTRY_FLOOR, "");
_Static_assert(__builtin_offsetof(struct thread_area, owner) == AREA_OWNER, "");
_Static_assert(__builtin_offsetof(struct live_context, root) == CONTEXT_ROOT, "");
_Static_assert(__builtin_offsetof(struct thread_area, side.own_size) == AREA_SIDE_OWN_SIZE, "");
_Static_assert(__builtin_offsetof(struct thread_area, side.root) == AREA_SIDE_ROOT, "");
_Static_assert(__builtin_offsetof(struct thread_area, seen.reads) == AREA_SEEN_READS, "");
_Static_assert(__builtin_offsetof(struct thread_area, masks.tail) == AREA_TAIL_MASK, "");
_Static_assert(__builtin_offsetof(struct thread_area, spare_stack) == AREA_SPARE_STACK, "");
_Static_assert(__builtin_offsetof(struct thread_area, side.start) == AREA_SIDE_START, "");

#endif

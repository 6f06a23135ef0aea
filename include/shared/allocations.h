/*
 * How allocations are counted in a traced process. ROUTINE_ALLOCATOR takes the heap for a function,
 * HEAP_FUNCTION, and each allocation for a call of it. So every call site that allocates gets a
 * context, from the backend and within the memory cap like any other, which holds its counts.
 */
#pragma once

#include "shared/layout.h"

/* For assembly; the assertions below hold them true. */
#define THREAD_DELEGATION_FRAME 264
#define THREAD_DELEGATION_RETURN 272
#define THREAD_DELEGATION_TARGET 280
#define THREAD_DELEGATION_TRACED 296
#define STEP_IS_TRACED 1
#define STEP_IS_NO_ENTRY 6
#define PLAIN_DELEGATION 3

#ifndef __ASSEMBLER__

/* No file has so many functions. */
#define HEAP_FUNCTION 0x7fffffff

/* In place of a site: the call that entered a traced allocator, whose context this is. */
#define SITE_ALLOCATOR_ENTRY 0x7ffffffe

/* The counters of a context of HEAP_FUNCTION. */
struct allocation_counts {
	__u64 allocations;
	__u64 bytes;
	__u64 excessive; /* Requests for more than the machine has, which are in neither. */
};

/* An allocator, by where its arguments have the size. */
enum allocator {
	NO_ALLOCATOR,
	LIKE_MALLOC,	     /* (size) */
	LIKE_CALLOC,	     /* (count, size) */
	LIKE_REALLOC,	     /* (block, size) */
	LIKE_REALLOCARRAY,   /* (block, count, size) */
	LIKE_MEMALIGN,	     /* (alignment, size) */
	LIKE_POSIX_MEMALIGN, /* (result, alignment, size) */
	LIKE_RUST_REALLOC,   /* (block, old size, alignment, size) */
};

/*
 * Why ROUTINE_ALLOCATOR is called. A helper is a function through which one allocator may call
 * another, and which other code may call too.
 */
enum allocator_step {
	STEP_ENTER,	   /* (step, entry, argument): an untraced allocator begins. */
	STEP_ENTER_TRACED, /* The same in a copy, which has set its context. */
	STEP_ENTER_HELPER, /* (step, entry, -) */
	STEP_DELEGATE,	   /* (step, target or 0, -): an allocator's callee is about to begin. */
	STEP_DELEGATE_FROM_HELPER,
};

#define MAX_HELPERS 64

/*
 * The routine's first argument. `which` is an enum allocator or a helper's number. A request for
 * the machine's `memory_gib` or more is excessive.
 */
#define STEP_WORD(step, which, memory_gib) ((memory_gib) << 9 | (which) << 3 | (step))
#define STEP_OF(word) ((word)&7)
#define STEP_WHICH(word) ((word) >> 3 & (MAX_HELPERS - 1))
#define STEP_MEMORY(word) ((__u64)(word) >> 9 << 30)

_Static_assert(__builtin_offsetof(struct thread_state, flow.delegation) == THREAD_DELEGATION_FRAME,
	       "");
_Static_assert(__builtin_offsetof(struct thread_state, flow.delegation.traced_call) ==
		       THREAD_DELEGATION_TRACED,
	       "");
_Static_assert(STEP_WORD(STEP_DELEGATE, 0, 0) == PLAIN_DELEGATION, "");
_Static_assert(!((STEP_ENTER | STEP_ENTER_TRACED) & STEP_IS_NO_ENTRY), "");

#endif

/* The running thread's area, and the memory that its process has. */
#pragma once

#include "shared/runtime.h"

static inline struct thread_area *own_area(void)
{
	struct thread_area *area;
	__asm__ volatile("mov %%gs:%c1, %0" : "=r"(area) : "i"(AREA_SELF));
	return area;
}

static inline void *in_arena(const struct thread_area *area, __u32 offset)
{
	return area->arena + (__u64)offset * ARENA_UNIT;
}

/* In entry.S. It is NULL unless the runtime answers all its requests; see answers.c. */
extern struct ledger *const runtime_ledger __attribute__((visibility("hidden")));

void library_trap(void);
/* If it faults, the loader goes on after it with 0. */
__u64 guarded_read(__u64 address);

static inline void ask_for_memory(const struct thread_area *area)
{
	if (area->thread->is_supervised && !area->mapped->is_final)
		library_trap();
}

/* The running thread's area, and the memory that its process has. */
#pragma once

#include "shared/runtime.h"

static inline struct thread_area *own_area(void)
{
	struct thread_area *area;
	__asm__ volatile("mov %%gs:%c1, %0" : "=r"(area) : "i"(AREA_SELF));
	return area;
}

void library_trap(void);

static inline void ask_for_memory(const struct thread_area *area)
{
	if (area->thread->is_supervised && !area->mapped->is_final)
		library_trap();
}

/* The slots of frames outside every window. shared/runtime.h has the layout of their store. */
#pragma once

#include "runtime/area.h"

/* NULL when the store is full. It may open a side window on the frame. */
struct window_slot *stored_slot(struct thread_area *area, __u64 frame);
/* For frames that have moved. Each then comes to the runtime once, which checks its tree. */
void store_copy(struct thread_area *area, __u64 from, __u64 to, __u64 size);

static inline int holds_outer_call(const struct window_slot *slot)
{
	return slot->return_offset == (__u32)NO_FRAME;
}

static inline void close_side_window(struct thread_area *area)
{
	volatile struct side_window *side = &area->side;
	side->size = 0;
	side->own_size = 0;
}

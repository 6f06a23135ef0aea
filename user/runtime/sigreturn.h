/* The part of runtime.c that takes a thread from a handler back into the interrupted copy. */
#pragma once

static void restore_interrupted(struct thread_area *area)
{
	area->thread->flow = area->interrupted.flow;
	close_side_window(area);
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	area->side = area->interrupted.side;
}

static int is_as_shown(const struct return_note *note, const struct signal_context *saved)
{
	return note->shown_sp == saved->registers.sp && note->shown_ip == saved->registers.ip;
}

/*
 * The note, if the frame is unwatched and unchanged. A changed one has the loader watch after all.
 */
static const struct return_note *unwatched_note(const struct thread_area *area,
						const struct signal_context *saved)
{
	__u64 frame = __atomic_load_n(&area->thread->unwatched_frame, __ATOMIC_RELAXED);
	if (frame != UNSEEN_FRAME && frame != (__u64)saved)
		return NULL;
	if (is_as_shown(&area->interrupted.note, saved))
		return &area->interrupted.note;
	area->thread->unwatched_frame = (__u64)saved;
	library_trap();
	return NULL;
}

/* A handler has returned. If the result is 0, the loader does the rest at the system call. */
int runtime_sigreturn(struct signal_context *saved)
{
	struct thread_area *area = own_area();
	const struct return_note *unwatched = unwatched_note(area, saved);
	struct return_note note = unwatched ? *unwatched : saved->note;
	saved->note.context = NULL;
	saved->flags &= ~FRAME_KEEPS_SEGMENT; /* See process/tripwire.h. */
	int is_resumed = unwatched || (note.context == saved && is_as_shown(&note, saved));
	if (is_resumed) {
		saved->registers.sp = note.real_sp;
		saved->registers.ip = note.real_ip;
	}
	if (unwatched)
		restore_interrupted(area);
	if (is_resumed && note.area == area)
		area->context = note.promoted_context;
	else if (is_resumed || !ask(REQUEST_WATCHED, 0, &(struct shape){}, 0))
		sink(area, area->context->function_id);
	return unwatched != NULL;
}

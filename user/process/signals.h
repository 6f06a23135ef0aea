/*
 * Signals. A handler hangs under the root, sees the original address of the instruction that was
 * interrupted, and may never return to it. So the loader watches a task from the delivery of a
 * signal until its handler's frame is returned from or abandoned. See unwatched.h for the
 * exceptions.
 */
#pragma once

#include "process/location.h"
#include "shared/runtime.h"

struct signal_frame {
	uint64_t context;	      /* Where its ucontext is. */
	struct range alternate_stack; /* If it is on that. */
	struct code_location location;
	uint64_t real_ip;
	uint64_t real_sp;
	uint64_t promoted_context;
	uint64_t anchor;
	uint64_t restorer;
	struct interrupted_state interrupted;
	int signal;
	uint32_t streak; /* Its signal's, when it came to be watched; see unwatched.c. */
	bool is_fault;
	bool has_note;	   /* See restorer.h. */
	bool is_unwatched; /* It is the task's only frame, and the task has not stopped since. */
	bool is_inherited; /* By fork; its flow is the parent's. */
};

/* The top of the stack at a handler's first instruction. */
struct handler_stack {
	uint64_t restorer;
	struct signal_context saved;
};

/* Another thread may install a handler at any moment, and none may run unseen. */
enum delivery {
	DELIVERY_PLAIN,
	DELIVERY_STEPPED, /* Into the handler, if there is one. */
	DELIVERY_DROPPED,
};

/* The task is about to get this signal. */
enum delivery signal_prepare_delivery(struct tracer *tracer, struct task *task, int signal);
/* It has been stepped. */
void signal_enters_handler(struct tracer *tracer, struct task *task, int signal);
/* Fills in what the frame interrupts, but for its location. The handler hangs under the root. */
void signal_set_state_aside(struct tracer *tracer, const struct task *task,
			    struct signal_frame *frame, const struct registers *regs);
/* Empty unless the context is on it. */
struct range alternate_stack_of(const struct signal_context *saved, uint64_t context);
/* Whether the task has to stop at system calls for the sake of a frame. */
static inline bool signal_needs_watching(const struct task *task)
{
	return arrlenu(task->signal_frames) && !task->signal_frames[0].is_unwatched;
}
/* The task is entering a system call while it has frames. */
void signal_watch_call(struct tracer *tracer, struct task *task, const struct registers *regs);
/* Whether a handler was shown an address that only the loader can take the task back from. */
bool signal_hides_pc(const struct task *task);
/* Adds a break for each handler that has not returned. */
void signal_break_frames(struct tracer *tracer, struct task *task);
/* Lets the handlers return without the loader. */
void signal_release_frames(struct tracer *tracer, struct task *task);

/* The loader learns only at the next stop that an unwatched handler has returned. */
static inline bool signal_is_being_handled(const struct task *task,
					   const struct thread_state *state)
{
	return task->entering.signal ||
	       (arrlenu(task->signal_frames) &&
		!(task->signal_frames->is_unwatched && state->has_returned));
}

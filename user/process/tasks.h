/* The table of tasks and processes, and the thread state that each task is lent. */
#pragma once

#include "tracee/tracer.h"

struct task *task_find(struct tracer *tracer, int tid); /* Or NULL. */
int *task_ids(const struct task_table *tasks);		/* The caller frees the array. */
/* With no thread state yet. */
struct task *task_add(struct tracer *tracer, int tid, struct process *process);
/* Ends its process too, if it was the last. */
void task_remove(struct tracer *tracer, struct task *task);

/*
 * The same for a task that runs on: it keeps its state and its probes until its process has ended.
 */
void task_keep_detached(struct tracer *tracer, struct task *task);
/* Frees what such tasks kept, if their process has ended or `all` is set. */
void tasks_reap_detached(struct tracer *tracer, bool all);

/* Frees the whole table. No task may be attached any more. */
void tasks_free(struct tracer *tracer);

/* A parent that waits in vfork cannot stop, and need not. */
static inline bool task_can_stop(const struct task *task)
{
	return !task->is_ending && !task->borrower;
}

/* Gives it a thread state and a tree of contexts, which no other running task has. */
void task_take_thread_state(struct tracer *tracer, struct task *task);
/* Gives them back, with its area; or to the parent that it has borrowed them from. */
void task_return_thread_state(struct tracer *tracer, struct task *task);

/* The process becomes the user of the space that the caller was. */
struct process *process_new(int pid, struct space *space, uint32_t label);
/* Only for one that never had a task; the last task to go frees any other. */
void process_free(struct tracer *tracer, struct process *process);
/* Has each of its tasks detached at its next stop. A reason, if there is one, becomes a warning. */
void process_detach(struct tracer *tracer, struct process *process, const char *reason);
/* Gives it a new, empty space, as exec does. */
void process_renew_space(struct tracer *tracer, struct process *process);
/* Its label, from its environment or else the options; or NO_INDEX. */
uint32_t label_of_process(struct tracer *tracer, int pid);

/* The tasks and processes that are followed. A task is a thread, as the kernel calls it. */
#pragma once

#include "arch/x86_64/task_registers.h"
#include "frameworks/commands.h"
#include "linux/procfs.h"
#include "tracee/space.h"

#include <signal.h>

struct process {
	int pid;
	uint32_t tasks;
	uint32_t label; /* An index in the observed labels, or NO_INDEX. */
	struct space *space;
	void *backend_data;	 /* The backend's own, NULL at first. It lasts through exec. */
	uint32_t unhooked_stops; /* For so many more, it may open its status unannounced. */
	bool may_ptrace;	 /* It imports that. */
	bool calls_ptrace;	 /* Its C library has trapped to say so. */
	bool is_detaching;	 /* Each task is detached at its next stop. */
};

/* A system call that has been restarted behind the program's back. All 0 if there is none. */
struct continued_call {
	uint64_t end;		   /* The address after its instruction. */
	double deadline;	   /* Of a wait. */
	uint64_t done;		   /* The bytes that the earlier parts of a transfer have moved. */
	struct registers transfer; /* As it first returned. */
};

/* task_set_state has the transitions that can happen. */
enum task_state {
	TASK_RUNNING,  /* Or stopped, with a status that covtrace has not yet collected. */
	TASK_STOPPING, /* The same, but it is sure to stop, and need not be interrupted again. */
	TASK_QUEUED,   /* Its wait status has been collected, and waits for the event loop. */
	TASK_HELD,     /* Queued at a system call, until another process has been detached. */
	TASK_STOPPED,  /* Its status is being handled. */
	TASK_DETACHED,
};

/* The handler that a task is being stepped into. */
struct handler_entry {
	int signal; /* Or 0, if there is none. */
	bool is_fault;
};

/* Made of SIGNAL_BITs. See process/dispositions.h. */
struct known_handlers {
	uint64_t seen;
	uint64_t lasting; /* Seen again, so that delivery does not reset them. */
};

/* The task as it was at a signal's stop. See process/tripwire.h. */
struct tripwire {
	struct registers regs;
	siginfo_t info;
	bool has_faulted; /* That signal is still to be taken. */
};

/* A file like /proc/self/status that the task may be reading. See process/syscalls/tracer_pid.h. */
struct status_file {
	uint32_t stops_left; /* At system calls. */
	bool is_open;
	int fd;
	uint32_t matched; /* The latest bytes read are so many of the field's name and digits. */
};

/* The tests that a task works for. See cases/owners.c. */
struct task_tests {
	uint32_t owner;		/* Of its own tree. */
	uint32_t run;		/* The runner's test that it is a part of. */
	uint32_t program;	/* What its cases hang under. */
	int host;		/* The task that runs the owner, or 0. */
	uint32_t open_case;	/* It has put its own tree aside for this case's. */
	uint32_t listened_case; /* The framework's, which COVTRACE_TEST(NULL) goes back to. */
	uint32_t merged_case;	/* The latest that was a function, and began at the memory cap. */
	struct tree outer_tree;
};

struct task {
	int tid;
	enum task_state state;
	int status; /* Its latest wait status. */
	struct process *process;
	uint32_t thread; /* The index of its struct thread_state, or NO_INDEX. */
	struct tree tree;
	struct task_tests tests;
	struct area area;
	struct range stack;
	struct task *lender; /* After vfork: the parent, whose thread state and area it uses. */
	struct task *borrower;
	struct signal_frame *signal_frames;
	struct streak *streaks; /* See process/unwatched.c. */
	struct known_handlers handlers;
	struct handler_entry entering;
	struct tripwire tripwire;
	struct crash_record crash; /* Where it was at its latest signal that kills. */
	struct continued_call continued;
	struct status_file status_file;
	uint32_t seen_mappings; /* Of its space's `mappings_added`: its own, and those before its
				   last fork. */
	void *backend_data;	/* The backend's own, NULL at first. */
	int extra_options;	/* Its ptrace options, beyond those that every task has. */
	/* These two last through stops, and so can hold in any state. */
	bool was_interrupted; /* The kernel still owes the stop that PTRACE_INTERRUPT causes. */
	bool is_ending; /* It is about to die, and its last location is recorded, or cannot be. */
};

/* A new task whose first stop came before its parent's clone event. */
struct early_task {
	int tid;
	int status;
};

struct task_entry {
	int key;
	struct task *value;
};

struct task_table {
	struct task_entry *by_id; /* A hash map. */
	struct early_task *early;
	struct task **detached; /* They may still be running, and counting. */
	int *queued; /* The ids of all tasks that have a status, and perhaps of some others. */
	bool has_detached; /* Ever; so processes that nobody sees may be running promoted code. */
	bool has_queued;   /* Some task's status may be waiting for the event loop. */
	struct dispositions_file dispositions;
	uint32_t space_count;
	uint32_t thread_count; /* States handed out. */
	uint32_t *free_threads;
	struct tree *free_trees;
	struct command_lists command_lists;
	struct owner_search owner_search;
	struct {
		int pid;
		int status; /* Once it has ended. */
		bool has_ended;
		bool is_stopped; /* By job control. */
	} first;		 /* The process that was launched or attached to. */
};

/* Whether a wait status of the task waits to be handled. */
static inline bool task_has_status(const struct task *task)
{
	return task->state == TASK_QUEUED || task->state == TASK_HELD;
}

void task_set_state(struct task *task, enum task_state state);

/* Prints a line about the task, if COVTRACE_DEBUG_TASKS is set. */
void task_log(const struct task *task, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* For what only a bug in covtrace can bring about. It prints the task and aborts. */
#define TASK_ASSERT(task, condition)                                                               \
	((condition) ? (void)0 : task_assertion_fails(task, #condition, __FILE__, __LINE__))
_Noreturn void task_assertion_fails(const struct task *task, const char *condition,
				    const char *file, int line);

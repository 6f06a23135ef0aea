/* What /proc tells about a task. */
#pragma once

#include "base/array.h"

#define SIGNAL_BIT(signal) (1ULL << ((signal)-1))

struct task_status {
	uint64_t pending; /* For the thread alone. These four are made of SIGNAL_BITs. */
	uint64_t blocked;
	uint64_t caught;
	uint64_t ignored;
	int seccomp_filters; /* Strict mode counts as many. */
	int own_id;	     /* In its own PID namespace. */
	int process;
	int parent;
	int tracer;
	uint32_t real_user;
	uint32_t effective_user;
	uint32_t real_group;
	uint32_t effective_group;
	uint32_t threads;  /* Of its process. */
	uint64_t switches; /* How often it has left a processor. */
	bool has_shadow_stack;
	bool is_asleep; /* And a signal would wake it. */
	bool is_dead;
};

/* All zeros if the task is gone. */
struct task_status procfs_status(int tid);
/* The process whose status, or whose thread's, the task has open as that descriptor; or 0. */
int procfs_status_file_owner(int tid, int fd);

struct sleep {
	long call;
	uint64_t arguments[6];
	uint64_t pc;
};

/* False unless the task is known to be blocked in a system call. */
bool procfs_sleep(int tid, struct sleep *sleep);

/* Made of SIGNAL_BITs. */
struct dispositions {
	uint64_t caught;
	uint64_t ignored;
};

/* The file of the task that was last asked about; all zeros at first. */
struct dispositions_file {
	int tid;
	int fd;
};

/* Far quicker than the whole status, but sure only of that signal. */
struct dispositions procfs_dispositions(struct dispositions_file *file, int tid, int signal);
void procfs_dispositions_close(struct dispositions_file *file);

struct code_mapping {
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	uint64_t inode;
	char *path;
};

/*
 * The executable mappings in order. Only a file's path starts with a slash. The caller frees them
 * with procfs_mappings_free.
 */
struct code_mapping *procfs_mappings(int tid);
/*
 * At least those of files from `start` on, as far as the file that is mapped just below `end`.
 * `fd` is the task's "maps", which is only asked and never read.
 */
struct code_mapping *procfs_mappings_of_files(int tid, int fd, uint64_t start, uint64_t end);
/* Those of files that are writable or have been, without their paths. It takes far longer. */
struct code_mapping *procfs_written_mappings(int tid);
void procfs_mappings_free(struct code_mapping *mappings);
DEFINE_AUTO(procfs_mappings_free, struct code_mapping *)
/* The file that is mapped, also if it has been replaced or the task has another root; or -1. */
int procfs_open_mapping(int tid, const struct code_mapping *mapping);

struct hole {
	uint64_t start;
	uint64_t end;
	bool is_below_stack; /* The first thread's, which grows into it. */
};

/* What is not mapped, in order, as far as `end`. The caller frees the array. */
struct hole *procfs_holes(int tid, uint64_t end);
/*
 * The start of the mapping that holds the address, if an inaccessible one ends there; or 0. `fd` is
 * as above.
 */
uint64_t procfs_guarded_start(int tid, int fd, uint64_t address);

/* Whether the address is in anonymous memory that no other process shares. */
bool procfs_is_private(int tid, uint64_t address);

/* Whether /proc/cpuinfo has the flag. */
bool procfs_cpu_has(const char *flag);
/* False if /proc is missing, or is that of another PID namespace, where ids mean other tasks. */
bool procfs_is_ours(void);
/* Where the kernel put the text of this process's environment; false if it does not say. */
bool procfs_own_environment(char **start, char **end);
/* The time that a process and the children that it has waited for have run their own code. */
double procfs_user_seconds(int pid);
/* By inode number; 0 if that is not known. */
uint64_t procfs_pid_namespace(int tid);
/* An entry of its auxiliary vector, such as AT_ENTRY; or 0. */
uint64_t procfs_auxiliary(int tid, uint64_t type);
/* Opens a file in the task's folder; -1 if that fails. */
int procfs_open(int tid, const char *name, int flags);
/* Each of these is NULL if there is none. The caller frees it. */
char *procfs_program_path(int tid);
char *procfs_variable(int tid, const char *name);
/* The caller frees these with strings_free: "cmdline" or "environ", and where descriptors lead. */
char **procfs_strings(int tid, const char *name);
char **procfs_open_paths(int tid);
int *procfs_threads(int pid); /* An array. */

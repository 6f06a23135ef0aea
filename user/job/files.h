/* The cache of analysed files. It decides which files are traced, and analyses each once,
 * or twice if it was released in between. */
#pragma once

#include "backend/backend.h"
#include "binary/elf_summary.h"
#include "frameworks/framework.h"
#include "job/job.h"
#include "patch/relays.h"
#include "promote/promotion.h"

#include <pthread.h>

enum engine {
	ENGINE_UPROBES,
	ENGINE_PROMOTION, /* With uprobes for what cannot be promoted. */
	ENGINE_COUNT,
};

struct address_entry {
	uint64_t key;
};

/* A COVTRACE_START() or COVTRACE_STOP() in a function that is not promoted. */
struct region_probe {
	uint64_t vaddr;
	bool starts;
};

/* How one engine counts a file. A file has two if some process could not be promoted. */
struct plan {
	struct file *file;
	uint32_t number; /* Its index among the cache's plans. */
	struct plan_request request;
	uint32_t function_count;
	uint32_t first_context;	     /* None before this is of its functions. */
	struct promotion *promotion; /* Or NULL. */
	struct probe_plan probes;
	struct region_probe *regions;
	uint64_t *hook_probes; /* In the hooks that are not promoted. Each causes TRAP_TEST_HOOK. */
	uint64_t marks;	       /* With --once: where the promoted marks are in the arena. */
	struct address_entry *removed_probes; /* With --once: a hash set of probes, as linked. */
	bool is_published;
};

/* An ELF file that some process has mapped. */
struct file {
	struct stat identity;
	struct file *overwritten; /* What had its inode before; or NULL. */
	struct elf_summary summary;
	int linker_fd;	     /* Open if it is a dynamic linker that has been probed. */
	struct image *image; /* NULL if it is not traced. */
	struct program *program;
	struct program
		*earlier_program; /* For its earlier plans, if it was released and came back. */
	enum point_set points;
	uint64_t used_at;  /* What the cache had analysed when it was last known to be mapped. */
	uint32_t mappings; /* In all processes. */
	double next_gathering; /* By clock_now: until then, no task is summoned to tune it. */
	bool is_listed_as_idle;
	bool is_released; /* See release.h. */
	struct test_hook *test_hooks;
	uint32_t *bare_hooks; /* The functions that are traced only as such. */
	bool has_only_hooks;
	enum {
		CASES_UNKNOWN,
		CASES_NONE,
		CASES_SOME
	} cases;
	struct plan *plans[ENGINE_COUNT];
	struct description *description;
	struct hooks *hooks; /* NULL until a process that counts allocations has mapped it. */
	struct describer *describer; /* While the description is being made. */
	pthread_t thread;	     /* That makes it. */
	bool has_thread;
	char *obstacle; /* Why some process could not have it promoted; or NULL. */
	bool is_named;	/* By --object. */
	bool has_run;
	bool is_incomplete; /* Some process ran it unobserved. */
};

struct inode_entry {
	struct inode_key {
		uint64_t device;
		uint64_t inode;
	} key;
	struct file *value; /* The latest. */
};

struct file_cache {
	const struct job *job;
	struct file **all;
	struct inode_entry *by_inode; /* A hash map. */
	struct file **idle;	   /* They have lost their last mapping, but may have one again. */
	char **left_out;	   /* The names of toolchains and runners. */
	struct plan **plans;	   /* In the order of their functions' ids. */
	uint32_t next_function_id; /* Each plan has an id for each function of its file. */
	uint64_t analysed_bytes;   /* Of code. */
	uint64_t swept_at;	   /* What that was when idle files were last looked for. */
};

/* Whether a library at this path could be traced at all; it spares opening the system's. */
bool files_may_trace(const struct file_cache *files, const char *path);
/* Borrows the descriptor. *out is set even with an error, and is then not traced. */
struct error *files_find(struct file_cache *files, int fd, const char *path, struct file **out);
void file_note_unmapped(struct file_cache *files, struct file *file);
/* Makes the plan, which needs no backend; at most once for each engine. */
struct plan *file_plan(struct file_cache *files, struct file *file, enum engine engine);
/* Gives the backend and its arena what the plan needs; at most once. */
struct error *plan_publish(struct backend *backend, uint32_t thread_count, struct plan *plan);
/*
 * Starts the thread that reads the file's lines, at most once. A plan does so itself, unless large
 * copies are still to be written: both at once would take too much memory.
 */
void file_begin_description(struct file *file);
/* Helps the thread that reads the file's lines, if that is still at work. */
struct description *file_description(struct file *file);
/* The plan that a function's id belongs to, or NULL. */
struct plan *plan_of_function(const struct file_cache *files, uint32_t function_id);
/* With --once: whether the function is promoted, and has set any of its marks. */
bool plan_has_marked(const struct plan *plan, const struct arena *arena, uint32_t function_index);
void files_free(struct file_cache *files);

static inline bool plan_promotes(const struct plan *plan, uint32_t function_index)
{
	return plan->promotion && plan->promotion->is_promoted[function_index];
}

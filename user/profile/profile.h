/*
 * The profile: what was in the code (procedures, with their points, rows and call sites) and what
 * happened in each calling context. Every list is a stb_ds array, and items refer to each other by
 * index. All strings belong to the profile.
 */
#pragma once

#include "base/error.h"
#include "profile/evidence.h"

enum coverage {
	COVERAGE_NONE,	  /* No points. */
	COVERAGE_STATIC,  /* Counts are in procedures only. */
	COVERAGE_DYNAMIC, /* Counts are in contexts, and their sums in procedures. */
	COVERAGE_ONCE, /* Procedures' counts and calls are 0 or 1; the only context is the root. */
};

/* An ELF file. */
struct object {
	const char *path;
	const char *build_id; /* Hexadecimal; a hash of the code if the file has no build id. */
	bool is_named;	      /* By --object, which makes it part of the project. */
};

struct source_file {
	const char *path; /* Absolute, where the debug information allows. */
	int64_t built_at; /* The object's modification time in seconds, or 0. */
	const char *md5;  /* Hexadecimal, or NULL. Empty if builds disagree. */
};

/* One inlined copy of a function. */
struct scope {
	const char *name; /* Mangled, where there is such a name. */
	uint32_t file;	  /* Where the function is declared. */
	uint32_t line;
	struct place call; /* Its scope is an earlier one. */
	uint16_t call_column;
	bool is_artificial; /* The compiler wrote the function. */
	bool is_outside;    /* Of the functions that --under chose. It is in no file. */
};

enum point_kind {
	POINT_BLOCK,
	POINT_ARM,
	POINT_MARKER,
};

/* A block comes first, then its markers, then its arms: not taken before taken, or by target. */
struct point {
	enum point_kind kind;
	bool unmeasured;       /* Then every count of it is 0 and means nothing. */
	bool exceptional;      /* Only an exception leads here. */
	bool is_switch;	       /* An arm of a jump through a table. */
	bool is_outside;       /* As for a scope: it only serves to count those inside. */
	uint64_t vaddr;	       /* As linked. For an arm, its branch instruction. */
	uint64_t target;       /* Arms only. */
	const char *name;      /* Markers only. */
	const char *goal_path; /* Mercury's points only, which have neither address nor place. */
	struct place place;
	uint64_t count; /* Over all contexts. For a block, how often its first instruction ran. */
};

/* The part of an is_stmt row of the line table that lies in one block; it may be empty. */
struct row {
	uint64_t vaddr;
	uint32_t point; /* The block. */
	struct place place;
};

/*
 * Flow that stopped inside a block, as at a crash: the rows of the block from `vaddr` on ran
 * `count` times less than its first instruction. It is negative where flow began there instead.
 */
struct cut {
	uint32_t point;
	uint64_t vaddr; /* Above the block's own address. */
	int64_t count;
};

/*
 * A comparison whose result is used without a jump, as by a conditional move. Its two outcomes are
 * numbered after the procedure's points. A profile has them for procedures that ran, and a sum may
 * have parts without them, so they count how often it was seen to fail and to hold.
 *
 * Each bin of a histogram is a comparison too, of which only the holding is counted. The value
 * is taken without a sign. The first bin starts at 0, and the last has no end.
 */
struct comparison {
	uint32_t block;	 /* Of the evidence. */
	uint32_t offset; /* From the start of that. */
	int32_t constant;
	enum relation relation;
	uint64_t counts[2]; /* Over all contexts. */
};

static inline bool comparison_is_bin(const struct comparison *comparison)
{
	return comparison->relation >= RELATION_IN_BIN;
}

enum call_kind {
	CALL_DIRECT,   /* To one traced function of the same object. */
	CALL_INDIRECT, /* Through a pointer, or to a transparent function. */
	CALL_OUT,      /* Into another object or untraced code; what that calls back hangs here. */
	CALL_SPECIAL,  /* Mercury's unify and compare. */
	CALL_METHOD,   /* Mercury's type class methods. */
};

struct call_site {
	enum call_kind kind;
	uint32_t callee; /* The procedure, for a direct call; otherwise NO_INDEX. */
	uint64_t vaddr;
	struct place place;
	const char *goal_path;	/* Mercury's sites only. */
	const char *type_subst; /* Mercury's direct calls only. */
};

/* What identifies a Mercury procedure, besides its name. */
struct mercury_label {
	uint8_t kind;	  /* 0: a predicate; 1: a function; 2: a type's special predicate. */
	const char *type; /* Kind 2 only. */
	const char *declaring_module;
	const char *module; /* NULL for native code. */
	uint32_t arity;
	uint32_t mode;
};

struct proc {
	const char *name; /* Mangled. */
	uint32_t object;  /* NO_INDEX for the root, the overflow procedure and Mercury's. */
	uint32_t file;	  /* Or NO_INDEX. */
	uint32_t line;
	uint64_t vaddr;
	uint32_t frame_size; /* Bytes, with the return address. */
	bool exported;
	bool is_artificial;
	bool is_outside; /* Its own body is, as for a scope. */
	bool unmeasured; /* Not even its calls are known. */
	uint64_t calls;	 /* Over all contexts. */
	struct point *points;
	struct comparison *comparisons;
	struct row *rows; /* By point, then address. */
	struct scope *scopes;
	struct call_site *sites;
	struct cut *cuts; /* Over all contexts. */
	struct evidence evidence;
	struct packed_code *packed; /* NULL, except while recording; see packed.h. */
	const struct proc *viewed;  /* In a view of a packed one, that one. */
	struct mercury_label mercury;
};

static inline uint32_t outcome_point(const struct proc *proc, uint32_t comparison, bool holds)
{
	return arrlenu(proc->points) + 2 * comparison + holds;
}

static inline bool is_outcome(const struct proc *proc, uint32_t point)
{
	return point >= arrlenu(proc->points);
}

/* Of a point or an outcome, over all contexts. */
static inline uint64_t *proc_count_at(const struct proc *proc, uint32_t point)
{
	size_t outcome = point - arrlenu(proc->points);
	return is_outcome(proc, point) ? &proc->comparisons[outcome / 2].counts[outcome % 2]
				       : &proc->points[point].count;
}

/* There are tens of millions of these, so they have no padding. */
struct __attribute__((packed, aligned(4))) count {
	uint32_t point; /* Or an outcome. */
	uint64_t value;
};

/* Calls from one site of a context to a child or, in recursion, to itself or an ancestor. */
struct call {
	uint32_t site;
	uint32_t callee; /* A context. */
	uint64_t count;
};

/* What an event cost at one address, in the event's unit. */
struct cost {
	uint32_t event;
	uint64_t vaddr; /* In the context's object; 0 if it is not known. */
	uint64_t value;
	bool is_untraced; /* It arose in untraced code, which the call at `vaddr` led to. */
};

enum test_role {
	ROLE_ROOT,    /* It has what no test owns. */
	ROLE_RUN,     /* A process that a runner started as a test. */
	ROLE_PROGRAM, /* One with cases. Its name is its path. */
	ROLE_CASE,
	ROLE_MERGED, /* It has what the merged tests did. */
};

/* See tests.h. */
struct test {
	enum test_role role;
	const char *name;      /* As its framework spells it. NULL for the root and the merged. */
	const char *framework; /* Of a run or a case. */
	const char *symbol;  /* Of a case that is a function, and may have been inlined; or NULL. */
	const char *pattern; /* The glob that named such a function. */
	uint32_t parent;     /* An earlier test. */
	bool is_merged;	     /* It began at the memory cap. */
};

static inline bool test_is_named(const struct test *test)
{
	return test->role == ROLE_RUN || test->role == ROLE_CASE;
}

struct context {
	uint32_t proc;
	uint32_t parent; /* An earlier context; NO_INDEX for the root. */
	uint32_t site;	 /* In the parent's procedure. */
	uint32_t label;	 /* Or NO_INDEX. The same as its parent's, below the root's children. */
	uint32_t test;	 /* Likewise, but ROOT_TEST for none. */
	uint32_t shared; /* 0, except while recording; see shared_counts.h. */
	uint64_t calls;	 /* The sum of the calls that lead here. */
	struct count *counts; /* Only those above 0, by point. */
	struct cut *cuts;
	struct call *callees; /* By site; each child is here, even if it has no calls. */
	struct cost *costs;
	uint64_t stack_bytes; /* The deepest that the stack was with its frame on top; or 0. */
};

struct event {
	const char *name;	  /* As perf spells it. */
	uint64_t period;	  /* Units for each sample. */
	uint64_t instrumentation; /* Spent in covtrace's own counting. */
};

/* A process that died of a signal. */
struct crash {
	int signal;
	uint32_t context;
	uint64_t vaddr;	    /* In the context's procedure: the fault, or the call that led to it. */
	struct place place; /* Of that address. With line 0, the procedure's rows tell. */
};

/* The root procedure has one site, of kind CALL_OUT, and so has the overflow procedure. */
enum {
	ROOT_PROC = 0,
	ROOT_CONTEXT = 0,
	ROOT_TEST = 0
};

struct profile {
	const char *program;
	enum coverage coverage;
	struct object *objects;
	struct source_file *files;
	struct proc *procs;
	struct dropped_function *dropped; /* By file and line. */
	struct context *contexts;
	struct count **shared_counts; /* NULL, except while recording. */
	const char **labels;
	struct test *tests; /* NULL, or the root and more. */
	struct event *events;
	struct crash *crashes;
	const char **warnings;
	const char **backends;	   /* Those that recorded it, by name; none in an older profile. */
	uint64_t max_stack_bytes;  /* At least each context's; 0 if it was not measured. */
	uint64_t ticks_per_second; /* Of Mercury's "quanta" event; otherwise 0. */
	struct profile_index *index;
};

#define ROOT_NAME "covtrace runtime"
#define OVERFLOW_NAME "covtrace overflow"
/* The events of --allocations, which are counted and not sampled. */
#define ALLOCATIONS_EVENT "allocations"
#define BYTES_EVENT "bytes"
#define NO_PLACE ((struct place){ .file = NO_INDEX, .scope = NO_INDEX })

/* Counts stop at the largest number that Deep.data holds. */
#define COUNT_MAX ((uint64_t)INT64_MAX)
static inline uint64_t count_add(uint64_t a, uint64_t b)
{
	return a > COUNT_MAX || b > COUNT_MAX - a ? COUNT_MAX : a + b;
}

static inline uint64_t count_multiply(uint64_t count, uint64_t factor)
{
	uint64_t product;
	return __builtin_mul_overflow(count, factor, &product) || product > COUNT_MAX ? COUNT_MAX
										      : product;
}

/* The caller owns the profile, which starts with the root procedure and the root context. */
struct profile *profile_new(const char *program, enum coverage coverage);
void profile_free(struct profile *profile); /* NULL is fine. */
DEFINE_AUTO(profile_free, struct profile *)

/*
 * A copy of the text that lives as long as the profile; equal texts give one pointer. It is cut at
 * the longest string that a file holds.
 */
const char *profile_string(struct profile *profile, const char *text);
/* These four add nothing twice. */
void profile_add_backend(struct profile *profile, const char *name);
uint32_t profile_add_file(struct profile *profile, struct source_file file);
uint32_t profile_add_label(struct profile *profile, const char *label);
void profile_warn(struct profile *profile, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Finds or adds the context that a site of `parent` reaches. */
uint32_t profile_child(struct profile *profile, uint32_t parent, uint32_t site, uint32_t proc,
		       uint32_t label);
/* The same by a context's parent, site, procedure, label and test. */
uint32_t profile_child_like(struct profile *profile, const struct context *like);
/* Finds or adds the child of the root under which functions hang whose context was lost. */
uint32_t profile_overflow_context(struct profile *profile, uint32_t label);

/*
 * Ends building. Until then, a context's counts, cuts, callees and costs may be appended in any
 * order and with repeats. This adds up the repeats, drops zeros and contexts in which nothing
 * happened, adds contexts' calls, counts and cuts to their procedures', and puts everything in an
 * order that depends on the content alone. Static coverage then drops the contexts' counts.
 * Every index changes, but for the root's; contexts end up in depth-first order.
 */
void profile_finish(struct profile *profile);

const char *coverage_name(enum coverage coverage);
const char *point_kind_name(enum point_kind kind);
/* NO_INDEX if the profile has none of that name. */
uint32_t profile_find_event(const struct profile *profile, const char *name);
/* The event that measures time, or NO_INDEX. */
uint32_t profile_clock_event(const struct profile *profile);
/* The best place known for an address in the procedure's code. */
struct place proc_place_at(const struct proc *proc, uint64_t vaddr);
struct place crash_place(const struct profile *profile, const struct crash *crash);
void proc_release(struct proc *proc);
void context_release(struct context *context);
/* What the context itself spent, without its traced callees. */
uint64_t context_cost(const struct context *context, uint32_t event);
/* The part of that which arose in untraced code. */
uint64_t context_untraced_cost(const struct context *context, uint32_t event);
/* Whether a call of the context `caller` closes a cycle, instead of leading to a child. */
bool call_is_recursive(const struct profile *profile, uint32_t caller, const struct call *call);

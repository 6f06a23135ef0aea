/*
 * How often each line, arm and function ran in each copy of the code in one procedure. A copy is
 * the procedure's own body or one of its inlined scopes. Where the source is known, its statements
 * are deduced from the evidence; docs/lines.md tells how. Any other copy is counted by its rows.
 */
#pragma once

#include "statements/catalog/build.h"
#include "statements/weights.h"

enum item_kind {
	ITEM_LINE,
	ITEM_ARM,
	ITEM_ENTRY, /* Into a function. */
	ITEM_MARKER,
	ITEM_HEADING, /* The calls of a procedure that has no lines. */
};

struct item {
	uint8_t kind;	     /* enum item_kind */
	uint8_t doubt;	     /* enum doubt */
	bool is_deduced;     /* Otherwise it is the line table's, or an arm of the machine code. */
	bool is_exceptional; /* Only an exception leads there. Not for what is deduced. */
	bool has_doubt_shares; /* Otherwise its doubt holds in every context. */
	bool is_unnamed;       /* An arm whose count may be that of its test's other arm. */
	bool starts_group;     /* The first arm of a jump. */
	bool is_placed;	       /* An arm of Rust's. The upper half of its key tells its decision. */
	uint32_t case_line;    /* Of such an arm, if it is a case; otherwise 0. */
	struct place place;    /* With no file, it is the procedure's object that stands in. */
	union {
		uint64_t arm;	  /* Orders the arms of a line: see arm_key. */
		const char *name; /* Of an entry or a marker. */
	};
	uint64_t total;
};

/* The same in every copy and every build. An arm of the machine code has only its order. */
static inline uint64_t arm_key(const struct known_function *function, uint32_t arm)
{
	return (uint64_t)(function->index + 1) << 32 | arm;
}

/* The weight counts once for the item. */
struct item_share {
	uint32_t weight;
	uint32_t item;
};

/* It may lack the lines and arms that the catalog lists, if they never ran. */
struct proc_counts {
	struct item *items;
	struct item_share *shares; /* By weight. */
	struct item_share *doubts; /* The same, but the weight may or may not count for the item. */
	struct weights weights;
};

struct count_options {
	bool machine_branches;
	bool keep_exceptional; /* The machine's arms that only an exception leads to. */
};

void proc_counts_release(struct proc_counts *counts);

struct item_count {
	uint32_t item;
	uint64_t count;
};

/* Replaces the list with what ran in a context of the procedure. An item may be there twice. */
void proc_counts_in(const struct proc_counts *counts, const struct context *context,
		    struct item_count **list);
/* Adds, with a count of 0, the items that the context leaves in doubt. */
void proc_doubts_in(const struct proc_counts *counts, const struct context *context,
		    struct item_count **list);

/* For those who fill it in. The first returns the item's index. */
static inline uint32_t counts_add_item(struct proc_counts *counts, struct item item)
{
	arrput(counts->items, item);
	return arrlenu(counts->items) - 1;
}

void counts_add_share(struct proc_counts *counts, uint32_t item, uint32_t weight);
void counts_add_doubt(struct proc_counts *counts, uint32_t item, uint32_t weight);

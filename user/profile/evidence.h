/*
 * What a procedure's code says about its source, beyond its rows: how its blocks follow one
 * another, and where in the source their instructions come from. Statements are counted from this
 * when a profile is read, since the machine that records may have no sources.
 */
#pragma once

#include "base/array.h"

/* Line 0 means that the place is unknown. */
struct place {
	uint32_t file; /* Or NO_INDEX. */
	uint32_t line;
	uint32_t scope; /* In the procedure's scopes; NO_INDEX is the procedure's own body. */
};

enum block_end {
	BLOCK_STOPS,	/* Nothing runs after it, as after a call that never returns. */
	BLOCK_GOES_ON,	/* To `next`. */
	BLOCK_CALLS,	/* The call returns to `next`. */
	BLOCK_BRANCHES, /* By the arms that follow its point. */
	BLOCK_RETURNS,	/* Or it makes a tail call. */
	BLOCK_JUMPS_TO_LABEL,
};

/* What is known of the values that a comparison asks about, with or without their signs. */
enum relation {
	RELATION_ORDER, /* Of two values, either way round. */
	RELATION_EQUAL,
	RELATION_EQUAL_TO_CONSTANT,
	RELATION_BELOW_CONSTANT,

	RELATION_NO_BITS, /* Of those that the constant has. */
	RELATION_SEVERAL, /* It joins the results of other comparisons. */
	RELATION_UNKNOWN,

	/* No jump has these. The value is from the constant on, and below that of the next bin. */
	RELATION_IN_BIN,
	RELATION_IN_ASKED_BIN, /* The comparison itself has that bound. */
};

/* What a conditional jump asks. */
struct condition {
	uint8_t relation; /* enum relation */
	bool holds_if_taken;
	bool is_computed; /* The code has just worked out the value, as by a mask or a shift. */
	bool is_unsigned;
	uint8_t width; /* Of the value, in bytes: 1, 2, or 4 for any more. */
	int32_t constant;
	int32_t added; /* To the value, just before. */
};

static inline bool relation_has_constant(enum relation relation)
{
	return relation >= RELATION_EQUAL_TO_CONSTANT && relation <= RELATION_NO_BITS;
}

/* All but the two numbers, as in the file. */
unsigned condition_flags(struct condition condition);
struct condition condition_with_flags(unsigned flags);

struct code_block {
	uint32_t point;
	uint32_t next; /* A block, or NO_INDEX. */
	uint32_t first_landmark;
	uint32_t landmark_count;
	uint8_t end; /* enum block_end */
	bool is_landing_pad;
	bool is_label;
	bool begins_handler;	    /* Its call does, so no clean-up comes after it. */
	struct condition condition; /* If it branches. */
};

/* It must have one. That of a call or a branch is the last. */
static inline uint32_t block_last_landmark(const struct code_block *block)
{
	return block->first_landmark + block->landmark_count - 1;
}

enum landmark_kind {
	LANDMARK_INSTRUCTION, /* The first of some with one position. Optimisers move these. */
	LANDMARK_STATEMENT,   /* gcc's note that a statement begins here. It may have no code. */
	LANDMARK_CALL,
	LANDMARK_BRANCH,
	LANDMARK_SELECT, /* It uses a condition without a jump, as a conditional move does. */
	LANDMARK_VECTOR, /* The first in its block that computes on several values at once. */
};

/* A point in the code whose position in the source is known. */
struct landmark {
	struct place place;
	uint32_t offset; /* From the start of its block. */
	uint16_t column;
	uint8_t kind; /* enum landmark_kind */
};

/* Where one entry of a switch's table leads. */
struct table_entry {
	uint32_t block;	 /* The one that jumps through the table. */
	uint32_t target; /* A block, or NO_INDEX. */
};

/* It is empty without blocks, and in a profile from before there was any. */
struct evidence {
	struct code_block *blocks;  /* In the order of their points; the first is the entry. */
	struct landmark *landmarks; /* By block, and then in the order in which they are passed. */
	struct table_entry *table_entries; /* By block, and then by index. */
	const char **aliases;		   /* Other symbols for the same code. */
	bool marks_statements; /* With LANDMARK_STATEMENT, as gcc does when it optimises. */
	bool is_unoptimised;
	bool is_whole_object; /* Every function of its object that has lines was traced. */
};

void evidence_release(struct evidence *evidence);

/* A function that was compiled, and of which no code is left: it was unused, or folded away. */
struct dropped_function {
	const char *name; /* Mangled. */
	uint32_t file;
	uint32_t line; /* 0 for a unit that may have lost all of its functions. */
};

/*
 * Where a value came from, found by walking backwards from its use. The walk follows the jumps
 * that are known so far, and some that never happen, so an answer is a list of possibilities.
 */
#pragma once

#include "cfg/listing.h"

#define MAX_VALUES 8

enum value_kind {
	VALUE_CONSTANT,
	VALUE_SCALED, /* offset + scale * index, where nothing is known of the index. */
	VALUE_ENTRY,  /* offset + table[index], where an entry has `scale` bytes. */
	VALUE_STACK,  /* sp, give or take. */
};

struct value {
	enum value_kind kind;
	uint64_t offset;
	uint64_t table;
	uint32_t scale;
	bool is_signed;
	bool is_single;	   /* The index was a constant, and `table` is the one entry. */
	uint8_t index_reg; /* enum reg: it holds the index just before `index_insn` runs. */
	uint32_t index_insn;
};

struct values {
	struct value items[MAX_VALUES];
	size_t count;
};

struct tracker {
	const struct listing *listing;
	uint32_t *visits;    /* For each instruction, the last search that came by. */
	bool is_strict;	     /* It follows no way that may turn out not to exist. */
	bool follows_throws; /* From each call to each landing pad, in search of a saved sp. */
	uint32_t search;
	uint32_t last_search; /* Bounds the work for one question. */
	struct path *paths;
	struct dispatched *dispatched; /* Answers that many searches need. */
};

struct tracker tracker_new(const struct listing *listing);
void tracker_free(struct tracker *tracker);
/* For when the listing has gained a way or a label. */
void tracker_forget(struct tracker *tracker);
/* What an indirect jump may jump to. */
struct values tracker_jump_targets(struct tracker *tracker, uint32_t insn);
/* What a register may hold just before an instruction runs. */
struct values tracker_register(struct tracker *tracker, enum reg reg, uint32_t insn);
/* What an instruction may leave in its destination. */
struct values tracker_results(struct tracker *tracker, uint32_t insn);

/* A register, or the memory that an operand names. */
struct location {
	uint8_t reg; /* enum reg, or IN_OPERAND. */
	struct operand operand;
};

/* `which` is the instruction's source or its destination. */
struct location location_of(const struct insn *insn, uint8_t which);
bool location_equal(struct location a, struct location b);

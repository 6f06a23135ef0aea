/* The state of writing one function's copy, and the steps that all its parts take. */
#pragma once

#include "arch/x86_64/sequences.h"
#include "layout/layout.h"
#include "promote/promotion.h"

struct writer;

/*
 * What a copy does besides the function's own work. There are two strategies: contexts.c counts
 * for each calling context, and once.c marks what has run.
 */
struct strategy {
	bool keeps_original_calls; /* Code will run in place again, so no call may be patched. */
	/* Also sets the writer's context_reg. The caller frees the result. */
	struct counter *(*choose_counters)(struct writer *writer);
	/* Everything up to the first block. It binds the labels of the entries. */
	void (*write_entry)(struct writer *writer);
	/* Whatever comes before the block's first instruction. It binds the block's label. */
	void (*begin_block)(struct writer *writer, uint32_t block);
	/* Counts the arc, which has a counter, just before an instruction or as an edge ends. */
	void (*write_counter)(struct writer *writer, uint32_t arc, regset live);
	/* Tells the callee who is calling. */
	void (*announce_call)(struct writer *writer, const struct site *site);
	/* What follows the last block. */
	void (*finish)(struct writer *writer);
};

/* When a block puts the outer open call back. */
enum closing {
	CLOSES_NOTHING,
	ON_RESUMING,
	AT_START, /* However it is reached. */
};

struct writer {
	struct promotion *promotion;
	const struct strategy *strategy;
	struct assembler *as;
	uint32_t index;
	const struct graph *graph;
	const struct promoted_function *function;
	const struct graph_liveness *liveness;
	const struct counter_plan *counter_plan;
	struct layout layout;
	struct laid_block laid; /* The one in hand. */
	regset *live;		/* Before each instruction. */
	uint32_t *counter_of;	/* For each arc, or NO_INDEX. */
	bool *starts_cached; /* For each block: the context is in its register on every way in. */
	uint8_t *closings;   /* An enum closing for each block. */
	enum frame_need need;
	label first_label;	/* One for each enum function_label, and then for each block. */
	label last_way_in;	/* Of the latest block that has a landing. */
	struct dispatch *gotos; /* What all computed gotos share, once the first is written. */
	uint32_t *link_of;	/* For each site, and then their number. */
	enum reg context_reg;	/* Holds the context wherever the program leaves it alone. */
	bool is_cached;		/* It does so here. */
	bool is_rewrite; /* The copy has been written before, and the promotion must not change. */
	struct position now;
	struct position **positions; /* Where to list them for each section; or NULL. */
};

static inline label block_label(const struct writer *writer, uint32_t block)
{
	return writer->first_label + FUNCTION_LABELS + block;
}

static inline label own_label(const struct writer *writer, enum function_label which)
{
	return writer->first_label + which;
}

static inline label callee_label(const struct writer *writer, const struct site *site,
				 enum function_label which)
{
	return label_imported(writer->as, function_symbol(site->callee, which), 0);
}

label original_label(const struct writer *writer, uint64_t vaddr);

/* Of the two edges of a block that branches, the one for which the copy does not. */
uint32_t falling_edge(const struct writer *writer, uint32_t block, uint32_t next);

/* Says that `now` holds from here on. */
void note_position(struct writer *writer);
/* From here on, the place is just before the instruction. */
void note_inside(struct writer *writer, uint32_t insn, bool was_counted);
void note_outside(struct writer *writer);

/* Code between these two goes to the cold section; if it is there already, it is jumped over. */
struct detour {
	enum section section;
	struct position now;
	uint16_t stack_depth;
	bool is_cached;
	label over;
};
struct detour detour_begin(struct writer *writer, label start);
void detour_end(struct writer *writer, struct detour detour);

/* Never `avoid`. The first is the context's register if that is free. */
struct scratch scratch_choose(const struct writer *writer, int count, regset live, regset avoid);
void scratch_take(struct writer *writer, struct scratch *scratch, bool spare_red_zone);
/* Also puts the flags aside, if they are live before the instruction. */
void scratch_take_with_flags(struct writer *writer, struct scratch *scratch, uint32_t insn);
void scratch_restore(struct writer *writer, const struct scratch *scratch);
/* Restores them, and the stack pointer. */
void scratch_release(struct writer *writer, const struct scratch *scratch);

/* Makes sure that `reg` holds the context. */
void load_context(struct writer *writer, enum reg reg);
/* From here on, the arc has been counted. */
void note_counted(struct writer *writer, uint32_t arc);
/* Counts the arc, if it has a counter. */
void write_counter(struct writer *writer, uint32_t arc, regset live);
/* Counts the edge and goes on to its target; without a jump if that is `next_block`. */
void write_edge(struct writer *writer, uint32_t edge, uint32_t next_block);

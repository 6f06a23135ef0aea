/* The state of writing one function's copy, and the sequences that all its parts use. */
#pragma once

#include "promote/promotion.h"
#include "shared/runtime.h"

/* Each graph has these labels, numbered from FUNCTION_LABELS times its index. */
enum function_label {
	LABEL_ENTRY,	   /* For any caller. */
	LABEL_INNER_ENTRY, /* For one that has set the context. */
	LABEL_QUICK_ENTRY, /* For one that has also left it in r11. */
	LABEL_DESCRIPTOR,
	FUNCTION_LABELS,
};

static inline label function_label(uint32_t function_index, enum function_label which)
{
	return function_index * FUNCTION_LABELS + which;
}

/* Registers for covtrace's use. Those that the program needs are put aside on the stack. */
struct scratch {
	enum reg first;
	enum reg second;
	regset saved;	      /* With the flags, if its user asks for that. */
	uint16_t stack_depth; /* When they were put aside. */
};

struct writer {
	struct promotion *promotion;
	struct assembler *as;
	uint32_t index;
	const struct graph *graph;
	const struct promoted_function *function;
	const struct graph_liveness *liveness;
	const struct counter *counters;
	regset *live;	      /* Before each instruction. */
	uint32_t *counter_of; /* For each arc, or NO_INDEX. */
	bool *starts_cached;  /* For each block: the context is in its register on every way in. */
	label first_block_label;
	struct dispatch *gotos; /* What all computed gotos share, once the first is written. */
	uint32_t link_count;
	enum reg context_reg; /* Holds the context wherever the program leaves it alone. */
	bool is_cached;	      /* It does so here. */
	bool only_marks;      /* With --once. */
	struct position now;
	struct position **positions; /* Where to list them for each section; or NULL. */
};

static inline label block_label(const struct writer *writer, uint32_t block)
{
	return writer->first_block_label + block;
}

label original_label(const struct writer *writer, uint64_t vaddr);

/* Says that `now` holds from here on. */
void note_position(struct writer *writer);
/* From here on, the place is just before the instruction. */
void note_inside(struct writer *writer, uint32_t insn, bool was_counted);
void note_outside(struct writer *writer);

/* Code between these two goes out of the way. They nest no deeper than that. */
struct detour {
	enum section section;
	struct position now;
	bool is_cached;
	label over;
};
struct detour detour_begin(struct writer *writer, label start);
void detour_end(struct writer *writer, struct detour detour);

/* Never `avoid`. The first is the context's register if that is free. */
struct scratch scratch_choose(const struct writer *writer, int count, regset live, regset avoid);
void scratch_take(struct writer *writer, struct scratch *scratch, bool spare_red_zone);
void scratch_restore(struct writer *writer, const struct scratch *scratch);
/* Restores them, and the stack pointer. */
void scratch_release(struct writer *writer, const struct scratch *scratch);

void move_stack_to(struct writer *writer, uint16_t depth);
void push_constant(struct writer *writer, int32_t value);
void push_register(struct writer *writer, enum reg reg);
/* For a routine that is called after `later_pushes` more constants. */
void push_distance(struct writer *writer, label target, int later_pushes);
void call_routine(struct writer *writer, enum routine routine);

/* The operand of an indirect jump or call, wherever the stack pointer is now. */
struct location operand_of(const struct writer *writer, const struct insn *insn);

/* Makes sure that `reg` holds the context. */
void load_context(struct writer *writer, enum reg reg);
/* Counts the arc, if it has a counter. */
void write_counter(struct writer *writer, uint32_t arc, regset live);
/* Counts the edge and goes on to its target; without a jump if that is `next_block`. */
void write_edge(struct writer *writer, uint32_t edge, uint32_t next_block);

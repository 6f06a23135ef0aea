/*
 * Promotion: a copy of each function with its counters inline, and the patches that lead from the
 * original into it. A pure function of the plan; nothing here touches a process.
 *
 * Return addresses stay the original ones, so that exceptions, backtraces and the like see nothing
 * new: a copy makes a call by jumping to a call instruction in the original body, and a jump at the
 * return address leads back.
 */
#pragma once

#include "arch/x86_64/assembler.h"
#include "cfg/liveness.h"
#include "plan/probes.h"

/* How a copy makes a call. */
enum call_style {
	CALL_IN_ORIGINAL, /* It jumps to a call instruction where the original one was. */
	CALL_BY_REGISTER, /* The same, with a shorter instruction, through a register. */
	CALL_EMULATED, /* There is no room for one: it pushes the address and jumps, which is slow.
			*/
	CALL_IN_COPY,  /* Nothing looks at the return address, so the copy makes the call. */
};

/* What other code may know of a function's copy. */
enum function_label {
	LABEL_ENTRY,	   /* For any caller. */
	LABEL_INNER_ENTRY, /* For one that has set the context. */
	LABEL_QUICK_ENTRY, /* For one that has left it in REG_CALL_SCRATCH instead. */
	LABEL_SAVED,	   /* Where ROUTINE_SAVE returns to, if it is called on entry. */
	LABEL_DESCRIPTOR,
	LABEL_MARKS,
	FUNCTION_LABELS,
};

enum {
	SYMBOL_CODE_START,
	SYMBOL_CODE_END,
	FIRST_FUNCTION_SYMBOL,
};

static inline uint32_t function_symbol(uint32_t function_index, enum function_label which)
{
	return FIRST_FUNCTION_SYMBOL + function_index * FUNCTION_LABELS + which;
}

#define MAX_HOPS 6

/* A place in the original where control arrives, and a jump leads into the copy. */
struct landing {
	uint64_t vaddr;
	uint64_t island; /* Where only a short jump fits: the long one that it leads to. */
	uint32_t function_index;
	uint32_t block; /* NO_INDEX for the function's entry. */
	uint32_t edge;	/* If only one edge of unpatched code comes this way; otherwise NO_INDEX. */
	uint32_t target;	/* A label while the code is written, and then an offset in it. */
	int16_t hops[MAX_HOPS]; /* Short jumps towards a far island, from `vaddr`; then 0. */
	bool is_redirect : 1;	/* It changes the distance of an unpatched jump or branch. */
	bool is_needed : 1; /* Otherwise nothing is known to come here, and it may do without room.
			     */
	bool slides : 1;    /* Into the next landing; see slides.h. */
	bool shares_jump : 1; /* The landing before it may be its island; see shared_jumps.h. */
	bool is_stuck : 1;    /* It is needed, and there is no room. */
	uint8_t prefix;	      /* An idle byte before the jump, for the landing just before; or 0. */
	uint8_t size;	      /* 0 if there is no room, and none is needed. */
};

/* An island, a hop, or the jump after a prefix. */
struct waypoint {
	uint64_t vaddr;
	uint32_t landing;
};

/* Which of a function's calls are emulated from the start, to leave room for its landings. */
enum thrift {
	THRIFT_NONE,
	THRIFT_RARE_CALLS, /* Those that only an exception leads to, that never return, or that lie
			      between two blocks that share a jump. */
	THRIFT_ALL_CALLS,
};

/* Where a function's code starts in each section; also if it has none there. */
struct copy_place {
	uint32_t function_index;
	uint32_t starts[SECTION_COUNT];
};

struct promoted_function {
	const char *refusal;  /* Why it stays on uprobes, or NULL. */
	uint8_t *call_styles; /* An enum call_style for each site. */
	struct shape shape;
	uint32_t first_mark;
	uint32_t first_landing;
	uint32_t landing_count;
	const struct copy_place *place; /* Of its latest copy. */
	float *runs;			/* Of each arc, as measured for that copy; or NULL. */
	uint8_t context_reg; /* enum reg: holds the context wherever the program leaves it alone. */
	uint8_t thrift;	     /* enum thrift */
	uint8_t home;	     /* enum frame_home */
	bool has_linked_callers;    /* Some site names it, directly or by way of the GOT. */
	bool must_close_calls;	    /* It may return to code that has to find its own call open. */
	bool leaves_call_open;	    /* It may return without putting the open call back. */
	bool hands_context_back;    /* On return it is the thread's, and in REG_CALL_SCRATCH. */
	bool is_self_contained;	    /* No code that runs under it looks at return addresses. */
	bool is_leaf;		    /* Its context stays in REG_CALL_SCRATCH; see summaries.c. */
	struct position *positions; /* Worked out when first asked for. */
	/* With --once; see unpatch.h. */
	uint32_t *arc_targets; /* Where in the copy each block and edge begins; labels, then
				  offsets. */
	bool *reached_arcs;    /* These two are NULL until it has run. */
	bool *is_unpatched;
	uint32_t marks_seen;
};

/* The copies of some functions. */
struct piece {
	uint64_t start; /* In the whole code. */
	struct promotion *promotion;
	uint32_t first_function; /* Of a run of neighbours; a tuned piece has none. */
	uint32_t function_count;
	struct copy_place *places; /* One more than it has copies; the last only marks their end. */
	struct code code;	   /* It may have no bytes; see pieces.c. */
	bool was_used;
};

struct promotion {
	struct plan_request request;
	const struct strategy *strategy;
	struct graph_liveness *liveness;
	struct promoted_function *functions; /* One for each graph. */
	bool *is_promoted;
	bool closes_every_call;	    /* And at once; see summaries.c. */
	struct landing *landings;   /* By graph, then block, with the entry first. */
	struct waypoint *waypoints; /* By address. */
	struct range own_code;	    /* See struct callee_entry. */
	struct piece *pieces;
	uint32_t *symbols;   /* By function_symbol: labels, and then offsets in the code. */
	uint64_t code_size;  /* In whole pages. */
	uint64_t code_limit; /* What that may grow to; see tune/rewrite.h. */
	uint32_t mark_count; /* With --once: bytes that must be mapped just beyond that. */
	uint32_t version;    /* Of the patches. */
};

#define FOR_EACH_LANDING(landing, promotion, function)                                             \
	for (struct landing *landing = (promotion)->landings + (function)->first_landing,          \
			    *landing##_end = landing + (function)->landing_count;                  \
	     landing != landing##_end; landing++)

/* Fills in the request's counter_plans for what it promotes. The caller owns the result. */
struct promotion *promotion_build(const struct plan_request *request);
/* Leaves only what tells how each function was counted. */
void promotion_drop_code(struct promotion *promotion);
void promotion_free(struct promotion *promotion); /* NULL is fine. */

/* The piece, for code that starts at `code_vaddr` as the object is linked. The caller frees it. */
uint8_t *piece_relocate(struct piece *piece, uint64_t code_vaddr);

/* What a place in the code is to the original. It holds up to the next one in its section. */
struct position {
	uint32_t offset;
	uint32_t function_index;
	uint32_t insn;	      /* The next to run, or the call in progress. */
	uint16_t stack_depth; /* How far sp is below the original's. */
	uint8_t context_reg;  /* enum reg: it has to hold the context here; or REG_NONE. */
	bool is_inside : 1;   /* The function's counters show it as running. */
	bool was_counted : 1; /* See struct flow_break. */
	bool is_start : 1;  /* Running on from here is the same as from the original instruction. */
	bool is_own : 1;    /* The program's work, not covtrace's. */
	bool is_target : 1; /* One of the program's branches may lead to its first byte. */
	bool has_returned : 1; /* The place stands for the address after the instruction. */
};

/* NULL if the offset is in no function. */
const struct position *promotion_locate(struct promotion *promotion, uint32_t offset);
const struct position *promotion_find_start(struct promotion *promotion, uint32_t function_index,
					    uint32_t insn);
/* The landing whose way into the copy passes this address of the original, or NULL. */
const struct landing *promotion_landing_through(const struct promotion *promotion, uint64_t vaddr);
/* Whether a task that is about to enter the function may have pushed words; see slides.h. */
bool promotion_slides_into(const struct promotion *promotion, uint32_t function_index);

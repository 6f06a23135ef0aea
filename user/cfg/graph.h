/*
 * The control flow of an object's traced functions: a pure function of the file and a selection.
 * A block ends at a branch or a call, since a call may never return, or return twice. So a call is
 * an edge that leaves the function, and its return is another edge that enters it.
 */
#pragma once

#include "arch/x86_64/abi.h"
#include "binary/image.h"

/* How to find the canonical frame address just before an instruction runs: reg + offset. */
struct frame_rule {
	uint8_t reg;   /* enum reg; REG_NONE if it is unknown. */
	bool indirect; /* The address is stored at reg + offset, as in a realigned frame. */
	int32_t offset;
};

/* No more padding than this comes between two pieces of code. */
#define MAX_PADDING 64

/* In place of a block, at the far end of an edge that enters or leaves the function. */
#define OUTSIDE NO_INDEX

enum edge_kind {
	EDGE_ENTRY,  /* From outside: the function is called. Always edges[0], to blocks[0]. */
	EDGE_RESUME, /* From outside in any other way; at most one for a block. See its flags. */
	EDGE_NEXT,   /* Falling through, with or without a branch that was not taken. */
	EDGE_JUMP, /* A jump, or a branch that was taken. A jump to the function's entry is one. */
	EDGE_CASE, /* Through a switch table; one for each distinct target. */
	EDGE_CALL, /* To outside: a call, or a tail call by a jump, a branch or a fall. */
	EDGE_GOTO, /* To outside and straight back in at a label: a computed goto. */
	EDGE_EXIT, /* To outside: a return, a non-local jump or a trap. */
};

struct edge {
	uint32_t from; /* A block, or OUTSIDE. */
	uint32_t to;
	enum edge_kind kind;
	uint32_t site; /* For EDGE_CALL; otherwise NO_INDEX. */
};

struct block {
	uint64_t vaddr;
	uint32_t size;	     /* Never 0; covers [vaddr, vaddr + size). */
	uint32_t first_insn; /* Its instructions are consecutive. */
	uint32_t insn_count;
	uint32_t first_edge; /* So are the edges that leave it: not taken, then taken. */
	uint32_t edge_count;
	uint32_t resume_edge; /* Or NO_INDEX. Each of the next three flags implies one. */
	bool follows_call;    /* It starts at the return address of a call that may return. */
	bool is_landing_pad;
	bool is_label;	    /* Its address is taken, or other code jumps to it. */
	bool is_side_entry; /* A label at which other code calls the function. */
	bool exceptional;   /* Only an exception leads here. */
	uint8_t loop_depth;
	uint8_t flow; /* enum flow: that of its last instruction. */
	regset reads; /* Before writing them. */
	regset writes;
};

enum site_kind {
	SITE_DIRECT,   /* To the entry of a traced function. */
	SITE_UNTRACED, /* To other code of this object. */
	SITE_IMPORT,   /* Through the PLT or the GOT. */
	SITE_INDIRECT, /* Through a pointer, also by way of a retpoline thunk. */
};

/*
 * A call or tail call. It is the last instruction of its block. Compilers send paths that cannot
 * happen off the end of a function, by a jump or by falling, even as a branch's first edge: such a
 * path is a tail call of kind SITE_UNTRACED.
 */
struct site {
	enum site_kind kind : 8;
	bool is_tail : 1;
	bool never_returns : 1;	  /* Set only where that is certain. */
	bool is_plain_import : 1; /* A library function that switches no stack. */
	bool has_bare_stub : 1;	  /* It goes to a stub that only jumps through the GOT. */
	bool may_be_tls_call : 1; /* Through a descriptor, which keeps nearly every register. */
	bool may_pass_chain : 1;  /* The static chain has been loaded since the last call. */
	bool tests_flags : 1;	  /* Its untraced callee takes the flags as an argument. */
	bool grows_stack : 1; /* Of -fsplit-stack: it goes on after the return that follows it. */
	uint8_t thunk_reg;    /* enum reg: what a retpoline thunk jumps to, or REG_NONE. */
	uint8_t size;	      /* Of the instruction. */
	uint32_t block;
	uint32_t edge;
	/* In the program's graphs, or NO_INDEX. For an import, the file's own function of that
	 * name. */
	uint32_t callee;
	uint64_t end;	    /* The address after the instruction. */
	uint64_t target;    /* Where it goes; 0 if it reads that from a register or memory. */
	uint64_t got_vaddr; /* SITE_IMPORT: the GOT entry that holds the target. */
};

/* The one table through which a block's switch goes. */
struct switch_table {
	uint64_t jump_vaddr;
	uint64_t vaddr;
	uint32_t size;
	bool is_absolute; /* Otherwise its entries are distances from itself. */
};

static inline uint32_t switch_table_count(const struct switch_table *table)
{
	return table->size / (table->is_absolute ? sizeof(uint64_t) : sizeof(int32_t));
}

uint64_t switch_table_target(const struct image *image, const struct switch_table *table,
			     uint32_t entry);

/* In a program's list a graph is packed: the four arrays after `packed` are NULL. */
struct graph {
	const struct function *function;
	const uint8_t *packed;
	struct insn *insns;	   /* Those of the blocks, in the blocks' order. */
	struct frame_rule *frames; /* One for each instruction. */
	struct block *blocks;	   /* Part by part, by address; without unreached padding. */
	struct edge *edges;
	form_number *forms; /* One for each instruction, also while they are not there. */
	struct site *sites;
	struct switch_table *switch_tables; /* By jump_vaddr. */
	struct range *kept_code; /* What has to stay as it is, even if the function is copied. */
	struct marker *markers;	 /* By address; each is at an instruction. */
	uint64_t *region_starts; /* Where COVTRACE_START() is; each begins a block. */
	uint64_t *region_stops;	 /* The same for COVTRACE_STOP(). */
	uint32_t index;		 /* In the program's list. */
	uint32_t block_count;
	uint32_t edge_count;
	regset writes; /* Anywhere in it. */
	regset pops;
	regset saves;	     /* It pushes or stores them. */
	uint32_t frame_size; /* The most that it moves sp by constants, with the return address. */
	bool is_transparent;
	bool is_hook;		 /* The loader is called at its entry, and reads two arguments. */
	bool is_only_hook;	 /* Otherwise it would not be traced. */
	bool address_escapes;	 /* Something other than a SITE_DIRECT may enter it. */
	bool called_by_untraced; /* Untraced code of this object may call or jump to it directly. */
	bool uses_red_zone;	 /* It may keep data below sp. */
	bool touches_red_zone;	 /* It does. */
	bool switches_stacks;	 /* And then does nothing but resume other code. */
	bool stays_on_other_stack; /* It loads one and goes on there, so it is loose. */
	/*
	 * Its frame cannot be followed, as it changes stacks or shares a frame with other code. Its
	 * rules may then be missing or wrong, and any register may mean something to that code.
	 */
	bool is_loose;
	/* It is entered with a frame already made, as an interpreter's handlers are. */
	bool is_fragment;
	bool checks_stack; /* Against a limit, below which its stack has little room to spare. */
	bool reads_return_address;
	bool preserves_most;   /* By the look of its epilogue; see abi.h. */
	bool saves_everything; /* It begins by saving even its caller's REG_CALL_SCRATCH. */
	bool uses_gs;
	bool is_immovable;	   /* Some instruction would not do the same elsewhere. */
	bool is_resumed_from_afar; /* It has a landing pad or a label. */
	bool calls_off_sp;	   /* At some site, its frame is not found from sp. */
	bool jumps_indirectly;
	bool has_far_call;     /* Through a register that it has loaded with 64 bits. */
	bool may_start_thread; /* Or return from a signal, by a system call of its own. */
	/* Why it has no blocks, or NULL. Nothing of such a function can be measured. */
	const char *unreadable;
	/* Why its code must stay where it is, or NULL. */
	const char *irregular;
};

/* Lists of globs. A function's glob may match its mangled or its demangled name. */
struct selection {
	/* If empty: those with lines or markers, or all if none has lines. */
	const char **functions;
	const char **skipped;
	const char **points;
	const char **transparent;
	const uint64_t *hooks; /* The entries of functions to trace in any case, sorted. */
	bool only_hooks;
};

struct program {
	const struct image *image;
	struct graph *graphs;	 /* By entry. */
	uint32_t *graph_of;	 /* For each function of the image, its graph or NO_INDEX. */
	struct graph **unpacked; /* For each, what program_graph has given out, or NULL. */
	bool is_dropped;	 /* Only those are left, and they borrow nothing from the image. */
	char **warnings;
	bool uses_gs;	       /* Some traced code does. */
	bool checks_stack;     /* Likewise. */
	bool has_tight_stacks; /* It may run on stacks that were not made for C. */
	bool shares_red_zone;  /* Some fragment touches it, and may have it from another. */
};

/* The caller owns the result, which borrows from the image. */
struct program *program_build(const struct image *image, const struct selection *selection);
/* Frees the list of graphs, so that the image can go. Those that are unpacked stay as they are. */
void program_drop_packed(struct program *program);
void program_free(struct program *program); /* NULL is fine. */
DEFINE_AUTO(program_free, struct program *)

enum graph_detail {
	WITH_BLOCKS, /* And edges. */
	WITH_INSNS,  /* And frames, as well. */
};

/* A graph of the caller's own, to be released; any thread may ask. It borrows from the program. */
struct graph graph_unpack(const struct program *program, uint32_t index, enum graph_detail detail);
void graph_release(struct graph *graph);
static inline void auto_graph_release(struct graph *graph)
{
	graph_release(graph);
}
/* One that lasts as long as the program, for a function that runs. One thread for each index.
 * NULL if it has been dropped. */
const struct graph *program_graph(const struct program *program, uint32_t index,
				  enum graph_detail detail);

/* Each gives the index of what holds the address, or NO_INDEX. */
uint32_t program_graph_at(const struct program *program, uint64_t vaddr);
uint32_t graph_block_at(const struct graph *graph, uint64_t vaddr);
uint32_t graph_insn_at(const struct graph *graph, uint64_t vaddr);

/* The graph whose middle the site calls or jumps into, or NO_INDEX. */
uint32_t site_enters_middle_of(const struct program *program, const struct graph *graph,
			       const struct site *site);

/* Whether the block is where a site that grows the stack goes on. */
static inline bool block_follows_growth(const struct graph *graph, const struct block *block)
{
	return block->is_side_entry && block - graph->blocks >= 2 && block[-1].follows_call &&
	       graph->sites[graph->edges[block[-2].first_edge].site].grows_stack;
}

/* The table that its last instruction jumps through, or NULL. */
const struct switch_table *block_switch_table(const struct graph *graph, const struct block *block);

/*
 * Whether it reads the address that a return has just popped, as speculative load hardening does.
 */
bool block_checks_return(const struct graph *graph, const struct block *block);

static inline uint32_t block_last_index(const struct block *block)
{
	return block->first_insn + block->insn_count - 1;
}

static inline const struct insn *block_last_insn(const struct graph *graph,
						 const struct block *block)
{
	return &graph->insns[block_last_index(block)];
}

/* Also by way of a retpoline. */
static inline bool block_jumps_indirectly(const struct graph *graph, const struct block *block)
{
	return block->flow == FLOW_INDIRECT_JUMP ||
	       (block->flow == FLOW_JUMP && graph->edges[block->first_edge].kind == EDGE_GOTO);
}

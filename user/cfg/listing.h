/*
 * A function on its way to becoming a graph: all its instructions, padding too, and what has been
 * learnt about each. Every analysis works on instructions, and blocks are cut last, because most
 * of them find new places to cut at. Between the stages that need all listings, the instructions
 * themselves are dropped.
 */
#pragma once

#include "base/search.h"
#include "cfg/graph.h"

/* What is known about one instruction. Each index may be NO_INDEX. */
struct insn_info {
	uint32_t target; /* The instruction of this function that it jumps or branches to. */
	uint32_t site;	 /* The call or tail call that it may be. */
	uint32_t last_predecessor;
	bool goes_on : 1; /* Its flow may lead to the next instruction at once. */
	bool ends_part : 1;
	bool returns : 1;
	bool dispatches : 1;
	bool is_label : 1;
	bool is_named_by_code : 1; /* A label that more than data refers to. */
	bool is_side_entry : 1;
	bool is_landing_pad : 1;
	bool is_bypass : 1;    /* A landing pad that is in no block; see kept_code.c. */
	bool leaves_stack : 1; /* It is one of the last few before it goes on elsewhere. */
	bool is_away : 1;      /* It runs on a stack that is borrowed for a call. */
	bool is_marked : 1;    /* A marker is here. */
	bool bounds_region : 1;
	bool is_start : 1;   /* It may run, whatever the others do. */
	bool is_reached : 1; /* Scratch, for finding the functions that return. */
};

/* A jump to an instruction. Those to the same one are chained. */
struct predecessor {
	uint32_t from;
	uint32_t previous;
};

/* A jump through a register or memory, other than through the GOT. */
struct dispatch {
	uint32_t insn;
	uint32_t *cases;  /* For a switch: its distinct targets, by address. */
	bool is_resolved; /* Its targets have predecessors from it. */
	bool is_goto;
	bool is_tail_call;
	bool is_nonlocal; /* To a frame further up, as in longjmp or an unwinder. */
};

struct listed_site {
	struct site site;
	uint32_t insn;
	uint32_t leads_to; /* The graph that it is certain to enter, even through the GOT. */
	bool falls_off;	   /* It is not the instruction's own target, but the end of its part. */
};

struct listing {
	const struct program *program;
	struct graph *graph;
	struct insn_info *infos; /* One for each of the graph's instructions. */
	struct predecessor *predecessors;
	struct dispatch *dispatches; /* By instruction. */
	struct listed_site *sites;   /* By instruction. */
	struct range *switch_tables;
	struct reference *references; /* Those that it makes to code, until all are collected. */
};

/* The first reason stays. */
void listing_set_irregular(struct listing *listing, const char *reason);
/* These two are for the graph's instructions. The frames are as the unwind tables declare them. */
void listing_load(struct listing *listing);
void listing_unload(struct listing *listing);
void listing_read_frames(struct listing *listing);
void listing_free(struct listing *listing);
void graph_free(struct graph *graph);

/* The instruction that starts at the address, or NO_INDEX. */
uint32_t listing_insn_at(const struct listing *listing, uint64_t vaddr);
void listing_add_predecessor(struct listing *listing, uint32_t from, uint32_t to);
/* The instruction must dispatch. */
struct dispatch *listing_dispatch(const struct listing *listing, uint32_t insn);
/* Whether, as far as is known yet, the next instruction of the same part may run after this one. */
bool listing_continues(const struct listing *listing, uint32_t insn);
/* Whether it is code that no known jump leads to, and that nothing falls into. */
bool listing_is_orphan(const struct listing *listing, uint32_t insn);
void listing_adopt_orphans(struct listing *listing); /* As labels. */
/* Whether the address is where a compiler would send a path that cannot happen. */
bool function_ends_at(const struct image *image, const struct function *function, uint64_t vaddr);

/* Whether it is OCaml's for raising an exception, which reaches its handler by a return. */
bool name_raises(const char *name);

/* The stages, in order. Those that take an array of listings need them all. */
struct code_pointer;
struct references;
void program_select(struct program *program, const struct selection *selection);
void program_spare_rseq(struct program *program, const struct code_pointer *pointers);
void listing_decode(struct listing *listing);
void listing_find_sites(struct listing *listing);
void listing_find_switches(struct listing *listing, const struct references *references);
void listing_find_labels(struct listing *listing, const struct references *references);
void listing_find_starts(struct listing *listing);
void listings_find_returns(struct listing *listings);
void listing_find_frames(struct listing *listing);
void listing_drop_return_labels(struct listing *listing);
void listing_keep_code(struct listing *listing);
void listing_cut_blocks(struct listing *listing);
void graph_add_resume_edges(struct graph *graph);
void graph_find_loops(struct graph *graph);
void graph_find_exceptional(struct graph *graph);
void graph_survey(struct graph *graph);
void graph_pack(struct graph *graph);

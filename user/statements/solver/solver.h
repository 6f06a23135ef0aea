/*
 * The state of deducing one copy's statements. Its slices are aligned with its function's graph:
 * each junction is put at a node, and each slice then goes from one node to another, by way of
 * those landmarks that fit. A slice's count belongs to every node that it must have passed.
 */
#pragma once

#include "statements/answers.h"
#include "statements/copies.h"
#include "statements/paths.h"

/* In place of a block: the tables of several copies of the switch lead to the case. */
#define SEVERAL_TARGETS (NO_INDEX - 1)

enum {
	DOUBTFUL_WORTH = 1, /* Of an anchor that only breaks a tie. */
	NO_LIMIT = INT32_MAX,
	POOR_FIT = 6,	   /* The cost of a leg from one anchor to the next. */
	NODES_OF_TEST = 3, /* With its arms. */
};

/* From the least on; see trust.c. */
enum trust {
	TRUST_UNREACHED,
	TRUST_ASTRAY,
	TRUST_WEAK,
	TRUST_FIRM,
};

/* What one copy's code has for a node. */
struct node_facts {
	uint8_t presence; /* enum presence */
	uint8_t leaving_cost;
	uint32_t call_count;   /* Of instructions. */
	bool has_code;	       /* Not only marks. */
	bool has_called;       /* One of its calls has run. */
	bool must_call;	       /* The source says that it leaves a call. */
	bool may_share_call;   /* It has lost one that another statement has made. */
	bool is_supported;     /* Something better than a poor fit says that it ran. */
	bool is_implied;       /* Only a node before it does. */
	bool is_conditional;   /* It depends on a decision that has no branch. */
	bool has_fork;	       /* A jump of the copy's own was put there, whatever its position. */
	bool has_like_jump;    /* One with its position asks what it does. */
	bool is_merged;	       /* Its code is also that of another case. */
	bool is_decided;       /* The compiler has made this decision, from an argument. */
	bool is_ruled_out;     /* An arm that such a decision does not take. */
	bool has_told_arms;    /* It is a guard, whose arms have been counted. */
	bool is_pooled;	       /* It is the first of a run, and has all the jumps of that. */
	uint32_t slice;	       /* The last one, from 1, in which it was seen to have a landmark. */
	uint32_t branch_count; /* Of its own. */
	uint32_t selector; /* Of a case, if a table of that switch has been read; or NO_INDEX. */
	uint32_t target; /* The block to which that table leads the case, or a switch's default. */
	uint32_t first_tied;  /* A child, or NO_INDEX. */
	uint32_t unnamed_way; /* Of an open arm, a weight that is its own or the other's; or
				 NO_INDEX. */
	uint8_t doubt;
	uint64_t total;
};

/* A landmark, or several in a row, as evidence that a slice passed a node. */
struct anchor {
	uint32_t node;
	uint32_t other_node; /* A second reading, or NO_INDEX. */
	uint32_t step;
	uint32_t worth; /* What it costs to disbelieve it. */
	bool has_call;
};

struct slice_state {
	uint32_t first_anchor;
	uint32_t end_anchor;
	uint32_t from; /* A fork, or NO_INDEX. */
	uint32_t to;
	uint32_t arm; /* The arm of its fork's test that it takes, or NO_INDEX. */
	uint32_t next_in, next_out;
	uint32_t first_possible, possible_count; /* The arms of its pool that its values take. */
	unsigned cost;
	bool leaves_run;     /* All those values go the same way from there. */
	bool is_dispatched;  /* It starts at a table that stands for a chain of tests. */
	bool is_torn;	     /* It fits both arms of its test, if the other way takes the other. */
	bool selects;	     /* A decision in it may have been made without a jump. */
	bool is_unrolled;    /* One pass of it may be several rounds of a loop. */
	bool is_merged;	     /* Its code makes a call that another statement has lost. */
	bool is_all_merged;  /* So does the code before any join. */
	bool has_twin;	     /* Some of its landmarks may be a statement's that is spelled alike. */
	bool has_stray_call; /* One that may be any statement's. */
};

/* A junction, in one copy. */
struct fork {
	uint32_t junction;
	uint32_t node;	   /* Or NO_INDEX, until it is known. */
	uint32_t own_node; /* Where its landmark says that it is, or NO_INDEX. */
	uint32_t first_in, first_out;
	uint32_t first_test, last_arm; /* Of the tests that share its jump; or NO_INDEX and 0. */
	uint32_t run;		       /* If it is one of a pool, the first node of that; or 0. */
	bool is_reached;	       /* By a slice that has been counted. */
	uint8_t trust;		       /* enum trust: the most that such a slice has brought. */
	uint64_t doubted_flow; /* What the others have brought, of those that are not firm. */
	bool is_stray;	       /* Flow came to it from nowhere that the source allows. */
	bool is_combined;      /* Its jump also decides a test that has none. */
	bool is_joined;	       /* Its jump is one of several that decide those tests together. */
	bool is_own_branch;    /* Not that of a function inlined here. */
};

/* A slice passed a node, or may have. */
struct visit {
	uint32_t node;
	uint32_t step;	  /* No landmark of the visit is before this. */
	uint8_t doubt;	  /* enum doubt */
	bool is_resumed;  /* It began in an earlier slice. */
	bool is_weak;	  /* It is only on the least bad of the ways between two landmarks. */
	bool is_guess;	  /* And the whole way fits badly. */
	bool is_astray;	  /* The code from here on may be another statement's. */
	bool may_repeat;  /* It stands for all the rounds of a loop. */
	bool is_anchored; /* It has a landmark that is believed. */
	bool is_borrowed; /* That landmark may lie in a tail that another statement shares. */
};

/* The part of a slice's way from one believed anchor, or an end of the slice, to the next. */
struct chosen_leg {
	uint32_t from, to;		     /* Nodes. */
	uint32_t anchor;		     /* The one at `to`, or NO_INDEX. */
	uint32_t first_dropped, end_dropped; /* The anchors that it leaves out. */
	size_t first_visit;
	unsigned cost;
};

/* A statement has fewer call instructions than calls, so this one may have been merged. */
struct lost_call {
	const char *name;
	uint32_t node;
};

struct guess {
	const struct known_function *key;
	bool value;
};

/* The cost of a way between two nodes in one slice, or `limit` if it is no less. */
struct leg {
	uint32_t stamp;
	uint32_t slice;
	uint32_t fork_node; /* Where the slice starts, which the costs of cases depend on. */
	uint32_t from, to;
	uint16_t cost, limit;
};

enum {
	KEPT_LEGS = 1024
};

struct solver {
	struct catalog *catalog;
	struct build *build;
	const struct proc *proc;
	struct copies *copies;
	const struct traces *traces;
	struct proc_counts *counts;
	struct count_options options;
	struct pathfinder finder;
	uint32_t *forks_of_junctions;
	const struct span **spans; /* For each landmark, what it points to in its copy, or NULL. */
	uint32_t *jump_nodes;	   /* For each branch's landmark, the node that it points to, or
				      NO_INDEX. */
	uint32_t *jump_blocks;	   /* For each branch's landmark, the block that it ends. */
	uint32_t *jump_numbers; /* For each branch's landmark, its place among those of its node. */
	uint32_t *next_tied;	/* For each copy, the next one at the same node. */
	struct guess
		*guessed; /* The functions that were left open as a call's possible meanings. */
	struct placed_comparison *comparisons; /* These two are by copy. */
	struct placed_comparison *histograms;
	struct waiting_copy *waiting;
	struct leg legs[KEPT_LEGS];
	uint32_t legs_stamp; /* It changes when those no longer hold. */
	/* The rest is of the copy in progress. */
	uint32_t index; /* NO_INDEX for a function that was inlined without a trace. */
	struct copy *copy;
	const struct source_function *function;
	struct node_facts *facts;
	struct slice_state *states;
	struct anchor *anchors;
	struct fork *forks;
	struct node_share *shares;
	struct node_share *doubts;     /* Slices that may have passed a node. */
	struct node_share *suspects;   /* The same, but only if nothing else ran there. */
	struct node_share *guesses;    /* Those of the visits that are guesses. */
	struct node_share *bypasses;   /* What an arm's count includes, and should not. */
	struct node_share *guard_arms; /* The ways that slices have surely gone from guards. */
	const struct slice_state *current;
	uint32_t stamp;	 /* Of the current slice. */
	unsigned limit;	 /* An alignment that costs more is given up, and said to cost this. */
	uint32_t banned; /* A node that it must not pass, or NO_INDEX. */
	bool is_lost;	 /* Its visits so far include one to which no way leads. */
	struct reading *readings;
	struct passage *passed;
	struct visit *visits;
	struct lost_call *lost_calls;
	uint32_t *possible_arms; /* By slice, and then in order. */
	uint32_t *dropped;	 /* The nodes of the good anchors that those leave out. */
	struct vanished_call *vanished;
};

#define FOR_EACH_IN(slice, solver, fork)                                                           \
	for (uint32_t slice = (fork)->first_in; (slice) != NO_INDEX;                               \
	     (slice) = (solver)->states[slice].next_in)
#define FOR_EACH_OUT(slice, solver, fork)                                                          \
	for (uint32_t slice = (fork)->first_out; (slice) != NO_INDEX;                              \
	     (slice) = (solver)->states[slice].next_out)

/* facts.c */
void solver_find_facts(struct solver *solver);
/* Once the anchors are found. */
void solver_find_shared_calls(struct solver *solver);

/* jumps.c */
/* The node that a jump with this landmark's position would belong to, or NO_INDEX. */
uint32_t solver_branch_node(const struct solver *solver, uint32_t index);
/* Whether the instruction just before the jump works out the test, by a position of its own. */
bool solver_jump_follows(const struct solver *solver, uint32_t jump, uint32_t test);
/* Sets the nodes of the copy's jumps. */
void solver_place_jumps(struct solver *solver);
/* The node may be any, or NO_INDEX. */
struct answer solver_answer(const struct solver *solver, struct condition condition,
			    uint32_t index);
/* To the node where the fork is now. */
struct answer solver_fork_answer(const struct solver *solver, const struct fork *fork);
/* With `empty = !p; if (empty)`, the code compares p with 0, at the position of the `if`. */
bool solver_may_be_inverted(const struct solver *solver, uint32_t index);

/* constants.c */
/* The known ones of a call that the copy makes. The caller frees them. */
struct known_value *solver_arguments_of(const struct solver *solver, const struct named_call *call);
void solver_pass_arguments(struct solver *solver);
/* Whether the code may ask about what the caller made the value from, with other constants. */
bool solver_asks_about_derived(const struct solver *solver, uint32_t index);
/* The arm that the copy's arguments make a decision take, or NO_INDEX. */
uint32_t solver_known_arm(const struct solver *solver, uint32_t index);
/* The arm that the test of the copy's result takes if flow passes the node, or NO_INDEX. */
uint32_t solver_answering_arm(const struct solver *solver, uint32_t node);
/* Once the copy's jumps are placed, rules out the other arms. */
void solver_decide_constants(struct solver *solver);

/* pools.c */
/* Moves the jumps of each run to its first node, unless their positions tell more. */
void solver_pool_jumps(struct solver *solver, const uint32_t *jumps);
/* Once the slices are linked, finds the arms that each may take. */
void solver_follow_values(struct solver *solver);
/* The arm of its pool's first node by which the slice leaves, or NO_INDEX. */
uint32_t solver_sure_arm(const struct solver *solver, uint32_t slice);
/* Whether the slice's values are known, and one of them takes the arm. */
bool solver_values_admit(const struct solver *solver, const struct slice_state *state,
			 uint32_t arm);
/* These two are about the current slice: whether the node is of its pool, and passing it. */
bool solver_is_told_by_values(const struct solver *solver, uint32_t node);
unsigned solver_value_cost(const struct solver *solver, uint32_t node);

/* anchors.c */
void solver_find_anchors(struct solver *solver, const struct slice *slice,
			 struct slice_state *state);
/* If the visits just found need no merged call, believes the anchors in full and returns true. */
bool solver_unmerge(struct solver *solver, uint32_t slice);
/* The node that a step points to, or NO_INDEX. */
uint32_t solver_step_node(const struct solver *solver, uint32_t step);
/* Of going on from a node that has an anchor, and of passing one that may have none. */
unsigned solver_leaving_cost(const struct solver *solver, uint32_t index);
unsigned solver_passing_cost(const void *state, uint32_t node);

/* alignment.c */
struct alignment {
	unsigned cost;
	uint32_t last_node; /* Of the last landmark that fits, or else the start. */
};

/* Either node may be NO_INDEX, for any. With `visits`, solver->visits gets the way itself. */
struct alignment solver_align(struct solver *solver, uint32_t slice, uint32_t start, uint32_t end,
			      bool visits);
/* Of the best way from that node to the slice's own end. */
unsigned solver_cost_from(struct solver *solver, uint32_t slice, uint32_t start);
/* Where the slice is known to start and to end, so far; or NO_INDEX. */
uint32_t solver_start_of(const struct solver *solver, uint32_t slice);
uint32_t solver_end_of(const struct solver *solver, uint32_t slice);

/* arms.c */
/* Gives the slices that leave the fork their arms, and returns how badly they fit. */
unsigned solver_choose_ways(struct solver *solver, const struct fork *fork);
/* The slice's cost, or less if it never ran: a shared branch belongs to the statement that did. */
unsigned solver_weigh_fit(const struct solver *solver, uint32_t slice);

/* forks.c: puts each junction at a node. */
void solver_place_forks(struct solver *solver);
/* Adds the state of the next slice, and chains it to its forks. */
void solver_link_slice(struct solver *solver, struct slice_state state);

/* splits.c: for a shared fork, adds one for each way into it, and the slices that leave those. */
void solver_split_fork(struct solver *solver, uint32_t index);

/* cases.c */
/* Gives a table's jump that has no position to the switch in whose cases its entries lie. */
void solver_place_tables(struct solver *solver);
/* Gives one that a slice leads to from the check of its bounds to the test that has that check. */
void solver_follow_bounds(struct solver *solver, const struct slice_state *state);
/* The entries of the table that the fork jumps through, if any. */
const struct table_entry *solver_table_of(const struct solver *solver, const struct fork *fork,
					  size_t *size);
void solver_read_table(struct solver *solver, const struct fork *fork);
/* Whether a table leads other cases to the same code. */
bool solver_case_is_shared(const struct solver *solver, uint32_t arm);
/* Of the current slice taking an arm that has a selector, by what the tables say. */
unsigned solver_case_cost(const struct solver *solver, uint32_t arm);

/* pieces.c */
void solver_trim_pieces(struct solver *solver);
/* Of the visits just found. Newer gcc leaves the first marks of a part before its call as well. */
void solver_drop_start_of_part(struct solver *solver, const struct slice *slice);
/*
 * Where the current slice begins, whose first landmark is there: gcc's part loses its first marks.
 */
uint32_t solver_start_of_part(const struct solver *solver, uint32_t first);
/* Whether the slice only goes through a coroutine's machinery, as one that destroys it does. */
bool solver_stays_suspended(const struct solver *solver, uint32_t slice);
/* Whether code at the node is the compiler's own, for joining the pieces of a function. */
bool solver_is_machinery(const struct solver *solver, uint32_t node);
/* Of a node that has no code in the copy: whether its statement has some elsewhere. */
bool solver_is_in_another_piece(const struct solver *solver, uint32_t node);

/* joined.c: once the forks are placed. */
void solver_join_forks(struct solver *solver);

/* combined.c */
/* `end`, or the outcome of its condition if the slice starts at an arm that settles that. */
uint32_t solver_outcome_of(const struct solver *solver, uint32_t slice, uint32_t start,
			   uint32_t end);
void solver_note_bypass(struct solver *solver, uint32_t slice);
void solver_subtract_bypasses(struct solver *solver);
/* Corrects the visits that were just found, where one jump decides several tests. */
void solver_share_jumps(struct solver *solver, const struct slice_state *state);

/* guards.c */
bool node_is_guard(const struct node *node);
/* Of two slices that leave its jump: below 0 if `a` takes its first arm, and 0 if either may. */
int solver_order_guard_ways(struct solver *solver, uint32_t guard, uint32_t a, uint32_t b);
/* From the visits that were just found. */
void solver_note_guards(struct solver *solver, const struct slice *slice);
/* Counts the arms of each guard whose every run has been seen to go one way or the other. */
void solver_count_guards(struct solver *solver);

/* suspects.c */
/* The least that a node must have for flow not to pass it unseen. A call always will do. */
enum witness {
	WITNESS_LANDMARK,
	WITNESS_MARKED_CODE, /* Jumps may be lost too, so only this walk goes on beyond them. */
	WITNESS_CALL,
	WITNESS_OWN_CALL, /* Not one that may have been merged with another statement's. */
};

struct walk {
	uint32_t from;
	uint32_t to; /* It goes only forward, and stays before this; or NO_INDEX for anywhere. */
	enum witness witness;
};

/* Appends the nodes that can be reached without a witness, up to and with the next branches. */
void solver_walk(struct solver *solver, struct walk walk, uint32_t **reached);
/* clang runs a block's destructors once for all ways out, and only then jumps on which it was.
 * A jump of theirs may then seem to be at the function's end. */
bool solver_is_shared_cleanup(const struct solver *solver, const struct fork *fork);
void solver_suspect(struct solver *solver, uint32_t node, uint32_t slice);
/* Where the slice whose visits were just found may have gone instead. */
void solver_find_suspects(struct solver *solver, uint32_t slice);
/* Where a test's own jump went both ways, no arm can be said to have been missed. */
void solver_suspect_other_arms(struct solver *solver);
/* What may have run may have gone on. */
void solver_spread_suspicion(struct solver *solver);

/* twins.c */
/* The first node after `start` that is spelled like this one and has no code, or NO_INDEX. */
uint32_t solver_twin_of(const struct solver *solver, uint32_t node, uint32_t start);
/* Suspects the arms that may have been merged with those that the slice visits. */
void solver_suspect_twins(struct solver *solver, uint32_t slice);

/* trust.c */
/* Of the current slice, whose visits end with the leg's. */
void solver_judge_leg(struct solver *solver, const struct chosen_leg *leg);
/* Weakens the visits that only follow from weak ones, and tells the fork at their end. */
void solver_pass_trust(struct solver *solver, uint32_t slice);

/* margins.c */
/* Marks the weak ones among the visits that were just found at that cost. */
void solver_weigh_visits(struct solver *solver, uint32_t slice, unsigned cost);

/* support.c: once all the slices are counted. */
void solver_withdraw_weak_hits(struct solver *solver);

/* loops.c */
/* Whether one pass of the slice may be several of the node. */
bool solver_may_repeat(const struct solver *solver, uint32_t slice, const struct visit *visit);
/* A loop may become a call or a formula behind its first test. Both ways then seem to leave it. */
bool solver_may_hide_loop(const struct solver *solver, const struct fork *fork);
/* These are about the visits that were just found. */
bool solver_calls_for_loop(const struct solver *solver); /* In place of all its rounds. */
/* Takes out the rounds that only instructions out of order suggest. */
void solver_drop_idle_rounds(struct solver *solver, uint32_t slice);
/* Marks those of a loop that has become one pass or a formula. */
void solver_find_collapsed(struct solver *solver, uint32_t slice);
void solver_suspect_unrolled(struct solver *solver);
void solver_doubt_first_round(struct solver *solver, const struct slice_state *state);
void solver_doubt_swapped_operands(struct solver *solver, const struct slice_state *state);

/* windows.c: hands the tied children their parts of the slice whose visits were just found. */
void solver_hand_down(struct solver *solver, uint32_t index);
/* Once the count of their node has been corrected. */
void solver_hand_down_again(struct solver *solver, uint32_t node);
/* They may have run if their call may have. */
void solver_hand_down_suspicion(struct solver *solver, struct node_share share);

/* solver.c */
void solver_init(struct solver *solver, struct catalog *catalog, struct copies *copies,
		 const struct traces *traces, struct proc_counts *counts);
void solver_release(struct solver *solver);
/* Makes it the copy in progress, and counts its nodes by its slices. False if it never ran. */
bool solver_solve(struct solver *solver, struct copy *copy, uint32_t index);
/* Whether its last call never returns, and has no position, as one that statements share. */
bool solver_stops_unseen(const struct solver *solver, const struct slice *slice);
/* The slice passed the node; with a doubt, it may have. */
void solver_count(struct solver *solver, uint32_t node, const struct slice *slice,
		  enum doubt doubt);
/* Takes back the slices that were counted for the nodes with the current stamp. */
void solver_uncount_stamped(struct solver *solver);

static inline int compare_nodes(const void *a, const void *b)
{
	return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

static inline const struct landmark *landmark_at(const struct solver *solver, uint32_t index)
{
	return &solver->proc->evidence.landmarks[index];
}

static inline bool solver_is_cplusplus(const struct solver *solver)
{
	return solver->catalog->files[solver->copy->match.function->file].syntax->is_cplusplus;
}

static inline bool solver_has_pieces(const struct solver *solver)
{
	return build_function(solver->build, solver->copy->match.function)->has_pieces;
}

static inline bool landmarks_share_position(const struct landmark *a, const struct landmark *b)
{
	return a && a->place.line == b->place.line && a->column == b->column;
}

/* It is in a loop, or in a function whose call of itself may have become one. */
static inline bool solver_may_come_again(const struct solver *solver, uint32_t node)
{
	return solver->function->nodes[node].loop_depth || solver->finder.recursive;
}

/* The code of a pool is all its first node's. */
static inline uint32_t pooled_node(const struct solver *solver, uint32_t node)
{
	uint32_t run = solver->function->nodes[node].run;
	return solver->facts[run].is_pooled ? run : node;
}

/* A mark stands for the start of its statement. */
static inline uint32_t node_of(const struct solver *solver, const struct landmark *landmark,
			       const struct span *span)
{
	return solver->copies->presences[landmark - solver->proc->evidence.landmarks] == HAS_MARK
		       ? solver->function->nodes[span->node].first_sibling
		       : span->node;
}

static inline uint64_t total_of(const struct solver *solver, uint32_t slice)
{
	return solver->counts->weights.all[solver->copy->slices[slice].weight].total;
}

static inline bool solver_is_open(const struct solver *solver, uint32_t node)
{
	return !solver->facts[node].total && solver->facts[node].doubt &&
	       solver->facts[node].doubt < DOUBT_FOLDED;
}

static inline struct condition jump_condition(const struct solver *solver, uint32_t landmark)
{
	return solver->proc->evidence.blocks[solver->jump_blocks[landmark]].condition;
}

static inline uint32_t fork_landmark(const struct solver *solver, const struct fork *fork)
{
	return solver->traces->junctions[fork->junction].landmark;
}

static inline struct condition fork_condition(const struct solver *solver, const struct fork *fork)
{
	return solver->proc->evidence.blocks[solver->traces->junctions[fork->junction].block]
		.condition;
}

static inline struct fork *fork_or_null(const struct solver *solver, uint32_t index)
{
	return index == NO_INDEX ? NULL : &solver->forks[index];
}

/* The slice that leaves the fork besides its first; NO_INDEX unless exactly two do. */
static inline uint32_t only_other_way(const struct solver *solver, const struct fork *fork)
{
	if (fork->first_out == NO_INDEX)
		return NO_INDEX;
	uint32_t other = solver->states[fork->first_out].next_out;
	return other != NO_INDEX && solver->states[other].next_out == NO_INDEX ? other : NO_INDEX;
}

static inline bool slice_may_have_run(const struct solver *solver, const struct slice *slice)
{
	const struct weight *weight = &solver->counts->weights.all[slice->weight];
	return weight->total || weight->is_unmeasured;
}

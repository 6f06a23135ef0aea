/* The copies of functions in one procedure, as a tree of inlined calls. */
#pragma once

#include "statements/counts.h"
#include "statements/traces.h"

/* How surely a statement that runs leaves a landmark, from the least on. */
enum presence {
	ABSENT,
	HAS_INSTRUCTIONS,
	HAS_BRANCH,
	HAS_MARK,
	HAS_CALL,
};

struct node_share {
	uint32_t node;
	uint32_t weight;
};

struct copy {
	uint32_t scope;
	uint32_t parent; /* An earlier copy, or NO_INDEX. */
	uint32_t depth;
	/* Itself, or an earlier copy that it is more of: the same call, in duplicated code. */
	uint32_t original;
	struct match match;
	uint32_t *children;
	uint32_t *landmarks; /* Its own. */
	uint32_t call_node;  /* In its parent's function, or NO_INDEX. */
	uint8_t presence;    /* enum presence: of its landmarks and its children's. */
	bool is_tied;	     /* It runs exactly when its call node does. */
	bool has_marks;	     /* It says where its statements begin. */
	bool is_folded;	     /* It may also have run for a function that is just like its own. */
	bool is_later_piece; /* Of its function; see pieces.c. */
	bool is_variant;     /* Its file was read with other macros, which gave it another name. */
	bool is_uncalled;    /* Its parent has not come to its call node, for all that is known. */
	bool is_ordinary;    /* Some of its code is no clean-up. */
	bool catches;	     /* It has a handler, or a copy within it has. */
	bool is_waiting;     /* For the results of its inlined calls. */
	struct node_share *answers; /* The arms that those have made its tests take. */
	struct slice *slices;
	struct known_value *arguments; /* Those of its call that are known. */
	uint32_t asking_copy;	       /* With the test there that asks about its result. */
	uint32_t asking_test;	       /* Or 0. */
};

struct copies {
	const struct proc *proc;
	struct copy *all;   /* The body, and then one for each scope. */
	uint8_t *presences; /* enum presence, for each landmark. */
};

/* It tells only what each is a copy of. Deducing needs the rest, which copies_link adds. */
struct copies copies_new(struct catalog *catalog, const struct proc *proc);
void copies_link(struct catalog *catalog, struct copies *copies, const struct traces *traces);
void copies_release(struct copies *copies);
/* runs.c: gives each copy that is not tied the parts of the traces that lie within it. */
void copies_take_runs(struct copies *copies, const struct traces *traces);

static inline uint32_t copy_of_scope(const struct copies *copies, uint32_t scope)
{
	return copies->all[scope + 1].original;
}

static inline uint32_t copy_of_landmark(const struct copies *copies, uint32_t landmark)
{
	return copy_of_scope(copies, copies->proc->evidence.landmarks[landmark].place.scope);
}

/* The child of `outer` that is `inner` or holds it; `outer` if both are the same; or NO_INDEX. */
uint32_t copies_child_toward(const struct copies *copies, uint32_t outer, uint32_t inner);
/* Whether neither it nor any copy within it decides anything. */
bool copy_is_straight(const struct copies *copies, const struct copy *copy);
/* What a position in the copy's function belongs to, or NULL. */
const struct span *copy_span_at(const struct catalog *catalog, const struct copy *copy,
				struct place place, uint32_t column);

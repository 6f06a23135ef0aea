/* Turns graphs and their debug information into a profile's procedures, with no counts yet. */
#pragma once

#include "cfg/graph.h"
#include "profile/profile.h"

/* Which points a run has. */
enum point_set {
	POINTS_NONE,
	POINTS_MARKERS,
	POINTS_ALL,
};

/* What a point counts. */
struct point_origin {
	enum point_kind kind;
	uint32_t block;
	uint32_t edge;	 /* Arms only. */
	uint32_t marker; /* Markers only. */
};

/* One for each point of the graph's procedure, in their order. The caller frees the array. */
struct point_origin *graph_points(const struct graph *graph, enum point_set set);

/*
 * A program's procedures, with their lines and inlined calls. Making them is slow and the run does
 * not need them, so it may happen on another thread while the image and the program are in use. The
 * result borrows nothing.
 */
struct description;
struct description *description_read(const struct program *program, enum point_set set);
void description_free(struct description *description); /* NULL is fine. */

/* The same in steps, so that a thread that needs the result can help the one that has begun. */
struct describer;
struct describer *describer_new(const struct program *program, enum point_set set);
/*
 * Works until nothing is left to take on. Any number of threads may do so at once. It is true for
 * the one that completes the description, after which the debug information is not needed.
 */
bool describer_work(struct describer *describer);
/* Frees the describer, after some thread has worked and all have stopped. */
struct description *describer_finish(struct describer *describer);

/*
 * Adds the object, its warnings and one procedure for each graph, in order, with one call site for
 * each of the graph's sites. They are packed; see profile/packed.h. Returns the index of the first.
 */
uint32_t description_add_to(const struct description *description, struct profile *profile);
/* The same with no copy. Only description_place_at can be asked afterwards. */
uint32_t description_move_to(struct description *description, struct profile *profile);

/* The place of an address in a graph, in a profile to which the description has been added. */
struct place description_place_at(const struct description *description, uint32_t function_index,
				  uint64_t vaddr, struct profile *profile);
/* Frees what that needs; it then knows no places. */
void description_drop_places(struct description *description);
/* A graph's procedure, which is packed. Not after description_move_to. */
const struct proc *description_proc(const struct description *description, uint32_t function_index);

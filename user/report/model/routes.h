/* Numbers all that a tally counts, and says which number each item of a procedure adds to. */
#pragma once

#include "report/model/view.h"

/* A line's branches have the slots that follow its own. */
struct file_slots {
	uint32_t *lines;
	uint32_t first_function;
	uint32_t first_marker;
};

struct routes {
	uint64_t *totals;	  /* For each slot. */
	struct file_slots *files; /* For each of the tally's files. */
	uint32_t *tally_files;	  /* For each of the profile's files; NO_INDEX if it is left out. */
	uint32_t **procs; /* For each procedure and each of its items, a slot or NO_INDEX. */
};

struct routes routes_find(const struct view *view);
/*
 * An arm without a name counts for nothing where other copies name its test's arms, and leaves both
 * open. For such an item this is the true arm's slot, which the false one's follows. Else NO_INDEX.
 */
uint32_t routes_untold_arms(const struct routes *routes, const struct tally *tally,
			    const struct item *item);
void routes_release(struct routes *routes);

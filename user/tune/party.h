/* The tasks that could run a file's copies. All of them must stand still while those change. */
#pragma once

#include "process/location.h"

struct member {
	struct task *task;
	/* The rest is from the latest look at it. */
	bool is_at_entry; /* Of a promoted function, in a trap. */
	bool is_asleep;	  /* Otherwise it is at a stop. */
	bool dozes;	  /* It may wake by itself, but would not notice being stopped. */
	struct registers regs;
	struct code_location location;
	uint64_t anchor;   /* Where its routine's return address is. */
	uint64_t switches; /* How often it has left a processor. */
};

/* The caller frees the array. */
struct member *party_of(const struct tracer *tracer, const struct plan *plan);
/* False if it is plain that they would not all come to stand, were they summoned now. */
bool party_may_stand(struct tracer *tracer, struct member *party);
/*
 * Waits for the summoned tasks to trap. After true, none runs until the loader handles a status,
 * and no frame returns straight into a copy, but for the routines of those at an entry.
 */
bool party_gather(struct tracer *tracer, struct member *party, double seconds);
/* Has those routines return into the latest copies, which the mapping must have been given. */
void party_move_on(const struct member *party, const struct mapping *mapping);

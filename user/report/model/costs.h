/*
 * The one model of costs, from which every view takes its figures. A cost is of one of two kinds:
 *
 * - "own": it arose in a function's machine code, which includes all that is inlined into it;
 * - "untraced": it arose in code that is not traced, and stands at the call that led there.
 *
 * An allocation is an own cost, at the call that asked for it.
 *
 * A view that shows inlined calls divides a function's own cost among them, and one that shows
 * stacks gives untraced code a frame named UNTRACED_NAME.
 */
#pragma once

#include "base/text.h"
#include "profile/profile.h"

/* In place of an event's index. A call is an own cost of the function that is called. */
#define BY_CALLS NO_INDEX
#define UNTRACED_NAME "[untraced]"

/*
 * `name` is "calls" or an event. NULL chooses the clock, or else any event, that has samples in a
 * traced function; and otherwise calls.
 */
struct error *costs_choose(const struct profile *profile, const char *name, uint32_t *by);
const char *costs_name(const struct profile *profile, uint32_t by);
/* Whether the unit is the nanosecond. */
bool costs_are_time(const struct profile *profile, uint32_t by);
/* Whether the event was counted exactly, and not sampled. */
bool costs_are_counted(const struct profile *profile, uint32_t by);
const char *costs_unit(const struct profile *profile, uint32_t by); /* As pprof spells it. */
/* A value in the event's unit; a time gets its own unit. */
struct brief costs_text(const struct profile *profile, uint32_t by, uint64_t value);

struct cost_sum {
	uint64_t own;
	uint64_t untraced;
	uint64_t total; /* Those two, and the totals of the callees. */
};

void cost_sum_add(struct cost_sum *sum, uint64_t value, bool is_untraced);
/* The caller frees these. `ignored` may be NULL; a procedure that it marks costs nothing itself. */
struct cost_sum *costs_of_contexts(const struct profile *profile, uint32_t by, const bool *ignored);
/* The root procedure has no callees here: it stands for what no traced function led to. */
struct cost_sum *costs_of_procs(const struct profile *profile, const struct cost_sum *of_contexts);

/* A cost of a context, with its place in the source. */
struct charge {
	uint32_t context;
	struct place place; /* Its scope is one of the context's procedure. */
	struct cost cost;
};

/* The caller frees the array, which has every event's costs, by context. */
struct charge *charges_new(const struct profile *profile);
/*
 * Sets *lines to the lines that bear a charge, each once: its own, and those whose calls were
 * inlined to make it. A charge that has no line falls on the heading of its function.
 */
void charge_lines(const struct profile *profile, const struct charge *charge, struct place **lines);

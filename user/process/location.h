/* Where a stopped task is, in the terms of the original code and of the counters. */
#pragma once

#include "tracee/tracer.h"

struct code_location {
	struct plan *plan; /* NULL in untraced code. */
	uint64_t bias;
	uint32_t function_index;
	uint32_t insn;
	uint32_t context; /* 0 if it is not known. */
	bool is_inside;	  /* The counters show the function as running, so flow can break here. */
	bool was_counted;
	bool began_call; /* A call faulted after it was counted; this is its callee's entry. */
	uint64_t ip;	 /* What the registers would be without promotion. */
	uint64_t sp;
};

/* These three are for a location that has a plan. */
static inline const struct graph *location_graph(const struct code_location *location)
{
	return program_graph(location->plan->file->program, location->function_index, WITH_INSNS);
}

static inline uint32_t location_function_id(const struct code_location *location)
{
	return location->plan->request.first_function_id + location->function_index;
}

/* A leaf's context is in a register, and the thread's is still that of its caller. */
static inline bool location_is_in_leaf(const struct code_location *location)
{
	return plan_promotes(location->plan, location->function_index) &&
	       location->plan->promotion->functions[location->function_index].is_leaf;
}

enum interruption {
	BY_SIGNAL, /* Or by the loader. The kernel first finishes a probed instruction. */
	BY_FAULT,
	BY_DEATH,
};

struct code_location location_of_task(struct tracer *tracer, const struct task *task,
				      const struct registers *regs, enum interruption interruption);
/* Whether the task is at a trap that one of the runtime's routines has asked for. */
bool location_is_in_routines_trap(const struct space *space, const struct registers *regs);
/* The function and instruction alone, for an address in the original code. */
struct code_location location_at(const struct space *space, uint64_t ip);
/*
 * The location's context or, just after a return, the caller of it that runs there; 0 if none does.
 */
uint32_t location_running_context(const struct tracer *tracer,
				  const struct code_location *location);
/* Records flow that ends at the location, or with -1, flow that begins there. */
void location_add_break(struct tracer *tracer, const struct code_location *location, int count,
			bool faulted);

/*
 * Sends a task on to the pc in `regs`, an address in the original code that the counters do not
 * lead to, by changing the registers. `left` is where it was.
 */
void location_jump(struct tracer *tracer, const struct task *task, const struct code_location *left,
		   struct registers *regs);

/* Gives up on the context at `caller`, and sends a callee's that is in a register to the sink. */
void location_disown_call(struct tracer *tracer, uint64_t caller, struct registers *regs);

/* Puts the original return addresses on the stack, where copies have called each other directly. */
void location_restore_callers(const struct task *task, const struct code_location *location,
			      const struct registers *regs);
/* Whether that would be quick: it takes two system calls for each frame. */
bool location_has_few_callers(const struct task *task, const struct code_location *location,
			      const struct registers *regs);

/* The address of the return address; 0 if the frame has no rule. */
uint64_t frame_address(const struct space *space, const struct frame_rule *rule,
		       const struct registers *regs);

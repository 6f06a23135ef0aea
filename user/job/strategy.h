/*
 * What differs between counting for each context (record/choices.c) and only marking what was
 * reached, as --once asks (once/). The rest of the recorder asks this table, and not the option.
 */
#pragma once

#include "job/options.h"
#include "plan/flow.h"

struct code_location;
struct crash_record;
struct drainer;
struct space;
struct task;
struct tracer;

struct strategy {
	/* If false, counters and breaks belong to functions, and every context's number is 0. */
	bool has_contexts;
	/* What the plans are made for. Without ptrace, the loader sees no breaks. */
	enum counting (*choose_counting)(const struct trace_options *options, bool sees_breaks);
	/* Chooses the perf events. It fails only over those that the options name. */
	struct error *(*choose_events)(struct tracer *tracer);
	/* The traced instruction to blame for a signal that is about to kill the task. */
	struct crash_record (*find_crash)(struct tracer *tracer, const struct task *task,
					  const struct code_location *location, int signal);
	/* Handles TRAP_PROBE_DONE. It may be NULL. */
	void (*remove_probe)(const struct space *space, uint64_t address);
	/* Work to do now and then; returns the time at which it is next due. It may be NULL. */
	double (*tick)(struct tracer *tracer, double start);
	/* For a task that the tick has summoned. It may be NULL. */
	void (*serve_summoned)(struct tracer *tracer, struct task *task);
	/* Puts the counts into the profile, whose functions are there already. */
	void (*drain)(struct drainer *drainer);
};

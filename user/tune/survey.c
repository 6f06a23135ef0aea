/*
 * Functions are tuned once what that would have saved so far is about what it costs. So a run that
 * ends just afterwards has lost little, and a short one is never tuned.
 */
#include "tune/survey.h"

#include "inject/thread_areas.h"
#include "job/files.h"
#include "tune/rewrite.h"

#include <math.h>

/* In seconds, for each arc of a function. */
static const double WRITING_COST = 0.8e-6;
static const double CONVERSION_COST = 20e-9; /* For each context. */
/*
 * Tuning saves a share of the time, which is divided among the functions by their increments. Each
 * stands for more of it where the code does not stay in the cache; the rest is untraced code's.
 */
static const double SAVED_SHARE = 0.13;
static const double LEAST_INCREMENT_SECONDS = 3e-9;
static const double MOST_INCREMENT_SECONDS = 15e-9;
/* All that is busy is written anew each time, to keep it together; but not for less than this. */
static const double LEAST_NEW_SHARE = 0.04;
/* Once others are tuned anyway, a function comes along that has earned this share of its cost. */
static const double LEAST_PAYBACK = 0.05;

/* The bytes of stack that a running thread's window covers. */
struct window_entry {
	uint32_t key; /* The root of its tree. */
	uint64_t value;
};

/* `window` is 0 if it is not known. */
static enum frame_home home_of(const struct live_context *context, uint64_t window)
{
	uint32_t depth = __atomic_load_n(&context->depths.first, __ATOMIC_RELAXED);
	if (!depth)
		return HOME_ON_OTHER_STACK;
	return window && depth > window ? HOME_BELOW_WINDOW : HOME_IN_WINDOW;
}

enum frame_home usage_home(const struct usage *usage)
{
	enum frame_home best = HOME_IN_WINDOW;
	for (enum frame_home home = 0; home < FRAME_HOMES; home++)
		if (usage->increments_at[home] > usage->increments_at[best])
			best = home;
	return best;
}

static void add_context(const struct tracer *tracer, const struct context_record *record,
			struct window_entry **windows, struct usage *usages)
{
	const struct plan *plan = plan_of_function(&tracer->files, record->function_id);
	uint32_t index = plan ? record->function_id - plan->request.first_function_id : 0;
	if (!plan || record->kind == RECORD_BACK_LINK || !record->offset || !plan->file->mappings ||
	    !plan_promotes(plan, index))
		return;
	struct live_context *context = arena_to_write(
		tracer->backend->arena, (uint64_t)record->offset * ARENA_UNIT,
		(uint64_t)plan->promotion->functions[index].shape.units_after * ARENA_UNIT);
	if (!context)
		return;
	struct usage *usage = &usages[record->function_id];
	arrput(usage->contexts, context);
	uint64_t increments = 0;
	for (size_t i = 0; i < arrlenu(plan->request.counter_plans[index].counters); i++)
		increments += __atomic_load_n(&counters_of(context)[i], __ATOMIC_RELAXED);
	usage->increments += increments;
	usage->increments_at[home_of(context, hmget(*windows, record->root))] += increments;
}

static void add_link(const struct tracer *tracer, const struct context_record *record,
		     struct survey *survey)
{
	if (record->kind < RECORD_LINKED_CONTEXT || !record->link_offset)
		return;
	struct cached_link *link = arena_to_write(
		tracer->backend->arena, (uint64_t)record->link_offset * ARENA_UNIT, sizeof(*link));
	if (!link || __atomic_load_n(&link->target, __ATOMIC_RELAXED) == STALE_TARGET)
		return;
	uint64_t function_id = __atomic_load_n(&link->function_id, __ATOMIC_RELAXED);
	if (function_id < survey->count)
		arrput(survey->usages[function_id].tail_links, link);
}

struct survey survey_take(const struct tracer *tracer)
{
	uint32_t count = tracer->files.next_function_id;
	struct survey survey = { xcalloc(count, sizeof(*survey.usages)), .count = count };
	struct window_entry *windows = NULL;
	for (size_t i = 0; i < hmlenu(tracer->tasks.by_id); i++) {
		const struct task *task = tracer->tasks.by_id[i].value;
		hmput(windows, task->tree.root, window_size(task));
	}
	for (uint32_t id = 1, end = backend_context_count(tracer->backend); id < end; id++) {
		const struct context_record *record = backend_context(tracer->backend, id);
		add_context(tracer, record, &windows, survey.usages);
		add_link(tracer, record, &survey);
	}
	hmfree(windows);
	for (size_t i = 0; i < hmlenu(tracer->observed.breaks); i++)
		survey.usages[tracer->observed.breaks[i].key.function_id].has_break = true;
	for (uint32_t id = 0; id < count; id++)
		survey.increments += survey.usages[id].increments;
	return survey;
}

void survey_free(struct survey *survey)
{
	for (uint32_t id = 0; id < survey->count; id++) {
		arrfree(survey->usages[id].contexts);
		arrfree(survey->usages[id].tail_links);
	}
	free(TAKE(survey->usages));
}

static double cost_of(const struct usage *usage, const struct graph *graph)
{
	return arc_count(graph) *
	       (WRITING_COST + CONVERSION_COST * (double)arrlenu(usage->contexts));
}

/* A break belongs to the counters that it was recorded with, so its function keeps those. */
uint32_t *survey_choose(const struct survey *survey, const struct plan *plan, double seconds,
			bool is_eager)
{
	double saving = SAVED_SHARE * fmin(fmax(seconds / (double)(survey->increments + 1),
						LEAST_INCREMENT_SECONDS),
					   MOST_INCREMENT_SECONDS);
	AUTO(arrfree) uint32_t *chosen = NULL;
	double all = 0, untuned = 0, total_cost = 0;
	for (uint32_t index = 0; index < plan->function_count; index++) {
		const struct usage *usage = survey_usage(survey, plan, index);
		double gain = saving * (double)usage->increments;
		double cost = is_eager ? 0 : cost_of(usage, &plan->request.program->graphs[index]);
		all += gain;
		if (gain <= cost * LEAST_PAYBACK || usage->has_break ||
		    !tuning_has_room(plan->promotion, index))
			continue;
		arrput(chosen, index);
		total_cost += cost;
		untuned += plan->promotion->functions[index].runs ? 0 : gain;
	}
	return untuned > total_cost && (is_eager || untuned > LEAST_NEW_SHARE * all) ? TAKE(chosen)
										     : NULL;
}

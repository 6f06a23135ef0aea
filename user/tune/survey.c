/*
 * A function is tuned once what that would have saved so far is about what it costs. So a run that
 * ends just afterwards has lost little, and a short one is never tuned.
 */
#include "tune/survey.h"

#include "job/files.h"
#include "promote/tuning.h"

/* For each arc of a function, in increments of its counters. */
enum {
	WRITING_COST = 750,
	CONVERSION_COST = 25, /* For each context. */
};

/* All that is busy is written anew each time, to keep it together; but not for less than this. */
static const double LEAST_NEW_SHARE = 0.04;

static void add_context(const struct tracer *tracer, const struct context_record *record,
			struct usage *usages)
{
	const struct plan *plan = plan_of_function(&tracer->files, record->function_id);
	uint32_t index = plan ? record->function_id - plan->request.first_function_id : 0;
	if (!plan || record->kind == RECORD_BACK_LINK || !record->offset || !plan_promotes(plan, index))
		return;
	struct live_context *context = arena_to_write(tracer->backend->arena, (uint64_t)record->offset * ARENA_UNIT,
		(uint64_t)plan->promotion->functions[index].shape.units_after * ARENA_UNIT);
	if (!context)
		return;
	struct usage *usage = &usages[record->function_id];
	arrput(usage->contexts, context);
	for (size_t i = 0; i < arrlenu(plan->request.counter_plans[index].counters); i++)
		usage->increments += __atomic_load_n(&counters_of(context)[i], __ATOMIC_RELAXED);
}

struct survey survey_take(const struct tracer *tracer)
{
	uint32_t count = tracer->files.next_function_id;
	struct survey survey = { xcalloc(count, sizeof(*survey.usages)), count };
	for (uint32_t id = 1, end = backend_context_count(tracer->backend); id < end; id++)
		add_context(tracer, backend_context(tracer->backend, id), survey.usages);
	for (size_t i = 0; i < hmlenu(tracer->observed.breaks); i++)
		survey.usages[tracer->observed.breaks[i].key.function_id].has_break = true;
	return survey;
}

void survey_free(struct survey *survey)
{
	for (uint32_t id = 0; id < survey->count; id++)
		arrfree(survey->usages[id].contexts);
	free(TAKE(survey->usages));
}

/* A break belongs to the counters that it was recorded with. */
static bool is_worth_tuning(const struct usage *usage, const struct graph *graph, bool is_eager)
{
	uint64_t cost = arc_count(graph) * (WRITING_COST + CONVERSION_COST * arrlenu(usage->contexts));
	return !usage->has_break && usage->increments > (is_eager ? 0 : cost);
}

uint32_t *survey_choose(const struct survey *survey, const struct plan *plan, bool is_eager)
{
	const struct promotion *promotion = plan->promotion;
	AUTO(arrfree) uint32_t *chosen = NULL;
	uint64_t room = tuning_room_left(promotion);
	double all = 0, untuned = 0;
	for (uint32_t index = 0; index < plan->function_count; index++) {
		const struct usage *usage = survey_usage(survey, plan, index);
		all += (double)usage->increments;
		if (!is_worth_tuning(usage, &plan->request.program->graphs[index], is_eager) ||
		    tuning_most_size(promotion, index) > room)
			continue;
		room -= tuning_most_size(promotion, index);
		arrput(chosen, index);
		untuned += promotion->functions[index].runs ? 0 : (double)usage->increments;
	}
	return untuned > (is_eager ? 0 : LEAST_NEW_SHARE * all) ? TAKE(chosen) : NULL;
}

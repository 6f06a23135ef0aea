/*
 * Stopping a task from outside can cut a system call short. So the loader only summons it: it marks
 * the thread's state, closes its side window, and makes the busy contexts forget how deep they have
 * been. At its next call the task goes to the runtime to have the depth noted, and traps there.
 *
 * It then stands at a function's entry, and each of its other frames is in a call. Those return by
 * way of the original code, and so go on in the new copies. Nothing else may be running the old
 * ones, so the task must be alone with the file.
 */
#include "tune/tune.h"

#include "base/clock.h"
#include "inject/mappings.h"
#include "job/files.h"
#include "process/location.h"
#include "process/sampling.h"
#include "process/unwatched.h"
#include "tracee/ptrace.h"
#include "tune/changeover.h"
#include "tune/recount.h"

#include <math.h>

static const double FIRST_LOOK_SECONDS = 0.02;
static const double MOST_SECONDS_BETWEEN_LOOKS = 1;
/* A survey takes about a fiftieth of this. */
static const double SECONDS_FOR_CONTEXT = 3e-6;

static bool is_alone(const struct tracer *tracer, const struct task *task)
{
	return task->process->tasks == 1 && task->process->space->users == 1 &&
	       !task->process->is_detaching && !tracer->tasks.has_detached &&
	       thread_state_of(tracer, task);
}

struct choice {
	struct mapping *mapping;
	uint32_t *functions; /* Their indices; never none. */
};

static void auto_choices_free(struct choice **choices)
{
	FOR_EACH(choice, *choices)
		arrfree(choice->functions);
	arrfree(*choices);
}

static struct choice *choose(const struct tracer *tracer, const struct survey *survey,
			     const struct process *process)
{
	double seconds = clock_of_process(process->pid);
	struct choice *choices = NULL;
	FOR_EACH(mapping, process->space->mappings) {
		if (!mapping->copy.end || mapping->plan->file->mappings != 1)
			continue;
		uint32_t *functions =
			survey_choose(survey, mapping->plan, seconds, tracer->job.tunes_eagerly);
		if (functions)
			arrput(choices, ((struct choice){ mapping, functions }));
	}
	return choices;
}

static void forget_floors(const struct usage *usage)
{
	FOR_EACH(context, usage->contexts)
		if ((*context)->floor)
			__atomic_store_n(&(*context)->floor, NO_FLOOR, __ATOMIC_RELEASE);
}

static void summon(const struct tracer *tracer, const struct survey *survey,
		   const struct task *task)
{
	AUTO(choices_free) struct choice *choices = choose(tracer, survey, task->process);
	if (!choices)
		return;
	thread_state_of(tracer, task)->is_summoned = true;
	if (!space_write(task->process->space, task->area.address + AREA_SIDE_SIZE,
			 &(uint64_t){ 0 }, sizeof(uint64_t)))
		return;
	FOR_EACH(choice, choices)
		FOR_EACH(index, choice->functions)
			forget_floors(survey_usage(survey, choice->mapping->plan, *index));
}

static void summon_all(const struct tracer *tracer)
{
	AUTO(survey_free) struct survey survey = { 0 };
	for (size_t i = 0; i < hmlenu(tracer->tasks.by_id); i++) {
		const struct task *task = tracer->tasks.by_id[i].value;
		if (!is_alone(tracer, task) || !task->process->space->has_traced_code)
			continue;
		if (!survey.usages)
			survey = survey_take(tracer);
		summon(tracer, &survey, task);
	}
}

double tune_tick(struct tracer *tracer, double start)
{
	if (!tracer->backend->arena || tracer->job.counting != COUNT_DERIVED)
		return INFINITY;
	double age = clock_now() - start;
	double least = fmax(FIRST_LOOK_SECONDS,
			    backend_context_count(tracer->backend) * SECONDS_FOR_CONTEXT);
	if (age >= least)
		summon_all(tracer);
	return clock_now() + fmax(least, fmin(age / 8, MOST_SECONDS_BETWEEN_LOOKS));
}

static const struct graph *graph_of(const struct plan *plan, uint32_t index)
{
	return program_graph(plan->request.program, index, WITH_BLOCKS);
}

static struct tuning measure(const struct survey *survey, const struct plan *plan, uint32_t index)
{
	struct counter_plan *counter_plan = &plan->request.counter_plans[index];
	if (!counter_plan->is_known)
		counter_plan_prepare(counter_plan, graph_of(plan, index));
	const struct usage *usage = survey_usage(survey, plan, index);
	return (struct tuning){ index, 2 * usage->side_increments > usage->increments,
				.runs = recount_runs(graph_of(plan, index), counter_plan, usage) };
}

static bool tune_functions(const struct survey *survey, const struct space *space,
			   struct mapping *mapping, const uint32_t *chosen)
{
	const struct plan *plan = mapping->plan;
	AUTO(arrfree) struct tuning *wanted = NULL;
	FOR_EACH(index, chosen)
		arrput(wanted, measure(survey, plan, *index));
	struct changeover changeover = promotion_tune(plan->promotion, wanted);
	FOR_EACH(tuning, changeover.tunings) {
		uint32_t index = tuning->function_index;
		recount_contexts(graph_of(plan, index), &tuning->earlier,
				 plan->request.counter_plans[index].counters,
				 survey_usage(survey, plan, index));
		FOR_EACH(link, survey_usage(survey, plan, index)->tail_links)
			(*link)->target = STALE_TARGET;
	}
	bool is_installed = changeover_install(space, mapping, &changeover);
	changeover_free(&changeover);
	return is_installed;
}

/* In the function's latest copy. */
static uint64_t saved_address(const struct space *space, const struct code_location *location)
{
	uint32_t symbol = function_symbol(location->function_index, LABEL_SAVED);
	return mapping_at(space, location->ip)->copy.start +
	       location->plan->promotion->symbols[symbol];
}

static void explain(const struct tracer *tracer, const struct plan *plan, size_t count)
{
	AUTO(free)
	char *line = xasprintf("%s: tuned %zu functions", plan->file->image->path, count);
	if (tracer->job.options->explain)
		tracer->job.options->explain(line);
}

static void tune_mapping(struct tracer *tracer, const struct survey *survey,
			 const struct space *space, struct mapping *mapping, const uint32_t *chosen)
{
	if (!changeover_is_possible(space, mapping, *chosen))
		return;
	explain(tracer, mapping->plan, arrlenu(chosen));
	/* A process that has been killed meanwhile counts no more. */
	if (tune_functions(survey, space, mapping, chosen) || !space_word(space, space->runtime))
		return;
	mapping->plan->file->is_incomplete = true;
	tracer_warn(tracer, "the code of %s could not be changed in a process, so counts were lost",
		    mapping->plan->file->image->path);
}

void tune_serve(struct tracer *tracer, struct task *task)
{
	const struct space *space = task->process->space;
	struct registers regs;
	unwatched_catch_up(tracer, task);
	if (!is_alone(tracer, task) || arrlenu(task->signal_frames) || !task_registers(task, &regs))
		return;
	struct code_location location = location_of_task(tracer, task, &regs, BY_SIGNAL);
	uint64_t anchor = space_word(space, registers_area(&regs) + AREA_ANCHOR);
	if (!location.plan || !plan_promotes(location.plan, location.function_index) ||
	    space_word(space, anchor) != saved_address(space, &location) ||
	    !location_has_few_callers(task, &location, &regs))
		return;
	AUTO(survey_free) struct survey survey = survey_take(tracer);
	AUTO(choices_free) struct choice *choices = choose(tracer, &survey, task->process);
	if (!choices)
		return;
	sampling_collect(tracer);
	location_restore_callers(task, &location, &regs);
	FOR_EACH(choice, choices)
		tune_mapping(tracer, &survey, space, choice->mapping, choice->functions);
	space_write_or_warn(space, anchor, &(uint64_t){ saved_address(space, &location) },
			    sizeof(uint64_t), "a return address");
}

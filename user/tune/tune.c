/*
 * Stopping a task from outside can cut a system call short. So the loader only summons it: it marks
 * the thread's state, closes its side window, and makes the busy contexts forget how deep they have
 * been. At its next call the task goes to the runtime to have the depth noted, and traps there.
 *
 * It then stands at a function's entry, and each of its other frames is in a call. Those return by
 * way of the original code, and so go on in the new copies. Nothing else may be running the old
 * ones, so the first task to come waits a moment for the rest of the file's party.
 */
#include "tune/tune.h"

#include "base/clock.h"
#include "inject/thread_areas.h"
#include "job/files.h"
#include "process/sampling.h"
#include "tune/changeover.h"
#include "tune/party.h"
#include "tune/recount.h"

#include <math.h>

static const double FIRST_LOOK_SECONDS = 0.02;
static const double MOST_SECONDS_BETWEEN_LOOKS = 1;
/* A look at either takes about a fiftieth of this. */
static const double SECONDS_FOR_CONTEXT = 3e-6;
static const double SECONDS_FOR_TASK = 1e-3;
/* Of the processor time that a process has used. The wait for its party may be in vain. */
static const double WAITING_SHARE = 1.0 / 400;
static const double MOST_WAITING_SECONDS = 0.02;
static const double PAUSE_FOR_VAIN_SECOND = 200;

struct choice {
	const struct plan *plan;
	uint32_t *functions; /* Their indices; never none. */
	struct member *party;
};

static void auto_choices_free(struct choice **choices)
{
	FOR_EACH(choice, *choices) {
		arrfree(choice->functions);
		arrfree(choice->party);
	}
	arrfree(*choices);
}

/* For the process's files that `is_weighed` does not have yet, by the numbers of their plans. */
static struct choice *choose(const struct tracer *tracer, const struct survey *survey,
			     const struct process *process, bool *is_weighed)
{
	double seconds = clock_of_process(process->pid), now = clock_now();
	struct choice *choices = NULL;
	FOR_EACH(mapping, process->space->mappings) {
		const struct plan *plan = mapping->plan;
		if (!mapping->copy.end || is_weighed[plan->number] ||
		    now < plan->file->next_gathering)
			continue;
		is_weighed[plan->number] = true;
		uint32_t *functions =
			survey_choose(survey, plan, seconds, tracer->job.tunes_eagerly);
		if (functions)
			arrput(choices,
			       ((struct choice){ plan, functions, party_of(tracer, plan) }));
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
		   const struct choice *choice)
{
	FOR_EACH(member, choice->party) {
		thread_state_of(tracer, member->task)->is_summoned = true;
		area_close_side_window(member->task);
	}
	FOR_EACH(index, choice->functions)
		forget_floors(survey_usage(survey, choice->plan, *index));
}

static void summon_all(struct tracer *tracer)
{
	AUTO(survey_free) struct survey survey = { 0 };
	AUTO(free) bool *is_weighed = xcalloc(arrlenu(tracer->files.plans), sizeof(bool));
	for (size_t i = 0; i < hmlenu(tracer->tasks.by_id); i++) {
		const struct process *process = tracer->tasks.by_id[i].value->process;
		if (!process->space->has_traced_code)
			continue;
		if (!survey.usages)
			survey = survey_take(tracer);
		AUTO(choices_free)
		struct choice *choices = choose(tracer, &survey, process, is_weighed);
		FOR_EACH(choice, choices)
			if (party_may_stand(tracer, choice->party))
				summon(tracer, &survey, choice);
	}
}

double tune_tick(struct tracer *tracer, double start)
{
	if (!tracer->backend->arena || tracer->job.counting != COUNT_DERIVED ||
	    tracer->tasks.has_detached)
		return INFINITY;
	double age = clock_now() - start;
	double least = fmax(FIRST_LOOK_SECONDS,
			    backend_context_count(tracer->backend) * SECONDS_FOR_CONTEXT +
				    (double)hmlenu(tracer->tasks.by_id) * SECONDS_FOR_TASK);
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
	return (struct tuning){ index, usage_home(usage),
				.runs = recount_runs(graph_of(plan, index), counter_plan, usage) };
}

static struct changeover tune_functions(const struct survey *survey, const struct choice *choice)
{
	const struct plan *plan = choice->plan;
	AUTO(arrfree) struct tuning *wanted = NULL;
	FOR_EACH(index, choice->functions)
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
	return changeover;
}

static void explain(const struct tracer *tracer, const struct choice *choice)
{
	AUTO(free)
	char *line = xasprintf("%s: tuned %zu functions", choice->plan->file->image->path,
			       arrlenu(choice->functions));
	if (tracer->job.options->explain)
		tracer->job.options->explain(line);
}

/* A file's copy in one of the party's address spaces. */
struct placed_copy {
	const struct space *space;
	struct mapping *mapping;
};

static struct placed_copy *find_copies(const struct choice *choice)
{
	struct placed_copy *copies = NULL;
	FOR_EACH(member, choice->party) {
		const struct space *space = member->task->process->space;
		bool is_known = false;
		FOR_EACH(copy, copies)
			is_known |= copy->space == space;
		FOR_EACH(mapping, space->mappings)
			if (!is_known && mapping->plan == choice->plan && mapping->copy.end)
				arrput(copies, ((struct placed_copy){ space, mapping }));
	}
	return copies;
}

/* A process that has been killed meanwhile counts no more. */
static void note_failure(struct tracer *tracer, const struct placed_copy *copy)
{
	if (!space_word(copy->space, copy->space->runtime))
		return;
	copy->mapping->plan->file->is_incomplete = true;
	tracer_warn(tracer, "the code of %s could not be changed in a process, so counts were lost",
		    copy->mapping->plan->file->image->path);
}

static void tune_file(struct tracer *tracer, const struct survey *survey,
		      const struct choice *choice)
{
	AUTO(arrfree) struct placed_copy *copies = find_copies(choice);
	FOR_EACH(copy, copies)
		if (!changeover_is_possible(copy->space, copy->mapping, *choice->functions))
			return;
	explain(tracer, choice);
	sampling_collect(tracer);
	struct changeover changeover = tune_functions(survey, choice);
	FOR_EACH(copy, copies) {
		if (changeover_install(copy->space, copy->mapping, &changeover))
			party_move_on(choice->party, copy->mapping);
		else
			note_failure(tracer, copy);
	}
	changeover_free(&changeover);
}

static void dismiss(const struct tracer *tracer, const struct member *party)
{
	FOR_EACH(member, party)
		if (thread_state_of(tracer, member->task))
			thread_state_of(tracer, member->task)->is_summoned =
				tracer->job.tunes_eagerly;
}

/* Those that have come lose their time if another does not, so the next try is put off. */
static bool gather(struct tracer *tracer, const struct choice *choice, double patience)
{
	double start = clock_now();
	if (party_gather(tracer, choice->party, patience))
		return true;
	double waited = fmin(clock_now() - start, patience);
	choice->plan->file->next_gathering = start + PAUSE_FOR_VAIN_SECOND * waited;
	return false;
}

/* Until the party stands, its tasks may make more contexts. So the survey is then taken again. */
void tune_serve(struct tracer *tracer, struct task *task)
{
	if (tracer->tasks.has_detached)
		return;
	AUTO(survey_free) struct survey survey = survey_take(tracer);
	AUTO(free) bool *is_weighed = xcalloc(arrlenu(tracer->files.plans), sizeof(bool));
	AUTO(choices_free)
	struct choice *choices = choose(tracer, &survey, task->process, is_weighed);
	double patience =
		fmin(clock_of_process(task->process->pid) * WAITING_SHARE, MOST_WAITING_SECONDS);
	FOR_EACH(choice, choices) {
		if (gather(tracer, choice, patience)) {
			if (arrlenu(choice->party) > 1) {
				survey_free(&survey);
				survey = survey_take(tracer);
			}
			tune_file(tracer, &survey, choice);
		}
		dismiss(tracer, choice->party);
	}
}

#include "record/advice.h"

#include "base/clock.h"
#include "base/demangle.h"
#include "base/terminal.h"
#include "job/files.h"
#include "linux/procfs.h"

#include <math.h>
#include <sys/resource.h>

static const double NOTICEABLE_SECONDS = 0.1;

/* Traps are system time. A process that has ended is in the figure of whoever waited for it. */
static double user_seconds_of_tree(const struct tracer *tracer)
{
	struct rusage usage = { 0 };
	getrusage(RUSAGE_CHILDREN, &usage);
	double seconds = (double)usage.ru_utime.tv_sec + (double)usage.ru_utime.tv_usec / 1e6;
	for (size_t i = 0; i < hmlenu(tracer->tasks.by_id); i++) {
		const struct task *task = tracer->tasks.by_id[i].value;
		if (task->tid == task->process->pid)
			seconds += procfs_user_seconds(task->tid);
	}
	return seconds;
}

/* Otherwise the user has asked for traps. */
static bool wants_promotion(const struct tracer *tracer)
{
	return tracer->job.options->promote && tracer->job.options->argv;
}

static bool outweighs(const struct tracer *tracer, double trap_cost, double user_seconds)
{
	return trap_cost * tracer->backend->ops->seconds_for_trap >=
	       fmax(NOTICEABLE_SECONDS, user_seconds);
}

/* The function with the most, or NO_FUNCTION unless they outweigh the program's own time. */
static uint32_t find_culprit(const struct tracer *tracer, const double *traps, double user_seconds)
{
	uint32_t worst = NO_FUNCTION;
	double total = 0;
	for (uint32_t id = NO_FUNCTION + 1; id < tracer->files.next_function_id; id++) {
		total += traps[id];
		if (traps[id] > traps[worst])
			worst = id;
	}
	return outweighs(tracer, total, user_seconds) ? worst : NO_FUNCTION;
}

/* The caller frees it. */
static char *describe_culprit(const struct tracer *tracer, uint32_t function_id)
{
	const struct plan *plan = plan_of_function(&tracer->files, function_id);
	uint32_t index = function_id - plan->request.first_function_id;
	const char *symbol =
		program_graph(plan->request.program, index, WITH_BLOCKS)->function->name;
	AUTO(free) char *name = demangle_briefly(symbol);
	if (!plan->promotion)
		return xasprintf(
			"%s, whose file was not promoted: %s; if counts are not needed, use "
			"--once",
			name, plan->file->obstacle ?: "see the warning at the end");
	return xasprintf("%s, which was not promoted: %s; leave it out with --skip-function %s, or "
			 "if counts are not needed, use --once",
			 name, plan->promotion->functions[index].refusal, symbol);
}

/* On the ptrace backend a program can write anything into the tally. */
static uint32_t find_leader(const struct tracer *tracer, const struct trap_tally *tally)
{
	struct trap_leader best = { NO_FUNCTION, 0 };
	for (int i = 0; i < TRAP_LEADERS; i++)
		if (tally->leaders[i].lead > best.lead)
			best = tally->leaders[i];
	const struct plan *plan = plan_of_function(&tracer->files, best.function_id);
	return plan && !plan->file->is_released &&
			       !plan_promotes(plan,
					      best.function_id - plan->request.first_function_id)
		       ? best.function_id
		       : NO_FUNCTION;
}

double advise_while_running(const struct tracer *tracer, struct trap_watch *watch)
{
	/* With --once, probes go as they are hit. */
	if (!wants_promotion(tracer) || !tracer->job.strategy->has_contexts)
		return INFINITY;
	struct backend *backend = tracer->backend;
	struct trap_tally tally = backend->totals->traps;
	double earlier = watch->user_seconds;
	watch->user_seconds = user_seconds_of_tree(tracer);
	backend->totals->traps = (struct trap_tally){ 0 };
	uint32_t culprit = find_leader(tracer, &tally);
	if (culprit == NO_FUNCTION ||
	    !outweighs(tracer, (double)tally.cost, watch->user_seconds - earlier))
		return clock_now() + SECONDS_BETWEEN_LOOKS;
	AUTO(free) char *description = describe_culprit(tracer, culprit);
	terminal_say("warning: traps are taking most of the time, above all in %s", description);
	return INFINITY;
}

char *advise_on_traps(const struct tracer *tracer, const double *trap_costs)
{
	uint32_t culprit = find_culprit(tracer, trap_costs, user_seconds_of_tree(tracer));
	if (!tracer->backend->arena || !wants_promotion(tracer) || culprit == NO_FUNCTION)
		return NULL;
	AUTO(free) char *description = describe_culprit(tracer, culprit);
	return xasprintf("traps took most of the time, above all in %s", description);
}

#include "record/advice.h"

#include "base/clock.h"
#include "base/demangle.h"
#include "base/terminal.h"
#include "job/files.h"
#include "linux/procfs.h"

#include <math.h>
#include <string.h>
#include <sys/resource.h>

static const double NOTICEABLE_SECONDS = 0.1;
static const double LOOKING_SHARE = 0.02; /* Of the time, at most. */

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

/* The function with the most, or NO_FUNCTION unless they outweigh the program's own time. */
static uint32_t find_culprit(const struct tracer *tracer, const double *traps, double user_seconds)
{
	uint32_t worst = NO_FUNCTION;
	double total = 0;
	for (uint32_t id = NO_FUNCTION + 1; id < tracer->files.next_function_id; id++) {
		total += traps[id] * tracer->backend->ops->seconds_for_trap;
		if (traps[id] > traps[worst])
			worst = id;
	}
	return total < NOTICEABLE_SECONDS || total < user_seconds ? NO_FUNCTION : worst;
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

static void add_hits(const struct tracer *tracer, uint64_t *hits, uint32_t function_id,
		     uint64_t count)
{
	const struct plan *plan = plan_of_function(&tracer->files, function_id);
	if (plan && !plan_promotes(plan, function_id - plan->request.first_function_id))
		hits[function_id] += count;
}

/* Each hit counts a call or an edge. The caller frees the result. */
static uint64_t *read_hits(const struct tracer *tracer)
{
	const struct backend *backend = tracer->backend;
	uint64_t *hits = NULL;
	size_t count = tracer->files.next_function_id;
	memset(arraddnptr(hits, count), 0, count * sizeof(*hits));
	struct backend_counts counts = { 0 };
	error_free(backend->ops->read_counts(backend, &counts));
	for (size_t i = 0; i < arrlenu(counts.links); i++)
		add_hits(tracer, hits, counts.link_keys[i].function_id, counts.links[i].count);
	for (size_t i = 0; i < arrlenu(counts.counters); i++) {
		uint32_t owner = counts.counter_keys[i].context;
		if (owner >= backend_context_count(backend))
			continue;
		for (int k = 0; k < LINE_COUNTERS; k++)
			add_hits(tracer, hits, backend->contexts[owner].function_id,
				 counts.counters[i].counts[k]);
	}
	backend_counts_free(&counts);
	return hits;
}

void trap_watch_free(struct trap_watch *watch)
{
	arrfree(watch->hits);
}

static bool has_probes(const struct tracer *tracer)
{
	FOR_EACH(plan, tracer->files.plans)
		if ((*plan)->probes.vaddrs)
			return true;
	return false;
}

static uint32_t find_recent_culprit(const struct tracer *tracer, struct trap_watch *watch)
{
	struct trap_watch now = { has_probes(tracer) ? read_hits(tracer) : NULL,
				  user_seconds_of_tree(tracer) };
	AUTO(free) double *traps = xcalloc(tracer->files.next_function_id, sizeof(*traps));
	for (size_t id = 0; id < arrlenu(now.hits); id++)
		traps[id] = (double)now.hits[id] -
			    (double)(id < arrlenu(watch->hits) ? watch->hits[id] : 0);
	uint32_t culprit = find_culprit(tracer, traps, now.user_seconds - watch->user_seconds);
	trap_watch_free(watch);
	*watch = now;
	return culprit;
}

double advise_while_running(const struct tracer *tracer, struct trap_watch *watch)
{
	/* With --once, probes go as they are hit. */
	if (!wants_promotion(tracer) || !tracer->job.strategy->has_contexts)
		return INFINITY;
	double start = clock_now();
	uint32_t culprit = find_recent_culprit(tracer, watch);
	if (culprit == NO_FUNCTION)
		return start + fmax(SECONDS_BETWEEN_LOOKS, (clock_now() - start) / LOOKING_SHARE);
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

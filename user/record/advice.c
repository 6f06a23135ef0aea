#include "record/advice.h"

#include "base/demangle.h"
#include "job/files.h"

#include <sys/resource.h>

static const double SECONDS_FOR_TRAP = 1.3e-6;
static const double NOTICEABLE_SECONDS = 0.1;

/* Traps are system time. */
static double user_seconds_of_children(void)
{
	struct rusage usage = { 0 };
	getrusage(RUSAGE_CHILDREN, &usage);
	return (double)usage.ru_utime.tv_sec + (double)usage.ru_utime.tv_usec / 1e6;
}

char *advise_on_traps(const struct tracer *tracer, const double *trap_costs)
{
	uint32_t worst = NO_FUNCTION;
	double total = 0;
	for (uint32_t function_id = NO_FUNCTION + 1; function_id < tracer->files.next_function_id;
	     function_id++) {
		total += trap_costs[function_id] * SECONDS_FOR_TRAP;
		if (trap_costs[function_id] > trap_costs[worst])
			worst = function_id;
	}
	if (!tracer->backend->arena || !tracer->job.options->promote ||
	    total < NOTICEABLE_SECONDS || total < user_seconds_of_children())
		return NULL;
	const struct plan *plan = plan_of_function(&tracer->files, worst);
	uint32_t function_index = worst - plan->request.first_function_id;
	AUTO(free)
	char *name = demangle_briefly(
		program_graph(plan->request.program, function_index, WITH_BLOCKS)->function->name);
	return xasprintf("traps took most of the time, above all in %s, which was not promoted: %s",
			 name,
			 plan->promotion ? plan->promotion->functions[function_index].refusal
					 : "see the warning");
}

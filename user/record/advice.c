#include "record/advice.h"

#include "base/demangle.h"
#include "trace/files.h"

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

char *advise_on_traps(const struct tracer *tracer)
{
	uint32_t worst = NO_PROC;
	double total = 0;
	for (uint32_t proc = NO_PROC + 1; proc < arrlenu(tracer->trap_costs); proc++) {
		total += tracer->trap_costs[proc] * SECONDS_FOR_TRAP;
		if (tracer->trap_costs[proc] > tracer->trap_costs[worst])
			worst = proc;
	}
	if (!tracer->arena || total < NOTICEABLE_SECONDS || total < user_seconds_of_children())
		return NULL;
	const struct plan *plan = plan_of_proc(tracer, worst);
	uint32_t graph = worst - plan->request.first_proc;
	AUTO(free) char *name = demangle_briefly(plan->file->program->graphs[graph].function->name);
	return xasprintf(
		"traps took most of the time, above all in %s, which was not promoted: %s", name,
		plan->promotion ? plan->promotion->functions[graph].refusal : "see the warning");
}

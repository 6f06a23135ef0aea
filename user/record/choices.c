#include "record/choices.h"

#include "backend/bpf/bpf.h"
#include "drain/drain.h"
#include "once/once.h"
#include "process/crashes.h"
#include "process/sampling.h"

const struct backend_ops *choose_backend(void)
{
	return &backend_bpf;
}

static enum counting counting_for(const struct trace_options *options, bool sees_breaks)
{
	if (options->points != POINTS_ALL)
		return options->points == POINTS_MARKERS ? COUNT_MARKERS : COUNT_CALLS;
	return sees_breaks ? COUNT_DERIVED : COUNT_DIRECT;
}

static const struct strategy strategy_contexts = {
	.has_contexts = true,
	.choose_counting = counting_for,
	.choose_events = sampling_choose,
	.find_crash = crash_find,
	.drain = drain_contexts,
};

const struct strategy *choose_strategy(const struct trace_options *options)
{
	return options->coverage == COVERAGE_ONCE ? &strategy_once : &strategy_contexts;
}

#include "record/choices.h"

#include "backend/bpf/bpf.h"
#include "backend/ptrace/ptrace.h"
#include "drain/drain.h"
#include "once/once.h"
#include "process/crashes.h"
#include "process/sampling.h"
#include "tune/tune.h"

#include <string.h>

const struct backend_ops *const backends[] = { &backend_bpf, &backend_ptrace, NULL };

struct error *choose_backend(const char *name, const struct backend_ops **out)
{
	if (name) {
		*out = strcmp(name, backend_bpf.name) ? &backend_ptrace : &backend_bpf;
		return features_explain((*out)->features, NULL);
	}
	AUTO(error_free) struct error *no_bpf = features_explain(backend_bpf.features, NULL);
	*out = no_bpf ? &backend_ptrace : &backend_bpf;
	AUTO(error_free)
	struct error *no_ptrace = no_bpf ? features_explain(backend_ptrace.features, NULL) : NULL;
	return no_ptrace
		       ? error_new("%s; nor does BPF work: %s", no_ptrace->message, no_bpf->message)
		       : NULL;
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
	.tick = tune_tick,
	.serve_summoned = tune_serve,
	.drain = drain_contexts,
};

const struct strategy *choose_strategy(const struct trace_options *options)
{
	return options->coverage == COVERAGE_ONCE ? &strategy_once : &strategy_contexts;
}

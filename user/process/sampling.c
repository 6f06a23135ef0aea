#include "process/sampling.h"

#include "inject/hooks.h"
#include "inject/mappings.h"
#include "process/location.h"
#include "process/tasks.h"

/* A fault shows its own address, and so does a PMU that gives exact ones. */
static bool is_precise(const struct tracer *tracer, const struct sample *sample)
{
	return sample->ip == sample->exact_ip ||
	       perf_event_is_precise(&tracer->observed.events[sample->event]);
}

/* An interrupt waits for a slow instruction to finish, and then shows the address of the next. */
static bool is_late(const struct tracer *tracer, const struct sample *sample)
{
	return !sample->is_in_trap && !is_precise(tracer, sample);
}

/* NULL unless the instruction that caused the sample is one of the program's. */
static const struct position *own_position(const struct tracer *tracer,
					   const struct mapping *mapping,
					   const struct sample *sample)
{
	struct promotion *promotion = mapping->plan->promotion;
	uint32_t offset = sample->ip - mapping->copy.start;
	const struct position *position = promotion_locate(promotion, offset);
	if (!position || !is_late(tracer, sample) || position->offset != offset)
		return position && position->is_own ? position : NULL;
	const struct position *before = promotion_locate(promotion, offset - 1);
	bool follows_own =
		before && before->is_own && before->function_index == position->function_index;
	return position->is_target || follows_own ? position : NULL;
}

/* For a sample at an original address in a traced function. */
static bool is_own_work(const struct tracer *tracer, const struct sample *sample,
			const struct code_location *location)
{
	const struct graph *graph = location_graph(location);
	const struct block *block =
		&graph->blocks[graph_block_at(graph, location->ip - location->bias)];
	/* Only jumps and calls are left here, but a slow return shows where it lands. */
	if (plan_promotes(location->plan, location->function_index))
		return is_late(tracer, sample) && block->follows_call &&
		       block->vaddr == location->ip - location->bias;
	if (is_precise(tracer, sample))
		return true;
	/* An interrupt that a trap has held up arrives on either side of it. */
	return !sample->is_in_trap && !sample->is_near_probe &&
	       location->insn != block->first_insn && location->insn != block_last_index(block);
}

/*
 * Fills in the key, whose context stays 0 for covtrace's own work. False if the address is in
 * untraced code, or in a function that the sample's context does not show as running.
 */
static bool locate_sample(const struct tracer *tracer, const struct space *space,
			  const struct sample *sample, struct cost_key *key)
{
	*key = (struct cost_key){ .event = sample->event };
	const struct mapping *mapping = mapping_at(space, sample->ip);
	struct code_location location = location_at(space, sample->ip);
	if ((space->runtime && sample->ip - space->runtime < runtime_size()) ||
	    hooks_with_stub_at(space, sample->ip))
		return true;
	if (mapping && range_holds(mapping->copy, sample->ip)) {
		const struct position *position = own_position(tracer, mapping, sample);
		if (!position)
			return true;
		location = (struct code_location){ .plan = mapping->plan,
						   .function_index = position->function_index,
						   .insn = position->insn };
	} else if (!location.plan) {
		key->context = CALL_CONTEXT(sample->open_call);
		key->site = CALL_SITE(sample->open_call);
		return false;
	} else if (!is_own_work(tracer, sample, &location)) {
		return true;
	}
	if (!plan_promotes(location.plan, location.function_index))
		location.context = sample->probed_context;
	else
		location.context = location_is_in_leaf(&location) ? sample->leaf_context
								  : sample->promoted_context;
	key->context = location_running_context(tracer, &location);
	if (key->context)
		key->vaddr = location_graph(&location)->insns[location.insn].vaddr;
	return key->context;
}

/*
 * The context is read at the interrupt, which comes a little after an exact address. If the
 * function has returned by then, only the interrupt's own address goes with that context.
 */
static struct cost_key attribute_sample(const struct tracer *tracer, const struct space *space,
					const struct sample *sample)
{
	struct cost_key key;
	struct sample exact = *sample;
	exact.ip = sample->exact_ip;
	if (!exact.ip || !locate_sample(tracer, space, &exact, &key))
		locate_sample(tracer, space, sample, &key);
	return key;
}

static const struct space *space_of(struct tracer *tracer, int tid)
{
	const struct task *task = task_find(tracer, tid);
	FOR_EACH(detached, tracer->tasks.detached)
		if (!task && (*detached)->tid == tid)
			task = *detached;
	return task ? task->process->space : NULL;
}

static void on_sample(void *argument, const struct sample *sample)
{
	struct tracer *tracer = argument;
	const struct space *space = space_of(tracer, (int)sample->task);
	if (!space || !space->has_traced_code)
		return;
	struct cost_key key = attribute_sample(tracer, space, sample);
	uint64_t total = hmget(tracer->observed.costs, key) + sample->period;
	hmput(tracer->observed.costs, key, total);
}

/* A process that was attached to runs on afterwards, and a timer cannot always be taken back. */
enum perf_reach sampling_reach(const struct tracer *tracer)
{
	if (tracer->backend->ops->samples_kernel)
		return PERF_WITH_KERNEL;
	return tracer->job.options->pid ? PERF_USER_ONLY : PERF_USER_OR_TIMERS;
}

struct error *sampling_choose(struct tracer *tracer)
{
	const struct trace_options *options = tracer->job.options;
	struct error *error = perf_events_choose(options->events, sampling_reach(tracer),
						 &tracer->observed.events);
	if (!error || options->events)
		return error;
	tracer_warn(tracer, "no costs were measured: %s", error->message);
	perf_events_free(TAKE(tracer->observed.events));
	error_free(error);
	return NULL;
}

struct error *sampling_begin(struct tracer *tracer, bool from_exec)
{
	struct backend *backend = tracer->backend;
	if (!tracer->observed.events)
		return NULL;
	backend->settings->is_paused = tracer->job.options->paused;
	for (size_t i = 0; i < hmlenu(tracer->tasks.by_id); i++)
		TRY(backend->ops->sample_task(backend, tracer->observed.events,
					      tracer->tasks.by_id[i].key, from_exec));
	return NULL;
}

void sampling_collect(struct tracer *tracer)
{
	tracer->backend->ops->collect_samples(tracer->backend, on_sample, tracer);
}

#include "process/sampling.h"

#include "inject/mappings.h"
#include "process/location.h"
#include "process/tasks.h"

#include <bpf/libbpf.h>

struct error *sampling_choose(struct tracer *tracer)
{
	const struct trace_options *options = tracer->options;
	if (options->coverage == COVERAGE_ONCE && !options->events)
		return NULL;
	struct error *error = perf_events_choose(options->events, &tracer->events);
	if (!error && tracer->events && options->coverage == COVERAGE_ONCE)
		return error_new(
			"--once has no contexts to credit samples to; leave out -e or --once");
	if (!error || options->events)
		return error;
	tracer_warn(tracer, "no costs were measured: %s", error->message);
	perf_events_free(TAKE(tracer->events));
	error_free(error);
	return NULL;
}

/*
 * An interrupt waits for a slow instruction to finish, and then shows the address of the next. A
 * fault shows its own.
 */
static bool is_late(const struct tracer *tracer, const struct sample *sample)
{
	return !sample->is_in_trap && !perf_event_is_precise(&tracer->events[sample->event]);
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
	if (perf_event_is_precise(&tracer->events[sample->event]))
		return true;
	/* An interrupt that a trap has held up arrives on either side of it. */
	return !sample->is_in_trap && !sample->is_near_probe &&
	       location->insn != block->first_insn && location->insn != block_last_index(block);
}

/* The context is 0 for covtrace's own work. */
static struct cost_key attribute_sample(const struct tracer *tracer, const struct space *space,
					const struct sample *sample)
{
	struct cost_key key = { .event = sample->event };
	const struct mapping *mapping = mapping_at(space, sample->ip);
	struct code_location location = location_at(space, sample->ip);
	if (space->runtime && sample->ip - space->runtime < runtime_size())
		return key;
	if (mapping && range_holds(mapping->copy, sample->ip)) {
		const struct position *position = own_position(tracer, mapping, sample);
		if (!position)
			return key;
		location = (struct code_location){ .plan = mapping->plan,
						   .function_index = position->function_index,
						   .insn = position->insn };
	} else if (!location.plan) {
		key.context = CALL_CONTEXT(sample->open_call);
		key.site = CALL_SITE(sample->open_call);
		return key;
	} else if (!is_own_work(tracer, sample, &location)) {
		return key;
	}
	location.context = plan_promotes(location.plan, location.function_index)
				   ? sample->promoted_context
				   : sample->probed_context;
	key.context = location_running_context(tracer, &location);
	if (key.context)
		key.vaddr = location_graph(&location)->insns[location.insn].vaddr;
	return key;
}

static const struct space *space_of(struct tracer *tracer, int tid)
{
	const struct task *task = task_find(tracer, tid);
	FOR_EACH(detached, tracer->detached)
		if (!task && (*detached)->tid == tid)
			task = *detached;
	return task ? task->process->space : NULL;
}

static int on_sample(void *argument, void *data, size_t size)
{
	struct tracer *tracer = argument;
	const struct sample *sample = data;
	const struct space *space =
		size >= sizeof(*sample) ? space_of(tracer, (int)sample->task) : NULL;
	if (!space || !space->has_traced_code)
		return 0;
	struct cost_key key = attribute_sample(tracer, space, sample);
	uint64_t total = hmget(tracer->costs, key) + sample->period;
	hmput(tracer->costs, key, total);
	return 0;
}

struct error *sampling_begin(struct tracer *tracer, bool from_exec)
{
	if (!tracer->events)
		return NULL;
	tracer->kernel->settings->is_paused = tracer->options->paused;
	tracer->samples = ring_buffer__new(tracer->kernel->samples_fd, on_sample, tracer, NULL);
	if (!tracer->samples)
		return error_from_errno("cannot read samples");
	FOR_EACH(event, tracer->events)
		for (size_t i = 0; i < hmlenu(tracer->tasks); i++)
			TRY(perf_event_attach(
				event, tracer->tasks[i].key,
				tracer->kernel->sample_programs[event - tracer->events],
				from_exec));
	return NULL;
}

void sampling_collect(struct tracer *tracer)
{
	if (tracer->samples)
		ring_buffer__consume(tracer->samples);
}

static void warn_of_gaps(const struct perf_event *event, uint64_t sampled, struct profile *profile)
{
	/* A task that ends within a period leaves no sample. */
	enum {
		NOTICEABLE_PERIODS = 200
	};
	struct perf_totals totals = perf_event_totals(event);
	if (totals.time_running < totals.time_enabled - totals.time_enabled / 100)
		profile_warn(profile,
			     "%s was multiplexed, and ran for %.0f%% of the time; its costs are "
			     "not scaled up",
			     event->name,
			     100.0 * (double)totals.time_running / (double)totals.time_enabled);
	if (totals.count > sampled + sampled / 3 + NOTICEABLE_PERIODS * event->period)
		profile_warn(profile,
			     "only %.0f%% of %s was sampled; the kernel throttled it, or tasks "
			     "ended within a period",
			     100.0 * (double)sampled / (double)totals.count, event->name);
}

static bool has_regions(const struct tracer *tracer)
{
	FOR_EACH(file, tracer->files)
		if ((*file)->has_run && arrlenu((*file)->image->region_starts))
			return true;
	return false;
}

void sampling_describe(const struct tracer *tracer, struct profile *profile)
{
	const struct totals *totals = tracer->kernel->totals;
	FOR_EACH(event, tracer->events) {
		arrput(profile->events,
		       ((struct event){ .name = profile_string(profile, event->name),
					.period = event->period }));
		warn_of_gaps(event, totals->sampled[event - tracer->events], profile);
	}
	if (tracer->events && tracer->options->paused && !has_regions(tracer))
		profile_warn(profile, "no samples were taken, as no traced file has a "
				      "COVTRACE_START(); add one, or leave out --paused");
	if (totals->lost_samples)
		profile_warn(profile,
			     "%llu samples were lost, as they came too fast; use a longer period",
			     totals->lost_samples);
}

void sampling_free(struct tracer *tracer)
{
	ring_buffer__free(tracer->samples);
	perf_events_free(tracer->events);
	hmfree(tracer->costs);
}

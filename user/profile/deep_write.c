/*
 * Writes Mercury's part of the file. A procedure's id is its index plus 1, and so is a context's;
 * call sites and calls are numbered as they come. The format wants every count and every slot of
 * every context, nearly all of them empty, so the gaps are filled by memset and memcpy. Several
 * threads encode a chunk of procedures or contexts each, and take turns to write them.
 */
#include "profile/deep.h"

#include "profile/deep_writer.h"
#include "profile/extension.h"
#include "profile/index.h"
#include "profile/limits.h"
#include "profile/packed.h"
#include "profile/shared_counts.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

enum {
	FLUSH_SIZE = 1 << 20,
	CHUNK_PROCS = 256,
	CHUNK_CONTEXTS = 4096,
	PREFETCHED = 8,
	NANOSECONDS = 1000000000,
	DEFAULT_TICKS_PER_SECOND = 100,
};

static inline void prefetch_array(const void *array)
{
	if (!array)
		return;
	__builtin_prefetch(stbds_header(array));
	__builtin_prefetch((const char *)array + sizeof(stbds_array_header));
}

static void lay_out_points(const struct proc *proc, struct layout *layout)
{
	if (proc->packed) {
		layout->point_count = proc->packed->point_count;
		return;
	}
	FOR_EACH(point, proc->points)
		layout->point_count += !point->unmeasured;
	if (layout->point_count == arrlenu(proc->points))
		return;
	layout->positions = xcalloc(arrlenu(proc->points), sizeof(*layout->positions));
	for (size_t i = 1; i < arrlenu(proc->points); i++)
		layout->positions[i] = layout->positions[i - 1] + !proc->points[i - 1].unmeasured;
}

static enum deep_call_kind deep_kind_of(const struct call_site *site)
{
	static const enum deep_call_kind kinds[] = {
		[CALL_DIRECT] = DEEP_CALL_NORMAL, [CALL_INDIRECT] = DEEP_CALL_HIGHER_ORDER,
		[CALL_OUT] = DEEP_CALL_CALLBACK,  [CALL_SPECIAL] = DEEP_CALL_SPECIAL,
		[CALL_METHOD] = DEEP_CALL_METHOD,
	};
	bool lacks_callee = site->kind == CALL_DIRECT && site->callee == NO_INDEX;
	return lacks_callee ? DEEP_CALL_HIGHER_ORDER : kinds[site->kind];
}

/* A normal slot holds one call, of the site's callee. A site that had others is written as open. */
static void widen_crowded_slot(const struct writer *writer, const struct context *context,
			       const struct call *call)
{
	const struct profile *profile = writer->profile;
	uint8_t *kind = empty_slot(writer, context->proc, call->site);
	uint32_t expected = profile->procs[context->proc].sites[call->site].callee;
	bool is_second = call != context->callees && call[-1].site == call->site;
	if (__atomic_load_n(kind, __ATOMIC_RELAXED) == DEEP_CALL_NORMAL &&
	    (is_second || profile->contexts[call->callee].proc != expected))
		__atomic_store_n(kind, DEEP_CALL_HIGHER_ORDER, __ATOMIC_RELAXED);
}

static void lay_out(struct writer *writer)
{
	FOR_EACH(proc, writer->profile->procs) {
		struct layout layout = { .first_site =
						 arrlenu(writer->empty_slots) / EMPTY_SLOT_SIZE,
					 .site_count = arrlenu(proc->sites),
					 .first_outcome = outcome_point(proc, 0, false),
					 .is_native = !proc->mercury.module };
		lay_out_points(proc, &layout);
		arrput(writer->layouts, layout);
		FOR_EACH(site, proc->sites) {
			arrput(writer->empty_slots, deep_kind_of(site));
			arrput(writer->empty_slots, 0);
		}
	}
}

static void choose_events(struct writer *writer)
{
	for (int metric = 0; metric < METRICS; metric++)
		writer->events[metric] =
			profile_find_event(writer->profile, deep_metrics[metric].name);
	writer->events[METRIC_QUANTA] = profile_clock_event(writer->profile);
	writer->allocations = profile_find_event(writer->profile, ALLOCATIONS_EVENT);
	writer->bytes = profile_find_event(writer->profile, BYTES_EVENT);
}

static uint64_t samples_in(const struct writer *writer, enum metric metric, uint64_t units)
{
	return units / (writer->profile->events[writer->events[metric]].period ?: 1);
}

static void measure_costs(const struct writer *writer, const struct context *context,
			  uint64_t metrics[METRICS])
{
	const uint64_t word = sizeof(uint64_t);
	for (int metric = METRIC_QUANTA; metric < METRICS; metric++)
		if (writer->events[metric] != NO_INDEX)
			metrics[metric] = samples_in(writer, metric,
						     context_cost(context, writer->events[metric]));
	metrics[METRIC_ALLOCS] =
		count_add(metrics[METRIC_ALLOCS], context_cost(context, writer->allocations));
	metrics[METRIC_WORDS] = count_add(metrics[METRIC_WORDS],
					  (context_cost(context, writer->bytes) + word - 1) / word);
}

/* A context's costs go with the call that enters it. */
static void measure_call(const struct writer *writer, uint32_t caller, const struct call *call,
			 uint64_t metrics[METRICS])
{
	const struct profile *profile = writer->profile;
	const struct context *callee = &profile->contexts[call->callee];
	memset(metrics, 0, METRICS * sizeof(*metrics));
	if (arrlenu(callee->costs) && !call_is_recursive(profile, caller, call))
		measure_costs(writer, callee, metrics);
	metrics[METRIC_EXITS] = call->count;
	if (writer->layouts[callee->proc].is_native)
		metrics[METRIC_CALL_SEQS] = call->count;
}

static void add_totals(struct call_totals *sum, struct call_totals more)
{
	sum->count += more.count;
	sum->quanta = count_add(sum->quanta, more.quanta);
	sum->call_seqs = count_add(sum->call_seqs, more.call_seqs);
}

static void survey_chunk(void *argument)
{
	struct chunk *chunk = argument;
	const struct writer *writer = chunk->writer;
	struct call_totals totals = { 0 };
	uint64_t metrics[METRICS];
	for (uint32_t i = chunk->first; chunk->has_contexts && i < chunk->end; i++) {
		if (i + PREFETCHED < chunk->end)
			prefetch_array(writer->profile->contexts[i + PREFETCHED].callees);
		FOR_EACH(call, writer->profile->contexts[i].callees) {
			widen_crowded_slot(writer, &writer->profile->contexts[i], call);
			measure_call(writer, i, call, metrics);
			add_totals(&totals, (struct call_totals){ 1, metrics[METRIC_QUANTA],
								  metrics[METRIC_CALL_SEQS] });
		}
	}
	chunk->totals = totals;
}

static void add_chunks(struct writer *writer, bool has_contexts, size_t count, size_t each)
{
	for (size_t first = 0; first < count; first += each)
		arrput(writer->chunks, ((struct chunk){ .writer = writer,
							.has_contexts = has_contexts,
							.first = first,
							.end = MIN(first + each, count) }));
}

static struct call_totals survey_calls(struct writer *writer)
{
	struct call_totals totals = { 0 };
	add_chunks(writer, false, arrlenu(writer->profile->procs), CHUNK_PROCS);
	add_chunks(writer, true, arrlenu(writer->profile->contexts), CHUNK_CONTEXTS);
	parallel_each_large(writer->chunks, arrlenu(writer->chunks), sizeof(struct chunk),
			    survey_chunk);
	FOR_EACH(chunk, writer->chunks) {
		chunk->calls_written = totals.count;
		add_totals(&totals, chunk->totals);
	}
	return totals;
}

static void put_clock(struct writer *writer)
{
	const struct profile *profile = writer->profile;
	uint64_t ticks_per_second = DEFAULT_TICKS_PER_SECOND, instrumentation = 0;
	if (writer->events[METRIC_QUANTA] != NO_INDEX) {
		const struct event *clock = &profile->events[writer->events[METRIC_QUANTA]];
		ticks_per_second = NANOSECONDS / (clock->period ?: 1) ?: 1;
		instrumentation = samples_in(writer, METRIC_QUANTA, clock->instrumentation);
	}
	put_num(&writer->encoder, profile->ticks_per_second ?: ticks_per_second);
	put_num(&writer->encoder, instrumentation);
}

static void put_header(struct writer *writer, struct call_totals totals)
{
	static const char magic[] = DEEP_MAGIC "8\n";
	struct encoder *encoder = &writer->encoder;
	put_bytes(encoder, magic, sizeof(magic) - 1);
	put_string(encoder, writer->profile->program);
	put_fixed(encoder,
		  sizeof(uint64_t) | FLAG_CANONICAL | writer->coverage << FLAG_COVERAGE_SHIFT);
	put_fixed(encoder, totals.count);
	put_fixed(encoder, arrlenu(writer->empty_slots) / EMPTY_SLOT_SIZE);
	put_fixed(encoder, arrlenu(writer->profile->contexts));
	put_fixed(encoder, arrlenu(writer->profile->procs));
	put_clock(writer);
	put_num(encoder, totals.quanta);
	put_num(encoder, totals.call_seqs);
	put_num(encoder, ROOT_CONTEXT + 1);
}

static void put_counts(struct chunk *chunk, const struct context *context)
{
	const struct writer *writer = chunk->writer;
	const struct layout *layout = &writer->layouts[context->proc];
	const struct count *counts = context_counts(writer->profile, context);
	put_num(&chunk->encoder, layout->point_count);
	size_t most = layout->point_count + LONGEST_NUM * arrlenu(counts);
	/* Where the counts would start if those so far had taken one byte each. */
	uint8_t *start = memset(encoder_begin(&chunk->encoder, most), 0, most);
	FOR_EACH(count, counts) {
		if (count->point >= layout->first_outcome)
			break;
		uint32_t position =
			layout->positions ? layout->positions[count->point] : count->point;
		start = encode_number(start + position, count_add(count->value, 0)) - position - 1;
	}
	encoder_end_at(&chunk->encoder, start + layout->point_count);
}

static void put_empty_slots(struct chunk *chunk, uint32_t proc, uint32_t from, uint32_t to)
{
	const struct writer *writer = chunk->writer;
	put_bytes(&chunk->encoder, empty_slot(writer, proc, from),
		  (size_t)EMPTY_SLOT_SIZE * (to - from));
}

static void put_slots(struct chunk *chunk, const struct context *context)
{
	const struct writer *writer = chunk->writer;
	const struct call *calls = context->callees;
	uint32_t next = 0;
	for (size_t i = 0; i < arrlenu(calls);) {
		uint32_t site = calls[i].site;
		uint8_t kind = *empty_slot(writer, context->proc, site);
		put_empty_slots(chunk, context->proc, next, site);
		put_byte(&chunk->encoder, kind);
		while (i < arrlenu(calls) && calls[i].site == site)
			put_num(&chunk->encoder, chunk->calls_written + ++i);
		if (kind != DEEP_CALL_NORMAL)
			put_num(&chunk->encoder, 0);
		next = site + 1;
	}
	put_empty_slots(chunk, context->proc, next, writer->layouts[context->proc].site_count);
}

static void put_call(struct chunk *chunk, uint32_t caller, const struct call *call)
{
	const struct writer *writer = chunk->writer;
	uint64_t metrics[METRICS], mask = 0;
	measure_call(writer, caller, call, metrics);
	for (int metric = 0; metric < METRICS; metric++)
		mask |= metrics[metric] ? deep_metrics[metric].bit : 0;
	put_byte(&chunk->encoder, TAG_CALL_SITE_DYNAMIC);
	put_num(&chunk->encoder, ++chunk->calls_written);
	put_num(&chunk->encoder, call->callee + 1);
	put_num(&chunk->encoder, mask);
	for (int metric = 0; metric < METRICS; metric++)
		if (metrics[metric])
			put_num(&chunk->encoder, metrics[metric]);
}

static void put_context(struct chunk *chunk, uint32_t index)
{
	const struct writer *writer = chunk->writer;
	const struct context *context = &writer->profile->contexts[index];
	put_byte(&chunk->encoder, TAG_PROC_DYNAMIC);
	put_num(&chunk->encoder, index + 1);
	put_num(&chunk->encoder, context->proc + 1);
	put_num(&chunk->encoder, writer->layouts[context->proc].site_count);
	if (writer->coverage == COVERAGE_DYNAMIC)
		put_counts(chunk, context);
	put_slots(chunk, context);
	FOR_EACH(call, context->callees)
		put_call(chunk, index, call);
}

static void write_in_turn(struct chunk *chunk, size_t index)
{
	turns_wait(&chunk->writer->turns, index);
	encoder_write(&chunk->writer->encoder, chunk->encoder.buffer, chunk->encoder.used);
	chunk->encoder.used = 0;
}

/* Contexts' lists lie in the order in which they were made, far apart. */
static void prefetch_lists(const struct profile *profile, uint32_t index)
{
	if (index + 2 * PREFETCHED >= arrlenu(profile->contexts))
		return;
	const struct context *near = &profile->contexts[index + PREFETCHED],
			     *far = near + PREFETCHED;
	if (far->shared)
		__builtin_prefetch(&profile->shared_counts[far->shared]);
	prefetch_array(context_counts(profile, near));
	prefetch_array(near->callees);
}

static void write_chunk(void *state, size_t index)
{
	struct writer *writer = state;
	struct chunk chunk = writer->chunks[index];
	encoder_grow(&chunk.encoder, FLUSH_SIZE / 2);
	for (uint32_t i = chunk.first; i < chunk.end; i++) {
		if (chunk.has_contexts) {
			prefetch_lists(writer->profile, i);
			put_context(&chunk, i);
		} else {
			put_proc(&chunk, i);
		}
		if (chunk.encoder.used >= FLUSH_SIZE)
			write_in_turn(&chunk, index);
	}
	write_in_turn(&chunk, index);
	turns_pass_on(&writer->turns);
	encoder_release(&chunk.encoder);
	proc_view_release(&chunk.room);
}

static void make_extension(void *state)
{
	struct writer *writer = state;
	extension_make(writer->profile, writer->sections);
}

static void writer_release(struct writer *writer)
{
	FOR_EACH(layout, writer->layouts)
		free(layout->positions);
	arrfree(writer->layouts);
	arrfree(writer->empty_slots);
	arrfree(writer->chunks);
	encoder_release(&writer->encoder);
}

static struct error *too_large(struct error *cause)
{
	return cause ? error_wrap(cause, "the profile is too large to write") : NULL;
}

static struct error *check_limits(const struct writer *writer, uint64_t calls)
{
	const struct profile *profile = writer->profile;
	FOR_EACH(proc, profile->procs)
		TRY(limit_check(LIMIT_INLINING, proc_inlining_depth(proc)));
	TRY(limit_check(LIMIT_PROCS, arrlenu(profile->procs)));
	TRY(limit_check(LIMIT_SITES, arrlenu(writer->empty_slots) / EMPTY_SLOT_SIZE));
	TRY(limit_check(LIMIT_CONTEXTS, arrlenu(profile->contexts)));
	TRY(limit_check(LIMIT_CALLS, calls));
	return limit_check(LIMIT_EVENTS, arrlenu(profile->events));
}

static struct error *write_file(struct writer *writer)
{
	lay_out(writer);
	choose_events(writer);
	struct call_totals totals = survey_calls(writer);
	TRY(too_large(check_limits(writer, totals.count)));
	put_header(writer, totals);
	parallel_beside(make_extension, arrlenu(writer->chunks), write_chunk, writer);
	put_byte(&writer->encoder, TAG_END);
	extension_write(writer->sections, &writer->encoder);
	errno = writer->encoder.os_error;
	if (errno)
		return error_from_errno("cannot write the profile");
	return too_large(limit_check(LIMIT_FILE_SIZE, writer->encoder.flushed));
}

struct error *deep_write(const struct profile *profile, FILE *out)
{
	struct writer writer = {
		.profile = profile,
		.encoder = { .out = out },
		.coverage = profile->coverage == COVERAGE_ONCE ? COVERAGE_NONE : profile->coverage,
		.turns = TURNS_BEGIN,
	};
	struct error *error = write_file(&writer);
	writer_release(&writer);
	return error;
}

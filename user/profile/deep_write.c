/*
 * Writes Mercury's part of the file. A procedure's id is its index plus 1, and so is a context's;
 * call sites and calls are numbered as they come. The format wants every count and every slot of
 * every context, nearly all of them empty, so the gaps are filled by memset and memcpy.
 */
#include "profile/deep.h"

#include "base/parallel.h"
#include "profile/extension.h"
#include "profile/format.h"
#include "profile/index.h"
#include "profile/limits.h"
#include "profile/packed.h"

#include <errno.h>
#include <string.h>

enum {
	FLUSH_SIZE = 1 << 17,
	PREFETCHED = 8,
	EMPTY_SLOT_SIZE = 2, /* The kind, and a 0. */
	NANOSECONDS = 1000000000,
	DEFAULT_TICKS_PER_SECOND = 100,
};

/* How a procedure appears in the file. */
struct layout {
	uint32_t first_site;  /* Among all procedures' sites. */
	uint32_t point_count; /* Without the unmeasured. */
	uint32_t *positions;  /* Of each point among those; NULL if none is left out. */
};

struct writer {
	const struct profile *profile;
	struct encoder encoder;
	enum coverage coverage;
	struct layout *layouts;
	uint8_t *empty_slots;	  /* One for each site. */
	uint32_t events[METRICS]; /* The event that fills each metric, or NO_INDEX. */
	uint32_t allocations;	  /* These two events add to Mercury's metrics of the heap. */
	uint32_t bytes;
	uint64_t calls_written;
	struct encoder sections[SECTION_LIMIT];
	struct proc room; /* For a packed one. */
};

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

static uint8_t *empty_slot(const struct writer *writer, uint32_t proc, uint32_t site)
{
	return writer->empty_slots +
	       (size_t)EMPTY_SLOT_SIZE * (writer->layouts[proc].first_site + site);
}

/* A normal slot holds one call, of the site's callee. A site that had others is written as open. */
static void widen_crowded_slots(struct writer *writer, const struct context *context)
{
	const struct profile *profile = writer->profile;
	FOR_EACH(call, context->callees) {
		uint8_t *kind = empty_slot(writer, context->proc, call->site);
		uint32_t expected = profile->procs[context->proc].sites[call->site].callee;
		bool is_second = call != context->callees && call[-1].site == call->site;
		if (*kind == DEEP_CALL_NORMAL &&
		    (is_second || profile->contexts[call->callee].proc != expected))
			*kind = DEEP_CALL_HIGHER_ORDER;
	}
}

static void lay_out(struct writer *writer)
{
	FOR_EACH(proc, writer->profile->procs) {
		struct layout layout = { .first_site =
						 arrlenu(writer->empty_slots) / EMPTY_SLOT_SIZE };
		lay_out_points(proc, &layout);
		arrput(writer->layouts, layout);
		FOR_EACH(site, proc->sites) {
			arrput(writer->empty_slots, deep_kind_of(site));
			arrput(writer->empty_slots, 0);
		}
	}
	FOR_EACH(context, writer->profile->contexts)
		widen_crowded_slots(writer, context);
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
	if (!profile->procs[callee->proc].mercury.module)
		metrics[METRIC_CALL_SEQS] = call->count;
}

/* Returns the number of calls in the file. */
static uint64_t measure_all_calls(const struct writer *writer, uint64_t totals[METRICS])
{
	uint64_t count = 0, metrics[METRICS];
	FOR_EACH(context, writer->profile->contexts) {
		FOR_EACH(call, context->callees) {
			measure_call(writer, context - writer->profile->contexts, call, metrics);
			totals[METRIC_QUANTA] =
				count_add(totals[METRIC_QUANTA], metrics[METRIC_QUANTA]);
			totals[METRIC_CALL_SEQS] =
				count_add(totals[METRIC_CALL_SEQS], metrics[METRIC_CALL_SEQS]);
			count++;
		}
	}
	return count;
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

static void put_header(struct writer *writer)
{
	static const char magic[] = DEEP_MAGIC "8\n";
	struct encoder *encoder = &writer->encoder;
	uint64_t totals[METRICS] = { 0 };
	put_bytes(encoder, magic, sizeof(magic) - 1);
	put_string(encoder, writer->profile->program);
	put_fixed(encoder,
		  sizeof(uint64_t) | FLAG_CANONICAL | writer->coverage << FLAG_COVERAGE_SHIFT);
	put_fixed(encoder, measure_all_calls(writer, totals));
	put_fixed(encoder, arrlenu(writer->empty_slots) / EMPTY_SLOT_SIZE);
	put_fixed(encoder, arrlenu(writer->profile->contexts));
	put_fixed(encoder, arrlenu(writer->profile->procs));
	put_clock(writer);
	put_num(encoder, totals[METRIC_QUANTA]);
	put_num(encoder, totals[METRIC_CALL_SEQS]);
	put_num(encoder, ROOT_CONTEXT + 1);
}

static void put_mercury_label(struct encoder *encoder, const struct proc *proc)
{
	put_byte(encoder, proc->mercury.kind);
	if (proc->mercury.kind == LABEL_SPECIAL)
		put_string(encoder, proc->mercury.type);
	put_string(encoder, proc->mercury.declaring_module);
	put_string(encoder, proc->mercury.module);
	put_string(encoder, proc->name);
	put_num(encoder, proc->mercury.arity);
	put_num(encoder, proc->mercury.mode);
}

/* Native code is a predicate of no arguments, in a module named after its file. */
static void put_native_label(struct encoder *encoder, const char *name, const char *file)
{
	const char *stem = basename(file), *dot = strrchr(stem, '.');
	size_t length = dot && dot != stem ? (size_t)(dot - stem) : strlen(stem);
	put_byte(encoder, 0);
	put_text(encoder, stem, length);
	put_text(encoder, stem, length);
	put_string(encoder, name);
	put_num(encoder, 0);
	put_num(encoder, 0);
}

static char *append_step(char *end, char letter, uint32_t number)
{
	char digits[10];
	int count = 0;
	do
		digits[count++] = (char)('0' + number % 10);
	while (number /= 10);
	*end++ = letter;
	while (count)
		*end++ = digits[--count];
	return end;
}

/* Where a walk over a procedure's points stands. */
struct goal {
	uint32_t number; /* Of the latest block or marker. */
	uint32_t block;	 /* The number of the block that owns the next arms. */
	uint32_t arm;	 /* From 1; 0 for another kind of point. */
	uint32_t arm_count;
};

static void advance_goal(struct goal *goal, const struct point *point, const struct point *end)
{
	if (point->kind != POINT_ARM) {
		goal->number++;
		goal->arm = 0;
		if (point->kind == POINT_BLOCK)
			goal->block = goal->number;
	} else if (goal->arm++ == 0) {
		goal->block = goal->block ?: goal->number;
		for (goal->arm_count = 0; point != end && point->kind == POINT_ARM; point++)
			goal->arm_count++;
	}
}

static void put_goal_path(struct encoder *encoder, const struct goal *goal, bool is_switch)
{
	char path[48];
	char *end = append_step(path, 'c', goal->arm ? goal->block : goal->number);
	*end++ = ';';
	if (goal->arm) {
		if (goal->arm_count == 2 && !is_switch)
			*end++ = goal->arm == 1 ? 'e' : 't';
		else
			end = append_step(append_step(end, 's', goal->arm), '-', goal->arm_count);
		*end++ = ';';
	}
	put_text(encoder, path, end - path);
}

static void put_points(struct writer *writer, const struct proc *proc, uint32_t count)
{
	struct encoder *encoder = &writer->encoder;
	struct goal goal = { 0 };
	put_num(encoder, count);
	FOR_EACH(point, proc->points) {
		advance_goal(&goal, point, point_end);
		if (point->unmeasured)
			continue;
		if (point->goal_path)
			put_string(encoder, point->goal_path);
		else
			put_goal_path(encoder, &goal, point->is_switch);
		put_num(encoder, point->kind == POINT_ARM);
		if (writer->coverage == COVERAGE_STATIC)
			put_num(encoder, point->count);
	}
}

static void put_proc(struct writer *writer, uint32_t index)
{
	struct encoder *encoder = &writer->encoder;
	const struct proc *proc = &writer->profile->procs[index];
	const struct layout *layout = &writer->layouts[index];
	const char *file = proc_file_name(writer->profile, proc);
	put_byte(encoder, TAG_PROC_STATIC);
	put_num(encoder, index + 1);
	if (proc->mercury.module && index != ROOT_PROC)
		put_mercury_label(encoder, proc);
	else
		put_native_label(encoder, index == ROOT_PROC ? ROOT_NAME : proc->name, file);
	put_string(encoder, file);
	put_num(encoder, proc->line);
	put_byte(encoder, proc->exported);
	put_num(encoder, arrlenu(proc->sites));
	for (size_t i = 0; i < arrlenu(proc->sites); i++)
		put_num(encoder, layout->first_site + i + 1);
	if (writer->coverage != COVERAGE_NONE)
		put_points(writer, proc_view(proc, PART_POINTS, &writer->room),
			   layout->point_count);
}

static void put_sites(struct writer *writer, uint32_t proc)
{
	struct encoder *encoder = &writer->encoder;
	const struct call_site *sites = writer->profile->procs[proc].sites;
	for (size_t i = 0; i < arrlenu(sites); i++) {
		uint8_t kind = *empty_slot(writer, proc, i);
		put_byte(encoder, TAG_CALL_SITE_STATIC);
		put_num(encoder, writer->layouts[proc].first_site + i + 1);
		put_byte(encoder, kind);
		if (kind == DEEP_CALL_NORMAL) {
			put_num(encoder, sites[i].callee + 1);
			put_string(encoder, sites[i].type_subst);
		}
		put_num(encoder, sites[i].place.line);
		put_string(encoder, sites[i].goal_path);
	}
}

static void put_counts(struct writer *writer, const struct context *context)
{
	const struct layout *layout = &writer->layouts[context->proc];
	uint32_t next = 0;
	put_num(&writer->encoder, layout->point_count);
	FOR_EACH(count, context->counts) {
		uint32_t position =
			layout->positions ? layout->positions[count->point] : count->point;
		put_zeros(&writer->encoder, position - next);
		put_num(&writer->encoder, count->value);
		next = position + 1;
	}
	put_zeros(&writer->encoder, layout->point_count - next);
}

static void put_empty_slots(struct writer *writer, uint32_t proc, uint32_t from, uint32_t to)
{
	put_bytes(&writer->encoder, empty_slot(writer, proc, from),
		  (size_t)EMPTY_SLOT_SIZE * (to - from));
}

static void put_slots(struct writer *writer, const struct context *context)
{
	const struct call *calls = context->callees;
	uint32_t next = 0;
	for (size_t i = 0; i < arrlenu(calls);) {
		uint32_t site = calls[i].site;
		uint8_t kind = *empty_slot(writer, context->proc, site);
		put_empty_slots(writer, context->proc, next, site);
		put_byte(&writer->encoder, kind);
		while (i < arrlenu(calls) && calls[i].site == site)
			put_num(&writer->encoder, writer->calls_written + ++i);
		if (kind != DEEP_CALL_NORMAL)
			put_num(&writer->encoder, 0);
		next = site + 1;
	}
	put_empty_slots(writer, context->proc, next,
			arrlenu(writer->profile->procs[context->proc].sites));
}

static void put_call(struct writer *writer, uint32_t caller, const struct call *call)
{
	uint64_t metrics[METRICS], mask = 0;
	measure_call(writer, caller, call, metrics);
	for (int metric = 0; metric < METRICS; metric++)
		mask |= metrics[metric] ? deep_metrics[metric].bit : 0;
	put_byte(&writer->encoder, TAG_CALL_SITE_DYNAMIC);
	put_num(&writer->encoder, ++writer->calls_written);
	put_num(&writer->encoder, call->callee + 1);
	put_num(&writer->encoder, mask);
	for (int metric = 0; metric < METRICS; metric++)
		if (metrics[metric])
			put_num(&writer->encoder, metrics[metric]);
}

static void put_context(struct writer *writer, uint32_t index)
{
	const struct context *context = &writer->profile->contexts[index];
	put_byte(&writer->encoder, TAG_PROC_DYNAMIC);
	put_num(&writer->encoder, index + 1);
	put_num(&writer->encoder, context->proc + 1);
	put_num(&writer->encoder, arrlenu(writer->profile->procs[context->proc].sites));
	if (writer->coverage == COVERAGE_DYNAMIC)
		put_counts(writer, context);
	put_slots(writer, context);
	FOR_EACH(call, context->callees)
		put_call(writer, index, call);
}

static void flush_when_full(struct encoder *encoder)
{
	if (encoder->used >= FLUSH_SIZE)
		encoder_flush(encoder);
}

static void prefetch_lists(const struct context *context)
{
	if (context->counts)
		__builtin_prefetch(stbds_header(context->counts));
	if (context->callees)
		__builtin_prefetch(stbds_header(context->callees));
	__builtin_prefetch(context->counts);
}

static void put_items(struct writer *writer)
{
	for (size_t i = 0; i < arrlenu(writer->profile->procs); i++) {
		put_proc(writer, i);
		put_sites(writer, i);
		flush_when_full(&writer->encoder);
	}
	for (size_t i = 0; i < arrlenu(writer->profile->contexts); i++) {
		/* Their lists lie in the order in which they were made, far apart. */
		if (i + PREFETCHED < arrlenu(writer->profile->contexts))
			prefetch_lists(&writer->profile->contexts[i + PREFETCHED]);
		put_context(writer, i);
		flush_when_full(&writer->encoder);
	}
	put_byte(&writer->encoder, TAG_END);
}

static void writer_release(struct writer *writer)
{
	FOR_EACH(layout, writer->layouts)
		free(layout->positions);
	arrfree(writer->layouts);
	arrfree(writer->empty_slots);
	proc_view_release(&writer->room);
	encoder_release(&writer->encoder);
}

static struct error *too_large(struct error *cause)
{
	return cause ? error_wrap(cause, "the profile is too large to write") : NULL;
}

static struct error *check_limits(const struct profile *profile)
{
	uint64_t sites = 0, calls = 0;
	FOR_EACH(proc, profile->procs) {
		TRY(limit_check(LIMIT_INLINING, proc_inlining_depth(proc)));
		sites += arrlenu(proc->sites);
	}
	FOR_EACH(context, profile->contexts)
		calls += arrlenu(context->callees);
	TRY(limit_check(LIMIT_PROCS, arrlenu(profile->procs)));
	TRY(limit_check(LIMIT_SITES, sites));
	TRY(limit_check(LIMIT_CONTEXTS, arrlenu(profile->contexts)));
	TRY(limit_check(LIMIT_CALLS, calls));
	return limit_check(LIMIT_EVENTS, arrlenu(profile->events));
}

/* The extension is made in memory meanwhile. */
static void write_half(void *state, size_t half)
{
	struct writer *writer = state;
	if (half) {
		extension_make(writer->profile, writer->sections);
		return;
	}
	lay_out(writer);
	choose_events(writer);
	put_header(writer);
	put_items(writer);
}

static struct error *write_file(const struct profile *profile, FILE *out)
{
	struct writer writer = {
		.profile = profile,
		.encoder = { .out = out },
		.coverage = profile->coverage == COVERAGE_ONCE ? COVERAGE_NONE : profile->coverage,
	};
	parallel_for_few(2, write_half, &writer);
	extension_write(writer.sections, &writer.encoder);
	writer_release(&writer);
	errno = writer.encoder.os_error;
	if (errno)
		return error_from_errno("cannot write the profile");
	return too_large(limit_check(LIMIT_FILE_SIZE, writer.encoder.flushed));
}

struct error *deep_write(const struct profile *profile, FILE *out)
{
	TRY(too_large(check_limits(profile)));
	return write_file(profile, out);
}

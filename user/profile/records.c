/* Tables grow as their items are read, so what a header claims allocates nothing. */
#include "profile/records.h"

#include "profile/limits.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

struct error *error_damaged(struct error *cause)
{
	if (!cause)
		return NULL;
	AUTO(error_free) struct error *owned = cause;
	return error_new("damaged profile (%s); record it again or fetch a whole copy",
			 owned->message);
}

static struct error *parse_version(struct cursor *cursor, unsigned *version)
{
	enum {
		MOST_DIGITS = 9
	};
	if (!cursor_left(cursor))
		return error_new("the file is empty; record a profile with `covtrace PROGRAM`");
	bool has_magic = cursor_accept(cursor, DEEP_MAGIC);
	int digits = 0;
	for (; digits < MOST_DIGITS && cursor_left(cursor) && isdigit(*cursor->at); digits++)
		*version = *version * 10 + cursor_byte(cursor) - '0';
	if (!has_magic || !digits || !cursor_accept(cursor, "\n"))
		return error_new("not a Deep.data profile, or its first line is damaged; record "
				 "one with `covtrace PROGRAM`");
	if (*version < 7 || *version > 9)
		return error_new("Deep.data version %u is unknown; covtrace reads 7, 8 and 9",
				 *version);
	return NULL;
}

static void parse_flags(struct cursor *cursor, struct records *records)
{
	uint64_t flags = cursor_fixed(cursor);
	int shift = records->version == 7 ? 10 : FLAG_COVERAGE_SHIFT;
	uint64_t coverage = flags >> shift & 3;
	records->word_size = flags & 0xff;
	if (flags & ~(0x3ffULL | 3ULL << shift) || coverage > COVERAGE_DYNAMIC)
		cursor_fail(cursor, "the flags are unknown");
	else
		records->coverage = coverage;
}

struct slice parse_string(struct cursor *cursor)
{
	uint64_t size = cursor_num(cursor, COUNT_MAX);
	return cursor_take(cursor, limit_apply(LIMIT_STRING_SIZE, size, cursor));
}

/* With a failed cursor this gives 0, which no table is indexed by. */
static uint32_t parse_id(struct cursor *cursor, uint32_t most)
{
	uint32_t id = cursor_num(cursor, most);
	if (!id)
		cursor_fail(cursor, "an id is 0");
	return id;
}

static void parse_header(struct cursor *cursor, struct records *records)
{
	records->program = parse_string(cursor);
	parse_flags(cursor, records);
	records->max_call = limit_apply(LIMIT_CALLS, cursor_fixed(cursor), cursor);
	records->max_site = limit_apply(LIMIT_SITES, cursor_fixed(cursor), cursor);
	records->max_context = limit_apply(LIMIT_CONTEXTS, cursor_fixed(cursor), cursor);
	records->max_proc = limit_apply(LIMIT_PROCS, cursor_fixed(cursor), cursor);
	records->ticks_per_second = cursor_num(cursor, COUNT_MAX);
	records->instrumentation_quanta = cursor_num(cursor, COUNT_MAX);
	records->user_quanta = cursor_num(cursor, COUNT_MAX);
	records->call_seqs = cursor_num(cursor, COUNT_MAX);
	records->root = parse_id(cursor, records->max_context);
}

static void parse_site(struct cursor *cursor, struct records *records)
{
	struct site_record site = { .id = parse_id(cursor, records->max_site) };
	site.kind = cursor_num(cursor, DEEP_CALL_KINDS - 1);
	if (site.kind == DEEP_CALL_NORMAL) {
		site.callee = cursor_num(cursor, records->max_proc);
		site.type_subst = parse_string(cursor);
	}
	if (records->version >= 9)
		site.file = parse_string(cursor);
	site.line = cursor_num(cursor, UINT32_MAX);
	site.goal_path = parse_string(cursor);
	arrput(records->sites, site);
}

static void parse_call(struct cursor *cursor, struct records *records)
{
	struct call_record call = { .id = parse_id(cursor, records->max_call) };
	call.callee = parse_id(cursor, records->max_context);
	uint64_t mask = cursor_num(cursor, 0x1ff);
	if (mask & 1)
		cursor_fail(cursor, "a call has an unknown metric");
	for (int metric = 0; metric < METRICS; metric++)
		if (mask & deep_metrics[metric].bit)
			call.metrics[metric] = cursor_num(cursor, COUNT_MAX);
	arrput(records->calls, call);
}

static void parse_label(struct cursor *cursor, struct proc_record *proc)
{
	proc->label_kind = cursor_num(cursor, LABEL_SPECIAL);
	if (proc->label_kind == LABEL_SPECIAL)
		proc->type = parse_string(cursor);
	proc->declaring_module = parse_string(cursor);
	proc->module = parse_string(cursor);
	proc->name = parse_string(cursor);
	proc->arity = cursor_num(cursor, UINT32_MAX);
	proc->mode = cursor_num(cursor, UINT32_MAX);
}

static void parse_points(struct cursor *cursor, enum coverage coverage, struct proc_record *proc)
{
	uint32_t count = cursor_count(cursor);
	arrsetcap(proc->points, MIN(count, UINT16_MAX));
	for (uint32_t left = count; left && !cursor->problem; left--) {
		struct point_record point = { .goal_path = parse_string(cursor) };
		point.is_arm = cursor_num(cursor, 1);
		if (coverage == COVERAGE_STATIC)
			point.count = cursor_num(cursor, COUNT_MAX);
		arrput(proc->points, point);
	}
}

static void parse_proc(struct cursor *cursor, struct records *records)
{
	struct proc_record proc = { .id = parse_id(cursor, records->max_proc) };
	parse_label(cursor, &proc);
	proc.file = parse_string(cursor);
	proc.line = cursor_num(cursor, UINT32_MAX);
	proc.exported = cursor_byte(cursor);
	for (uint32_t left = cursor_count(cursor); left && !cursor->problem; left--)
		arrput(proc.sites, parse_id(cursor, records->max_site));
	if (records->coverage != COVERAGE_NONE)
		parse_points(cursor, records->coverage, &proc);
	arrput(records->procs, proc);
}

enum {
	ZEROS = 8
};

/* Most counts are 0. */
static bool skip_zeros(struct cursor *cursor)
{
	bool are_next =
		cursor_left(cursor) >= ZEROS && !memcmp(cursor->at, (uint8_t[ZEROS]){ 0 }, ZEROS);
	cursor->at += are_next ? ZEROS : 0;
	return are_next;
}

static void parse_counts(struct cursor *cursor, struct context_record *context)
{
	context->point_count = cursor_count(cursor);
	for (uint32_t i = 0; i < context->point_count && !cursor->problem; i++) {
		while (context->point_count - i > ZEROS && skip_zeros(cursor))
			i += ZEROS;
		struct count count = { i, cursor_num(cursor, COUNT_MAX) };
		if (count.value)
			arrput(context->counts, count);
	}
}

static void parse_context(struct cursor *cursor, struct records *records)
{
	struct context_record context = { .id = parse_id(cursor, records->max_context) };
	context.proc = parse_id(cursor, records->max_proc);
	context.slot_count = cursor_count(cursor);
	if (records->coverage == COVERAGE_DYNAMIC)
		parse_counts(cursor, &context);
	for (uint32_t site = 0; site < context.slot_count && !cursor->problem; site++) {
		bool holds_many = cursor_num(cursor, DEEP_CALL_KINDS - 1) != DEEP_CALL_NORMAL;
		struct call slot = { .site = site };
		do {
			slot.callee = cursor_num(cursor, records->max_call);
			if (slot.callee)
				arrput(context.slots, slot);
		} while (slot.callee && holds_many);
	}
	arrput(records->contexts, context);
}

static bool has_surplus(const struct records *records)
{
	return arrlenu(records->calls) > records->max_call ||
	       arrlenu(records->sites) > records->max_site ||
	       arrlenu(records->contexts) > records->max_context ||
	       arrlenu(records->procs) > records->max_proc;
}

static void parse_items(struct cursor *cursor, struct records *records)
{
	static void (*const parsers[])(struct cursor *, struct records *) = {
		[TAG_CALL_SITE_STATIC] = parse_site,
		[TAG_CALL_SITE_DYNAMIC] = parse_call,
		[TAG_PROC_STATIC] = parse_proc,
		[TAG_PROC_DYNAMIC] = parse_context,
	};
	while (cursor_left(cursor)) {
		uint8_t tag = cursor_byte(cursor);
		if (tag == TAG_END)
			return;
		if (tag < COUNT_OF(parsers))
			parsers[tag](cursor, records);
		else
			cursor_fail(cursor, "an item has an unknown tag");
		if (has_surplus(records))
			cursor_fail(cursor, "there are more items than the header claims");
	}
}

/* Every record starts with its id. */
static int compare_ids(const void *a, const void *b)
{
	return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

static bool ids_count_up(const char *items, size_t size, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (*(const uint32_t *)(items + i * size) != i + 1)
			return false;
	return true;
}

static struct error *sort_by_id(void *items, size_t size, uint32_t expected, const char *what)
{
	size_t count = arrlenu(items);
	if (count != expected)
		return error_new("it holds %zu of its %" PRIu32 " %s", count, expected, what);
	if (ids_count_up(items, size, count))
		return NULL;
	array_sort(items, count, size, compare_ids);
	return ids_count_up(items, size, count) ? NULL : error_new("two %s have one id", what);
}

static struct error *parse_body(struct cursor *cursor, struct records *records)
{
	parse_header(cursor, records);
	parse_items(cursor, records);
	TRY(cursor_error(cursor));
	TRY(sort_by_id(records->procs, sizeof(*records->procs), records->max_proc, "procedures"));
	TRY(sort_by_id(records->sites, sizeof(*records->sites), records->max_site, "call sites"));
	TRY(sort_by_id(records->contexts, sizeof(*records->contexts), records->max_context,
		       "contexts"));
	return sort_by_id(records->calls, sizeof(*records->calls), records->max_call, "calls");
}

struct error *records_parse(const uint8_t *bytes, size_t size, struct records **out)
{
	AUTO(records_free) struct records *records = xcalloc(1, sizeof(*records));
	struct cursor cursor = cursor_over(bytes, size);
	TRY(parse_version(&cursor, &records->version));
	struct error *error = parse_body(&cursor, records);
	if (error && records->version == 7 && records->coverage == COVERAGE_NONE)
		return error_wrap(error,
				  "damaged, or a version 7 file with static coverage, which "
				  "its flags fail to record; profile again with a newer Mercury");
	TRY(error_damaged(error));
	*out = TAKE(records);
	return NULL;
}

void records_free(struct records *records)
{
	if (!records)
		return;
	FOR_EACH(proc, records->procs) {
		arrfree(proc->sites);
		arrfree(proc->points);
	}
	FOR_EACH(context, records->contexts) {
		arrfree(context->counts);
		arrfree(context->slots);
	}
	arrfree(records->procs);
	arrfree(records->sites);
	arrfree(records->contexts);
	arrfree(records->calls);
	free(records);
}

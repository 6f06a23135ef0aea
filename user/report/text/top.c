/*
 * Functions are ranked by the cost of their own code. What untraced code cost is ranked apart, by
 * caller: otherwise every thin wrapper of malloc would outrank the functions that do the work.
 */
#include "report/text/top.h"

#include "base/demangle.h"
#include "report/model/addresses.h"
#include "report/model/costs.h"
#include "report/model/names.h"
#include "report/text/table.h"

#include <inttypes.h>

/* A function, or a bucket of addresses with the function and line of its busiest one. */
struct entry {
	uint32_t object;
	uint32_t proc;
	uint64_t vaddr; /* 0 if it is not known. */
	uint64_t own;
	uint64_t with_callees;
	bool is_untraced; /* It stands for the untraced code that is called from there. */
};

struct ranking {
	const struct profile *profile;
	const struct top_options *options;
	struct names *names;
	bool *ignored; /* For each procedure. */
	uint64_t total;
	uint64_t ignored_total;
	uint64_t untraced_total;
	struct entry *entries;
	struct entry *callers; /* Of untraced code. */
};

static bool *match_ignored(const struct profile *profile, const char **patterns)
{
	bool *ignored = xcalloc(arrlenu(profile->procs), sizeof(*ignored));
	FOR_EACH(proc, profile->procs)
		FOR_EACH(pattern, patterns)
			ignored[proc - profile->procs] |= symbol_matches(proc->name, *pattern);
	return ignored;
}

static uint64_t total_of(const struct profile *profile, uint32_t by)
{
	AUTO(free) struct cost_sum *sums = costs_of_contexts(profile, by, NULL);
	return sums[ROOT_CONTEXT].total;
}

static void gather_functions(struct ranking *ranking)
{
	const struct profile *profile = ranking->profile;
	uint32_t by = ranking->options->by;
	AUTO(free) struct cost_sum *contexts = costs_of_contexts(profile, by, ranking->ignored);
	AUTO(free) struct cost_sum *procs = costs_of_procs(profile, contexts);
	ranking->total = contexts[ROOT_CONTEXT].total;
	if (ranking->options->ignored)
		ranking->ignored_total = total_of(profile, by) - ranking->total;
	for (size_t i = 0; i < arrlenu(profile->procs); i++) {
		struct cost_sum sum = procs[i];
		arrput(ranking->entries,
		       ((struct entry){ .proc = i,
					.own = sum.own,
					.with_callees = i == ROOT_PROC ? sum.own : sum.total }));
		arrput(ranking->callers, ((struct entry){ .proc = i,
							  .own = sum.untraced,
							  .with_callees = sum.untraced,
							  .is_untraced = true }));
		ranking->untraced_total = count_add(ranking->untraced_total, sum.untraced);
	}
}

static int compare_by_address(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;
	return COMPARE(a->is_untraced, b->is_untraced) ?: COMPARE(a->object, b->object) ?: COMPARE(a->vaddr, b->vaddr) ?: COMPARE(a->proc, b->proc);
}

/* Untraced code makes a bucket of its own for each call. */
static bool share_bucket(const struct entry *a, const struct entry *b, uint64_t size)
{
	if (!a->vaddr || !b->vaddr || a->is_untraced || b->is_untraced)
		return !compare_by_address(a, b);
	return a->object == b->object && a->vaddr / size == b->vaddr / size;
}

static void join_neighbours(struct entry *entries, uint64_t size)
{
	size_t kept = 0;
	for (size_t i = 0; i < arrlenu(entries);) {
		struct entry busiest = entries[i];
		uint64_t sum = 0;
		for (; i < arrlenu(entries) && share_bucket(&busiest, &entries[i], size); i++) {
			sum = count_add(sum, entries[i].own);
			if (entries[i].own > busiest.own)
				busiest = entries[i];
		}
		busiest.own = busiest.with_callees = sum;
		entries[kept++] = busiest;
	}
	arrtruncate(entries, kept);
}

/* A call counts at the first address of its callee. */
static void gather_buckets(struct ranking *ranking)
{
	arrclear(ranking->entries);
	arrclear(ranking->callers);
	FOR_EACH(context, ranking->profile->contexts) {
		const struct proc *proc = &ranking->profile->procs[context->proc];
		struct entry entry = { proc->object, context->proc, proc->vaddr, context->calls, 0,
				       false };
		if (ranking->ignored[context->proc])
			continue;
		if (ranking->options->by == BY_CALLS)
			arrput(ranking->entries, entry);
		FOR_EACH(cost, context->costs)
			if (cost->event == ranking->options->by)
				arrput(ranking->entries,
				       ((struct entry){ proc->object, context->proc, cost->vaddr,
							cost->value, 0, cost->is_untraced }));
	}
	ARRAY_SORT(ranking->entries, compare_by_address);
	join_neighbours(ranking->entries, 1);
	join_neighbours(ranking->entries, ranking->options->bucket_size);
}

static int compare_by_cost(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;
	return COMPARE(b->own, a->own) ?: COMPARE(b->with_callees, a->with_callees) ?: compare_by_address(a, b);
}

static void rank(const struct ranking *ranking, struct entry *entries)
{
	size_t kept = 0;
	FOR_EACH(entry, entries)
		if (entry->with_callees && entry->own >= ranking->options->minimum &&
		    !ranking->ignored[entry->proc])
			entries[kept++] = *entry;
	arrtruncate(entries, kept);
	ARRAY_SORT(entries, compare_by_cost);
}

static void add_cost(struct table *table, const struct ranking *ranking, uint64_t cost)
{
	table_add(table, costs_text(ranking->profile, ranking->options->by, cost).text);
	table_add(table, text_percent(cost, ranking->total).text);
}

static const char *name_of(const struct ranking *ranking, uint32_t proc)
{
	return proc == ROOT_PROC
		       ? "(outside the traced functions)"
		       : names_function(ranking->names, ranking->profile->procs[proc].name);
}

static void write_functions(const struct ranking *ranking, FILE *out)
{
	bool by_calls = ranking->options->by == BY_CALLS;
	AUTO(table_free) struct table *table = table_new("rrrrrll");
	table_add_all(table, (const char *[]){ by_calls ? "Calls" : "Own", "%", "With callees", "%",
					       "Calls", "Function", "Source" });
	for (size_t i = 0; i < rows_shown(arrlenu(ranking->entries), ranking->options->limit);
	     i++) {
		const struct entry *entry = &ranking->entries[i];
		const struct proc *proc = &ranking->profile->procs[entry->proc];
		add_cost(table, ranking, entry->own);
		add_cost(table, ranking, entry->with_callees);
		table_add(table, by_calls || entry->proc == ROOT_PROC
					 ? ""
					 : text_grouped(proc->calls).text);
		table_add(table, name_of(ranking, entry->proc));
		table_add(table, names_place(ranking->names, proc->file, proc->line));
	}
	table_write(table, out);
}

static void write_callers(const struct ranking *ranking, FILE *out)
{
	if (!arrlenu(ranking->callers))
		return;
	AUTO(table_free) struct table *table = table_new("rrll");
	table_add_all(table, (const char *[]){ "Untraced", "%", "Called by", "Source" });
	for (size_t i = 0; i < rows_shown(arrlenu(ranking->callers), ranking->options->limit);
	     i++) {
		const struct entry *entry = &ranking->callers[i];
		const struct proc *proc = &ranking->profile->procs[entry->proc];
		add_cost(table, ranking, entry->own);
		table_add(table, name_of(ranking, entry->proc));
		table_add(table, names_place(ranking->names, proc->file, proc->line));
	}
	fputc('\n', out);
	table_write(table, out);
	rows_write_rest(arrlenu(ranking->callers), ranking->options->limit, "caller", out);
}

static void write_buckets(const struct ranking *ranking, FILE *out)
{
	enum {
		BAR_WIDTH = 20
	};
	uint64_t size = ranking->options->bucket_size;
	AUTO(arrfree) struct code_address *addresses = addresses_new(ranking->profile);
	AUTO(table_free) struct table *table = table_new("rrlrll");
	table_add_all(table, (const char *[]){ "Own", "%", "", "Address", "Function", "Source" });
	for (size_t i = 0; i < rows_shown(arrlenu(ranking->entries), ranking->options->limit);
	     i++) {
		const struct entry *entry = &ranking->entries[i];
		const struct code_address *code =
			addresses_find(addresses, entry->object, entry->vaddr);
		double share = (double)entry->own / (double)ranking->entries[0].own;
		add_cost(table, ranking, entry->own);
		table_addf(table, "%.*s", 1 + (int)(share * (BAR_WIDTH - 1)),
			   "####################");
		if (entry->vaddr && !entry->is_untraced)
			table_addf(table, "0x%" PRIx64, entry->vaddr / size * size);
		else
			table_add(table, entry->object == NO_INDEX ? "-" : "untraced, from");
		table_add(table, name_of(ranking, code ? code->proc : entry->proc));
		table_add(table,
			  code ? names_place(ranking->names, code->place.file, code->place.line)
			       : "");
	}
	table_write(table, out);
}

static void write_heading(const struct ranking *ranking, FILE *out)
{
	const struct profile *profile = ranking->profile;
	uint32_t by = ranking->options->by;
	text_write(costs_name(profile, by), out);
	fprintf(out, ": %s", costs_text(profile, by, ranking->total).text);
	if (ranking->untraced_total)
		fprintf(out, ", with %s in untraced code",
			costs_text(profile, by, ranking->untraced_total).text);
	if (ranking->ignored_total)
		fprintf(out, ", without %s ignored",
			costs_text(profile, by, ranking->ignored_total).text);
	if (by != BY_CALLS && profile->events[by].instrumentation)
		fprintf(out, "; counting took another %s",
			costs_text(profile, by, profile->events[by].instrumentation).text);
	fputs(arrlenu(ranking->entries) ? "\n\n" : "\n", out);
}

void top_write(const struct view *view, const struct top_options *options, FILE *out)
{
	AUTO(names_free) struct names *names = names_new(view->profile, view->options);
	AUTO(free) bool *ignored = match_ignored(view->profile, options->ignored);
	struct ranking ranking = { view->profile, options, names, .ignored = ignored };
	gather_functions(&ranking);
	if (options->bucket_size)
		gather_buckets(&ranking);
	rank(&ranking, ranking.entries);
	rank(&ranking, ranking.callers);
	write_heading(&ranking, out);
	(options->bucket_size ? write_buckets : write_functions)(&ranking, out);
	rows_write_rest(arrlenu(ranking.entries), options->limit, "row", out);
	write_callers(&ranking, out);
	arrfree(ranking.entries);
	arrfree(ranking.callers);
}

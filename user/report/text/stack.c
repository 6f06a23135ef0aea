#include "report/text/stack.h"

#include "base/text.h"
#include "report/model/cycles.h"
#include "report/model/names.h"
#include "report/text/table.h"

#include <inttypes.h>
#include <sys/param.h>

struct usage {
	const struct proc *proc;
	uint64_t bytes;
	uint64_t deepest;
};

static uint64_t bytes_of(const struct proc *proc)
{
	uint64_t bytes;
	return __builtin_mul_overflow(proc->calls, proc->frame_size, &bytes) ? COUNT_MAX : bytes;
}

struct stack_totals stack_totals_of(const struct profile *profile)
{
	struct stack_totals totals = { 0 };
	FOR_EACH(proc, profile->procs) {
		totals.frames = count_add(totals.frames, proc->calls);
		totals.bytes = count_add(totals.bytes, bytes_of(proc));
	}
	AUTO(cycles_free) struct cycle *cycles = cycles_new(profile);
	FOR_EACH(cycle, cycles) {
		totals.cycle_entries = count_add(totals.cycle_entries, cycle->entries);
		totals.recursive_calls = count_add(totals.recursive_calls, cycle->recursive_calls);
	}
	return totals;
}

static void write_totals(const struct profile *profile, FILE *out)
{
	struct stack_totals totals = stack_totals_of(profile);
	fprintf(out, "Frames created: %s\n", text_grouped(totals.frames).text);
	if (totals.bytes)
		fprintf(out, "Total size:     %s bytes\nMean size:      %.1f bytes\n",
			text_grouped(totals.bytes).text,
			(double)totals.bytes / (double)totals.frames);
	else
		fputs("Total size:     not measured\n", out);
	if (profile->max_stack_bytes)
		fprintf(out, "Deepest stack:  %s bytes\n",
			text_grouped(profile->max_stack_bytes).text);
	else
		fputs("Deepest stack:  not measured\n", out);
}

static int compare_usages(const void *left, const void *right)
{
	const struct usage *a = left, *b = right;
	return COMPARE(b->bytes, a->bytes) ?: COMPARE(b->proc->calls, a->proc->calls) ?: COMPARE(a->proc, b->proc);
}

static struct usage *usages_new(const struct profile *profile)
{
	AUTO(free) uint64_t *deepest = xcalloc(arrlenu(profile->procs), sizeof(*deepest));
	FOR_EACH(context, profile->contexts)
		deepest[context->proc] = MAX(deepest[context->proc], context->stack_bytes);
	struct usage *usages = NULL;
	FOR_EACH(proc, profile->procs)
		if (proc->calls)
			arrput(usages, ((struct usage){ proc, bytes_of(proc),
							deepest[proc - profile->procs] }));
	ARRAY_SORT(usages, compare_usages);
	return usages;
}

static void write_functions(const struct profile *profile, struct names *names, uint64_t limit,
			    FILE *out)
{
	AUTO(arrfree) struct usage *usages = usages_new(profile);
	AUTO(table_free) struct table *table = table_new("rrrrll");
	table_add_all(table, (const char *[]){ "Frames", "Frame size", "Total bytes",
					       "Deepest stack", "Function", "Source" });
	for (size_t i = 0; i < rows_shown(arrlenu(usages), limit); i++) {
		const struct proc *proc = usages[i].proc;
		table_add(table, text_grouped(proc->calls).text);
		table_add(table, proc->frame_size ? text_grouped(proc->frame_size).text : "");
		table_add(table, proc->frame_size ? text_grouped(usages[i].bytes).text : "");
		table_add(table, usages[i].deepest ? text_grouped(usages[i].deepest).text : "");
		table_add(table, names_function(names, proc->name));
		table_add(table, names_place(names, proc->file, proc->line));
	}
	fputs(usages ? "\n" : "", out);
	table_write(table, out);
	rows_write_rest(arrlenu(usages), limit, "function", out);
}

static int compare_cycles(const void *left, const void *right)
{
	const struct cycle *a = left, *b = right;
	return COMPARE(b->recursive_calls, a->recursive_calls) ?: COMPARE(a->proc, b->proc);
}

static int compare_members(const void *a, const void *b)
{
	return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

static void add_members(struct table *table, const struct profile *profile, struct names *names,
			struct cycle *cycle)
{
	size_t others = 0;
	ARRAY_SORT(cycle->members, compare_members);
	FOR_EACH(member, cycle->members)
		others += member == cycle->members || member[-1] != *member;
	const char *name = names_function(names, profile->procs[cycle->proc].name);
	if (others > 1)
		table_addf(table, "%s, through %zu other functions", name, others);
	else if (others)
		table_addf(table, "%s, through %s", name,
			   names_function(names, profile->procs[cycle->members[0]].name));
	else
		table_add(table, name);
}

static void write_cycles(const struct profile *profile, struct names *names, uint64_t limit,
			 FILE *out)
{
	AUTO(cycles_free) struct cycle *cycles = cycles_new(profile);
	ARRAY_SORT(cycles, compare_cycles);
	size_t count = 0;
	FOR_EACH(cycle, cycles)
		count += cycle->recursive_calls > 0;
	AUTO(table_free) struct table *table = table_new("rrrl");
	table_add_all(table,
		      (const char *[]){ "Entries", "Recursive calls", "Mean depth", "Cycle" });
	for (size_t i = 0; i < rows_shown(count, limit); i++) {
		table_add(table, text_grouped(cycles[i].entries).text);
		table_add(table, text_grouped(cycles[i].recursive_calls).text);
		if (cycles[i].entries)
			table_addf(table, "%.1f",
				   1 + (double)cycles[i].recursive_calls /
						   (double)cycles[i].entries);
		else
			table_add(table, "-");
		add_members(table, profile, names, &cycles[i]);
	}
	fputs(count ? "\n" : "\nNo recursion.\n", out);
	table_write(table, out);
	rows_write_rest(count, limit, "cycle", out);
	if (count)
		fputs("\nThe mean depth is an upper bound where one call recurses more than "
		      "once.\n",
		      out);
}

void stack_write(const struct view *view, uint64_t limit, FILE *out)
{
	AUTO(names_free) struct names *names = names_new(view->profile, view->options);
	write_totals(view->profile, out);
	write_functions(view->profile, names, limit, out);
	write_cycles(view->profile, names, limit, out);
}

void stack_write_record(const struct profile *profile, FILE *out)
{
	struct stack_totals totals = stack_totals_of(profile);
	fputs("{\"program\": ", out);
	text_write_json(profile->program, out);
	fputs(", \"build_ids\": [", out);
	FOR_EACH(object, profile->objects) {
		fputs(object == profile->objects ? "" : ", ", out);
		text_write_json(object->build_id ?: "", out);
	}
	fprintf(out, "], \"frames\": %" PRIu64, totals.frames);
	if (totals.bytes)
		fprintf(out, ", \"bytes\": %" PRIu64, totals.bytes);
	if (profile->max_stack_bytes)
		fprintf(out, ", \"max_bytes\": %" PRIu64, profile->max_stack_bytes);
	fprintf(out, ", \"cycle_entries\": %" PRIu64 ", \"recursive_calls\": %" PRIu64 "}\n",
		totals.cycle_entries, totals.recursive_calls);
}

#include "report/text/stack.h"

#include "base/json.h"
#include "base/text.h"
#include "report/model/cycles.h"
#include "report/model/names.h"
#include "report/model/stack_use.h"
#include "report/text/table.h"

#include <sys/param.h>

struct usage {
	const struct proc *proc;
	uint64_t bytes;
	uint64_t deepest;
};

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
			arrput(usages, ((struct usage){ proc, stack_bytes_of(proc),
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
	struct json *json = json_new(out, JSON_SPACED);
	json_begin_object(json, NULL);
	json_string(json, "program", profile->program);
	json_begin_array(json, "build_ids");
	FOR_EACH(object, profile->objects)
		json_string(json, NULL, object->build_id ?: "");
	json_end_array(json);
	json_unsigned(json, "frames", totals.frames);
	if (totals.bytes)
		json_unsigned(json, "bytes", totals.bytes);
	if (profile->max_stack_bytes)
		json_unsigned(json, "max_bytes", profile->max_stack_bytes);
	json_unsigned(json, "cycle_entries", totals.cycle_entries);
	json_unsigned(json, "recursive_calls", totals.recursive_calls);
	json_end_object(json);
	json_free(json);
	fputc('\n', out);
}

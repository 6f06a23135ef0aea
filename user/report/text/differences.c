#include "report/text/differences.h"

#include "base/demangle.h"
#include "base/text.h"
#include "report/model/names.h"
#include "report/text/table.h"
#include "source/exclusions.h"

#include <inttypes.h>

static void add_value(struct table *table, const struct difference *difference, int side)
{
	if (difference->kind == DIFFERENT_CUT)
		table_addf(table, "%" PRId64, (int64_t)difference->values[side]);
	else
		table_add(table, text_grouped(difference->values[side]).text);
}

static void add_subject(struct table *table, const struct difference *difference,
			const struct proc *proc)
{
	if (difference->kind != DIFFERENT_COUNT && difference->kind != DIFFERENT_CUT) {
		static const char *const subjects[] = { [DIFFERENT_CALLS] = "calls",
							[DIFFERENT_RECURSION] = "recursive calls",
							[DIFFERENT_CODE] =
								"points (the code differs)" };
		table_add(table, subjects[difference->kind]);
		return;
	}
	const struct point *point = &proc->points[difference->point];
	if (point->goal_path || point->name)
		table_addf(table, "%s %s", point_kind_name(point->kind),
			   point->goal_path ?: point->name);
	else if (point->kind == POINT_ARM)
		table_addf(table, "arm 0x%" PRIx64 " to 0x%" PRIx64, point->vaddr, point->target);
	else
		table_addf(table, "%sblock 0x%" PRIx64,
			   difference->kind == DIFFERENT_CUT ? "stops in " : "", point->vaddr);
}

/* The last few callers, each with the line of its call. */
static void add_chain(struct table *table, const struct difference *difference, struct names *names)
{
	enum {
		MOST_FRAMES = 6
	};
	const struct profile *profile = difference->profile;
	AUTO(free)
	char *chain = xstrdup(names_function(names, profile->procs[difference->proc].name));
	uint32_t at = difference->context;
	for (int shown = 1;
	     at != NO_INDEX && at != ROOT_CONTEXT && profile->contexts[at].parent != ROOT_CONTEXT;
	     shown++) {
		const struct context *callee = &profile->contexts[at];
		const struct proc *caller = &profile->procs[profile->contexts[callee->parent].proc];
		uint32_t line = caller->sites[callee->site].place.line;
		AUTO(free) char *inner = chain;
		if (shown == MOST_FRAMES)
			chain = xasprintf("... > %s", inner);
		else if (line)
			chain = xasprintf("%s:%u > %s", names_function(names, caller->name), line,
					  inner);
		else
			chain = xasprintf("%s > %s", names_function(names, caller->name), inner);
		at = shown == MOST_FRAMES ? NO_INDEX : callee->parent;
	}
	table_add(table, chain);
}

static struct place place_of(const struct difference *difference)
{
	const struct proc *proc = &difference->profile->procs[difference->proc];
	struct place place = { proc->file, proc->line, NO_INDEX };
	if ((difference->kind == DIFFERENT_COUNT || difference->kind == DIFFERENT_CUT) &&
	    proc->points[difference->point].place.line)
		place = proc->points[difference->point].place;
	return place;
}

/* What the options leave of one profile's sources. */
struct filter {
	const struct source_options *options;
	struct source_location *files;
	uint8_t **exclusions; /* For each file. */
};

static struct filter filter_new(const struct profile *profile, const struct source_options *options)
{
	struct filter filter = { options, source_paths_new(profile, options), NULL };
	FOR_EACH(file, filter.files) {
		AUTO(source_close) struct source_text *text = NULL;
		if (options->excluded_lines || options->excluded_branches)
			error_free(source_open(file->path, &text));
		arrput(filter.exclusions, text ? source_exclusions(text, options) : NULL);
	}
	return filter;
}

static bool is_kept(const struct filter *filter, const struct difference *difference)
{
	const struct proc *proc = &difference->profile->procs[difference->proc];
	struct place place = place_of(difference);
	const char *function =
		place.scope == NO_INDEX ? proc->name : proc->scopes[place.scope].name;
	FOR_EACH(glob, filter->options->excluded_functions)
		if (symbol_matches(function, *glob))
			return false;
	if (place.file == NO_INDEX)
		return !filter->options->includes;
	const uint8_t *lines = filter->exclusions[place.file];
	unsigned excluded = place.line && place.line <= arrlenu(lines) ? lines[place.line - 1] : 0;
	bool is_arm = difference->kind == DIFFERENT_COUNT &&
		      proc->points[difference->point].kind == POINT_ARM;
	return filter->files[place.file].selected &&
	       !(excluded & (EXCLUDE_LINE | (is_arm ? EXCLUDE_BRANCHES : 0)));
}

void differences_filter(struct profile_diff *comparison, const struct profile *const profiles[2],
			const struct source_options *options)
{
	struct source_options plain = *options;
	plain.keep_system_headers = plain.ignore_exclusion_markers = true;
	struct filter filters[] = { filter_new(profiles[0], &plain),
				    filter_new(profiles[1], &plain) };
	size_t kept = 0;
	FOR_EACH(difference, comparison->differences)
		if (is_kept(&filters[difference->profile != profiles[0]], difference))
			comparison->differences[kept++] = *difference;
	arrtruncate(comparison->differences, kept);
	for (size_t i = 0; i < COUNT_OF(filters); i++) {
		FOR_EACH(lines, filters[i].exclusions)
			arrfree(*lines);
		arrfree(filters[i].exclusions);
		source_paths_free(filters[i].files);
	}
}

static void add_row(struct table *table, const struct difference *difference, struct names *names)
{
	const struct proc *proc = &difference->profile->procs[difference->proc];
	struct place place = place_of(difference);
	add_value(table, difference, 0);
	add_value(table, difference, 1);
	add_subject(table, difference, proc);
	table_add(table, names_place(names, place.file, place.line));
	add_chain(table, difference, names);
}

static void write_verdict(const struct profile_diff *comparison, size_t in_sums, FILE *out)
{
	size_t in_contexts = arrlenu(comparison->differences) - in_sums;
	if (comparison->unmeasured)
		fprintf(out,
			"Not compared: %s points or functions that only one profile measured.\n",
			text_grouped(comparison->unmeasured).text);
	if (!in_sums && !in_contexts)
		fprintf(out, "No difference in the sums%s.\n",
			comparison->by_context ? " or in any context" : "");
	else if (comparison->by_context)
		fprintf(out, "%s difference%s in the sums, and %s in contexts.\n",
			text_grouped(in_sums).text, plural(in_sums),
			text_grouped(in_contexts).text);
	else
		fprintf(out, "%s difference%s in the sums.\n", text_grouped(in_sums).text,
			plural(in_sums));
}

void differences_write(const struct profile_diff *comparison,
		       const struct profile *const profiles[2],
		       const struct source_options *options, uint64_t limit, FILE *out)
{
	AUTO(names_free)
	struct names *first = names_new(profiles[0], options);
	AUTO(names_free)
	struct names *second = names_new(profiles[1], options);
	size_t in_sums = 0;
	FOR_EACH(difference, comparison->differences)
		in_sums += difference->context == NO_INDEX;
	const size_t bounds[] = { 0, in_sums, arrlenu(comparison->differences) };
	for (int part = 0; part < 2; part++) {
		size_t count = bounds[part + 1] - bounds[part];
		AUTO(table_free) struct table *table = table_new("rrlll");
		table_add_all(table, (const char *[]){ "First", "Second", "What", "Source",
						       part ? "Context" : "Function" });
		for (size_t i = 0; i < rows_shown(count, limit); i++) {
			const struct difference *difference =
				&comparison->differences[bounds[part] + i];
			add_row(table, difference,
				difference->profile == profiles[0] ? first : second);
		}
		table_write(table, out);
		rows_write_rest(count, limit, "row", out);
		fputs(count ? "\n" : "", out);
	}
	write_verdict(comparison, in_sums, out);
}

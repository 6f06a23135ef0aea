/* Filters a gathered tally and adds it up. */
#include "report/tally.h"

#include "report/gather.h"
#include "report/source.h"

#include <string.h>

static void ratio_count(struct ratio *ratio, uint64_t count, bool unmeasured)
{
	ratio->reached += count > 0;
	ratio->total += !unmeasured;
	ratio->unmeasured += unmeasured;
}

static void ratio_add(struct ratio *sum, struct ratio ratio)
{
	sum->reached += ratio.reached;
	sum->total += ratio.total;
	sum->unmeasured += ratio.unmeasured;
}

struct ratio tally_line_branches(const struct tally_line *line)
{
	struct ratio ratio = { 0 };
	FOR_EACH(branch, line->branches)
		ratio_count(&ratio, branch->count, branch->unmeasured);
	return ratio;
}

static struct totals total_file(const struct tally_file *file)
{
	struct totals totals = { 0 };
	FOR_EACH(line, file->lines) {
		if (!line->is_heading)
			ratio_count(&totals.lines, line->count, line->unmeasured);
		ratio_add(&totals.branches, tally_line_branches(line));
	}
	FOR_EACH(function, file->functions)
		ratio_count(&totals.functions, function->calls, function->unmeasured);
	FOR_EACH(marker, file->markers)
		ratio_count(&totals.markers, marker->count, marker->unmeasured);
	return totals;
}

void tally_file_release(struct tally_file *file)
{
	FOR_EACH(line, file->lines)
		arrfree(line->branches);
	FOR_EACH(function, file->functions)
		free(function->name);
	arrfree(file->lines);
	arrfree(file->functions);
	arrfree(file->markers);
	free(file->source.path);
}

void tally_total(struct tally *tally)
{
	size_t kept = 0;
	tally->totals = (struct totals){ 0 };
	FOR_EACH(file, tally->files) {
		if (!arrlenu(file->lines) && !arrlenu(file->functions) && !arrlenu(file->markers)) {
			tally_file_release(file);
			continue;
		}
		file->totals = total_file(file);
		ratio_add(&tally->totals.lines, file->totals.lines);
		ratio_add(&tally->totals.branches, file->totals.branches);
		ratio_add(&tally->totals.functions, file->totals.functions);
		ratio_add(&tally->totals.markers, file->totals.markers);
		tally->files[kept++] = *file;
	}
	arrtruncate(tally->files, kept);
}

static void filter_lines(struct tally_file *file, tally_filter *filter, void *state)
{
	size_t kept = 0;
	FOR_EACH(line, file->lines) {
		unsigned dropped = filter(file, line->number, state);
		if (dropped)
			arrfree(line->branches);
		if (!(dropped & EXCLUDE_LINE))
			file->lines[kept++] = *line;
	}
	arrtruncate(file->lines, kept);
}

void tally_file_filter(struct tally_file *file, tally_filter *filter, void *state)
{
	filter_lines(file, filter, state);
	size_t kept = 0;
	FOR_EACH(function, file->functions) {
		if (filter(file, function->line, state) & EXCLUDE_LINE)
			free(function->name);
		else
			file->functions[kept++] = *function;
	}
	arrtruncate(file->functions, kept);
	kept = 0;
	FOR_EACH(marker, file->markers)
		if (!(filter(file, marker->line, state) & EXCLUDE_LINE))
			file->markers[kept++] = *marker;
	arrtruncate(file->markers, kept);
}

static unsigned marked_exclusion(const struct tally_file *file, uint32_t line, void *state)
{
	(void)file;
	const uint8_t *exclusions = state;
	return line && line <= arrlenu(exclusions) ? exclusions[line - 1] : 0;
}

/* A source that cannot be read has no markers; the commands warn about it. */
static void apply_exclusion_markers(struct tally_file *file)
{
	AUTO(source_close) struct source *source = NULL;
	error_free(source_open(file->source.path, &source));
	AUTO(arrfree) uint8_t *exclusions = source ? source_exclusions(source) : NULL;
	if (exclusions)
		tally_file_filter(file, marked_exclusion, exclusions);
}

static int compare_names(const void *left, const void *right)
{
	const struct tally_file *a = left, *b = right;
	return COMPARE(a->source.name[0] == '/', b->source.name[0] == '/')
		       ?: strcmp(a->source.name, b->source.name);
}

struct tally *tally_new(const struct profile *profile, const struct source_options *options)
{
	struct tally *tally = xcalloc(1, sizeof(*tally));
	tally_gather(tally, profile, options);
	FOR_EACH(file, tally->files)
		if (file->built && !options->ignore_exclusion_markers)
			apply_exclusion_markers(file);
	tally_total(tally);
	ARRAY_SORT(tally->files, compare_names);
	return tally;
}

void tally_free(struct tally *tally)
{
	if (!tally)
		return;
	FOR_EACH(file, tally->files)
		tally_file_release(file);
	arrfree(tally->files);
	free(tally);
}

static int compare_to_line(const void *number, const void *line)
{
	return COMPARE(*(const uint32_t *)number, ((const struct tally_line *)line)->number);
}

const struct tally_line *tally_line_at(const struct tally_file *file, uint32_t number)
{
	if (!file->lines)
		return NULL;
	return bsearch(&number, file->lines, arrlenu(file->lines), sizeof(*file->lines),
		       compare_to_line);
}

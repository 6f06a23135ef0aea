#include "report/text/overview.h"

#include "base/demangle.h"
#include "base/terminal.h"
#include "base/text.h"
#include "report/text/table.h"

#include <inttypes.h>

enum {
	MISSED_WIDTH = 48
};

static bool is_open(const struct tally_line *line)
{
	return line->number && line->unmeasured;
}

/* The caller frees the result. A range runs on over lines that have no code. */
static char *list_ranges(const struct tally_file *file,
			 bool (*is_listed)(const struct tally_line *), bool all)
{
	char *text = NULL;
	size_t size = 0, hidden = 0;
	FILE *stream = xopen_memstream(&text, &size);
	FOR_EACH(line, file->lines) {
		if (!is_listed(line))
			continue;
		uint32_t first = line->number;
		while (line + 1 != line_end && is_listed(line + 1))
			line++;
		if (!all && ftell(stream) > MISSED_WIDTH) {
			hidden++;
			continue;
		}
		fprintf(stream, "%s%u", ftell(stream) ? ", " : "", first);
		if (line->number != first)
			fprintf(stream, "-%u", line->number);
	}
	if (hidden)
		fprintf(stream, " and %s more", text_grouped(hidden).text);
	fclose(stream);
	return text;
}

static const char *colour_of(struct ratio ratio, const struct palette *palette)
{
	if (ratio.reached * 10 >= ratio.total * 9)
		return palette->green;
	return ratio.reached * 4 >= ratio.total * 3 ? palette->yellow : palette->red;
}

static void add_ratio(struct table *table, struct ratio ratio, struct ratio overall, FILE *out)
{
	if (!ratio.total) {
		table_add(table, overall.total ? "-" : "");
		table_add(table, "");
		return;
	}
	table_addf(table, "%" PRIu64 "/%" PRIu64, ratio.reached, ratio.total);
	table_add(table, text_percent(ratio.reached, ratio.total).text);
	table_colour(table, colour_of(ratio, terminal_palette(out)));
}

static void write_table(const struct table *table, const struct overview_options *options,
			FILE *out)
{
	(options->markdown ? table_write_markdown : table_write)(table, out);
	fputc('\n', out);
}

static void write_files(const struct tally *tally, const struct overview_options *options,
			FILE *out)
{
	AUTO(table_free) struct table *table = table_new("lrrrrrrll");
	table_add_all(table, (const char *[]){ "File", "Lines", "%", "Branches", "%", "Functions",
					       "%", "Missed lines", "Open lines" });
	FOR_EACH(file, tally->files) {
		AUTO(free)
		char *missed = list_ranges(file, tally_line_is_missed, options->all_missed);
		AUTO(free) char *open = list_ranges(file, is_open, true);
		table_add(table, file->source.name);
		add_ratio(table, file->totals.lines, tally->totals.lines, out);
		add_ratio(table, file->totals.branches, tally->totals.branches, out);
		add_ratio(table, file->totals.functions, tally->totals.functions, out);
		table_add(table, missed);
		table_add(table, options->all_missed ? open : "");
	}
	if (arrlenu(tally->files))
		write_table(table, options, out);
}

static void add_named_count(struct table *table, const struct tally_file *file,
			    struct tally_marker item, FILE *out)
{
	table_add(table, item.unmeasured ? "?" : text_grouped(item.count).text);
	if (!item.count && !item.unmeasured)
		table_colour(table, terminal_palette(out)->red);
	table_add(table, item.name);
	if (item.line)
		table_addf(table, "%s:%u", file->source.name, item.line);
	else
		table_add(table, file->source.name);
}

static void write_functions(const struct tally *tally, const struct overview_options *options,
			    FILE *out)
{
	AUTO(table_free) struct table *table = table_new("rll");
	table_add_all(table, (const char *[]){ "Calls", "Function", "Source" });
	FOR_EACH(file, tally->files) {
		FOR_EACH(function, file->functions) {
			AUTO(free) char *name = demangle_briefly(function->name);
			add_named_count(table, file,
					(struct tally_marker){ name, function->line,
							       function->unmeasured,
							       function->calls },
					out);
		}
	}
	write_table(table, options, out);
}

static void write_markers(const struct tally *tally, const struct overview_options *options,
			  FILE *out)
{
	AUTO(table_free) struct table *table = table_new("rll");
	table_add_all(table, (const char *[]){ "Count", "Marker", "Source" });
	FOR_EACH(file, tally->files)
		FOR_EACH(marker, file->markers)
			add_named_count(table, file, *marker, out);
	write_table(table, options, out);
}

static void write_unmeasured(const struct totals *totals, FILE *out)
{
	AUTO(free) char *list = totals_list_unmeasured(totals);
	if (*list)
		fprintf(out, "Not measured, and not in these figures: %s.\n\n", list);
}

static void write_total(const char *noun, struct ratio ratio, FILE *out)
{
	fprintf(out, " %s %s (%" PRIu64 "/%" PRIu64 ")", noun,
		text_percent(ratio.reached, ratio.total).text, ratio.reached, ratio.total);
}

void overview_write_totals(const char *title, const struct totals *totals, FILE *out)
{
	fputs(title, out);
	write_total("lines", totals->lines, out);
	write_total("branches", totals->branches, out);
	write_total("functions", totals->functions, out);
	fputc('\n', out);
}

void overview_write(const struct view *view, const struct overview_options *options, FILE *out)
{
	const struct totals *totals = &view->tally->totals;
	fputs(options->markdown ? "### Coverage\n\n" : "", out);
	write_files(view->tally, options, out);
	if (options->functions && totals->functions.total + totals->functions.unmeasured)
		write_functions(view->tally, options, out);
	if (totals->markers.total + totals->markers.unmeasured)
		write_markers(view->tally, options, out);
	write_unmeasured(totals, out);
	/* CI jobs match this line, so it has no colour and its form is fixed. */
	overview_write_totals("TOTAL", totals, out);
}

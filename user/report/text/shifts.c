#include "report/text/shifts.h"

#include "base/demangle.h"
#include "base/terminal.h"
#include "base/text.h"
#include "report/text/overview.h"
#include "report/text/table.h"

#include <inttypes.h>

/* One row holds all of a file's lines of one kind. Returns the end of the row that starts here. */
static const struct shift *row_end(const struct shift *first, const struct shift *end)
{
	const struct shift *next = first + 1;
	while (next < end && first->subject == SHIFT_LINE && next->subject == SHIFT_LINE &&
	       next->kind == first->kind && next->file == first->file)
		next++;
	return next;
}

/* The caller frees the result. A range runs on over lines that have no code. */
static char *list_lines(const struct shift *shift, const struct shift *end)
{
	char *text = NULL;
	size_t size = 0;
	FILE *stream = xopen_memstream(&text, &size);
	for (; shift < end; shift++) {
		const struct shift *first = shift;
		while (shift + 1 < end && shift[1].order == shift->order + 1)
			shift++;
		fprintf(stream, "%s%u", ftell(stream) ? ", " : "", first->line);
		if (shift != first)
			fprintf(stream, "-%u", shift->line);
	}
	fclose(stream);
	return text;
}

static void add_row(struct table *table, const struct shift *shift, const struct shift *end,
		    const struct palette *palette)
{
	static const char *const kinds[] = { "lost", "new, missed", "gained", "new, reached" };
	table_add(table, kinds[shift->kind]);
	table_colour(table, shift->kind < SHIFT_GAINED ? palette->red : palette->green);
	if (shift->subject == SHIFT_FUNCTION) {
		AUTO(free) char *name = demangle_briefly(shift->function);
		table_addf(table, "function %s", name);
	} else if (shift->subject == SHIFT_LINE) {
		table_addf(table, "%td line%s", end - shift, plural(end - shift));
	} else {
		table_addf(table, "branches, %" PRIu64 "/%" PRIu64 " to %" PRIu64 "/%" PRIu64,
			   shift->before.reached, shift->before.total, shift->after.reached,
			   shift->after.total);
	}
	AUTO(free) char *lines = list_lines(shift, end);
	table_addf(table, "%s:%s", shift->file, lines);
}

static void write_rows(const struct shift *shifts, uint64_t limit, bool markdown, FILE *out)
{
	AUTO(table_free) struct table *table = table_new("lll");
	table_add_all(table, (const char *[]){ "Change", "What", "Source" });
	size_t rows = 0;
	const struct shift *end = shifts + arrlenu(shifts);
	for (const struct shift *shift = shifts; shift < end; shift = row_end(shift, end))
		if (++rows <= limit || !limit)
			add_row(table, shift, row_end(shift, end), terminal_palette(out));
	(markdown ? table_write_markdown : table_write)(table, out);
	fputs(markdown && rows_shown(rows, limit) < rows ? "\n" : "", out);
	rows_write_rest(rows, limit, "row", out);
	fputc('\n', out);
}

static void write_counts(const char *verb, const uint64_t *counts, FILE *out)
{
	fprintf(out, "%s %s line%s, %s branch%s and %s function%s.", verb,
		text_grouped(counts[SHIFT_LINE]).text, plural(counts[SHIFT_LINE]),
		text_grouped(counts[SHIFT_BRANCH]).text, counts[SHIFT_BRANCH] == 1 ? "" : "es",
		text_grouped(counts[SHIFT_FUNCTION]).text, plural(counts[SHIFT_FUNCTION]));
}

void shifts_write(const struct shift *shifts, const struct totals totals[2], uint64_t limit,
		  bool markdown, FILE *out)
{
	uint64_t counts[SHIFT_KINDS][SHIFT_SUBJECTS] = { 0 };
	FOR_EACH(shift, shifts)
		counts[shift->kind][shift->subject] += shift->arms ?: 1;
	fputs(markdown ? "### Change in coverage\n\n" : "", out);
	if (shifts)
		write_rows(shifts, limit, markdown, out);
	overview_write_totals(markdown ? "- BASE" : "BASE", &totals[0], out);
	overview_write_totals(markdown ? "- HEAD" : "HEAD", &totals[1], out);
	fputs(markdown ? "\n" : "", out);
	write_counts("Lost", counts[SHIFT_LOST], out);
	write_counts(" Gained", counts[SHIFT_GAINED], out);
	fputc('\n', out);
}

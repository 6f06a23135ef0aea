#include "report/text/table.h"

#include "base/terminal.h"
#include "base/text.h"

#include <string.h>
#include <sys/param.h>

enum {
	WIDEST_COLUMN = 72
};

struct cell {
	char *text; /* Printable. */
	const char *colour;
};

struct table {
	const char *alignments;
	size_t column_count;
	struct cell *cells;
};

struct table *table_new(const char *alignments)
{
	struct table *table = xcalloc(1, sizeof(*table));
	table->alignments = alignments;
	table->column_count = strlen(alignments);
	return table;
}

void table_free(struct table *table)
{
	if (!table)
		return;
	FOR_EACH(cell, table->cells)
		free(cell->text);
	arrfree(table->cells);
	free(table);
}

void table_add(struct table *table, const char *text)
{
	arrput(table->cells, ((struct cell){ text_printable(text), NULL }));
}

void table_addf(struct table *table, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	AUTO(free) char *text = xvasprintf(format, args);
	va_end(args);
	table_add(table, text);
}

void table_add_all(struct table *table, const char *const *texts)
{
	for (size_t i = 0; i < table->column_count; i++)
		table_add(table, texts[i]);
}

void table_colour(struct table *table, const char *colour)
{
	arrlast(table->cells).colour = colour;
}

/* The caller frees the result. An empty column has the width 0; a very long cell sticks out. */
static int *measure_columns(const struct table *table)
{
	int *widths = xcalloc(table->column_count, sizeof(*widths));
	for (size_t i = table->column_count; i < arrlenu(table->cells); i++) {
		int *width = &widths[i % table->column_count];
		*width = MIN(WIDEST_COLUMN, MAX(*width, text_width(table->cells[i].text)));
	}
	for (size_t i = 0; i < table->column_count; i++)
		if (widths[i])
			widths[i] = MAX(widths[i], text_width(table->cells[i].text));
	return widths;
}

/* Spaces wait for the next text, so that no line ends in them. */
static void write_row(const struct table *table, const struct cell *row, const int *widths,
		      FILE *out)
{
	enum {
		GAP = 2
	};
	const struct palette *palette = terminal_palette(out);
	int spaces = 0;
	for (size_t i = 0; i < table->column_count; i++) {
		if (!widths[i])
			continue;
		int padding = MAX(0, widths[i] - text_width(row[i].text));
		const char *colour = row == table->cells ? palette->bold : row[i].colour;
		bool to_the_right = table->alignments[i] == 'r';
		spaces += to_the_right ? padding : 0;
		if (*row[i].text) {
			fprintf(out, "%*s%s%s%s", spaces, "", colour ?: "", row[i].text,
				colour ? palette->reset : "");
			spaces = 0;
		}
		spaces += GAP + (to_the_right ? 0 : padding);
	}
	fputc('\n', out);
}

void table_write(const struct table *table, FILE *out)
{
	if (arrlenu(table->cells) <= table->column_count)
		return;
	AUTO(free) int *widths = measure_columns(table);
	for (size_t i = 0; i < arrlenu(table->cells); i += table->column_count)
		write_row(table, &table->cells[i], widths, out);
}

/* Any text, so that Markdown shows it as it is. */
static void markdown_write(const char *text, FILE *out)
{
	AUTO(free) char *printable = text_printable(text);
	for (const char *at = printable; *at; at++) {
		if (strchr("<>&@", *at))
			fprintf(out, "&#%d;", *at);
		else
			fprintf(out, strchr("\\`*_[]|~$#!", *at) ? "\\%c" : "%c", *at);
	}
}

void table_write_markdown(const struct table *table, FILE *out)
{
	AUTO(free) int *widths = measure_columns(table);
	for (size_t row = 0; row < arrlenu(table->cells); row += table->column_count) {
		for (size_t i = 0; i < table->column_count; i++) {
			if (!widths[i])
				continue;
			fputs("| ", out);
			markdown_write(table->cells[row + i].text, out);
			fputc(' ', out);
		}
		fputs("|\n", out);
		for (size_t i = 0; row == 0 && i < table->column_count; i++)
			if (widths[i])
				fputs(table->alignments[i] == 'r' ? "|--:" : "|:--", out);
		fputs(row == 0 ? "|\n" : "", out);
	}
}

size_t rows_shown(size_t count, uint64_t limit)
{
	return limit && limit < count ? limit : count;
}

void rows_write_rest(size_t count, uint64_t limit, const char *noun, FILE *out)
{
	size_t rest = count - rows_shown(count, limit);
	if (rest)
		fprintf(out, "... and %s more %s%s; -n 0 shows all\n", text_grouped(rest).text,
			noun, plural(rest));
}

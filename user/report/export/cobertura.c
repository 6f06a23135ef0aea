/* Follows coverage-04.dtd. A folder is a package and a file is a class. */
#include "report/export/formats.h"

#include "base/demangle.h"
#include "base/version.h"
#include "report/export/xml.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

/* Nothing to miss counts as all reached. */
static double rate_of(struct ratio ratio)
{
	return ratio.total ? (double)ratio.reached / (double)ratio.total : 1;
}

static void write_rates(struct totals totals, FILE *out)
{
	fprintf(out, " line-rate=\"%.6f\" branch-rate=\"%.6f\" complexity=\"0\"",
		rate_of(totals.lines), rate_of(totals.branches));
}

/* The totals of the lines that are written, headings among them. */
static struct totals total_of(const struct tally_file *files, size_t count)
{
	struct totals totals = { 0 };
	for (size_t i = 0; i < count; i++) {
		FOR_EACH(line, files[i].lines) {
			if (!files[i].built || !tally_line_is_known(line))
				continue;
			ratio_count(&totals.lines, line->count, false);
			ratio_add(&totals.branches, tally_line_branches(line));
		}
	}
	return totals;
}

/* Jenkins reads more hits than 2^31-1 as none. */
static void write_line(uint32_t number, uint64_t hits, struct ratio branches, FILE *out)
{
	fprintf(out, "<line number=\"%u\" hits=\"%" PRIu64 "\"", number, MIN(hits, INT32_MAX));
	if (branches.total)
		fprintf(out,
			" branch=\"true\" condition-coverage=\"%" PRIu64 "%% (%" PRIu64 "/%" PRIu64
			")\"",
			100 * branches.reached / branches.total, branches.reached, branches.total);
	fputs("/>", out);
}

/* The symbol is the signature, since constructors and overloads may share all the rest. */
static void write_method(const struct tally_function *function, FILE *out)
{
	AUTO(free) char *name = demangle_briefly(function->name);
	AUTO(free)
	char *signature =
		xasprintf("(%s)", strcmp(name, function->name) != 0 ? function->name : "");
	fputs("<method", out);
	xml_write_attribute("name", name, out);
	xml_write_attribute("signature", signature, out);
	write_rates((struct totals){ .lines = { .reached = function->calls > 0, .total = 1 } },
		    out);
	fputs("><lines>", out);
	write_line(function->line, function->calls, (struct ratio){ 0 }, out);
	fputs("</lines></method>\n", out);
}

static void write_class(const struct tally_file *file, FILE *out)
{
	fputs("<class", out);
	xml_write_attribute("name", file->source.name, out);
	xml_write_attribute("filename", file->source.name, out);
	write_rates(total_of(file, 1), out);
	fputs(">\n<methods>\n", out);
	FOR_EACH(function, file->functions)
		if (function->line && !function->unmeasured)
			write_method(function, out);
	fputs("</methods>\n<lines>\n", out);
	FOR_EACH(line, file->lines) {
		if (!tally_line_is_known(line))
			continue;
		write_line(line->number, line->count, tally_line_branches(line), out);
		fputc('\n', out);
	}
	fputs("</lines>\n</class>\n", out);
}

static char *folder_of(const struct tally_file *file)
{
	const char *name = file->source.name;
	int length = (int)(basename(name) - name);
	return length ? xasprintf("%.*s", MAX(length - 1, 1), name) : xstrdup(".");
}

/* Writes the files that share the first one's folder, and returns their number. */
static size_t write_package(const struct tally_file *files, size_t most, FILE *out)
{
	AUTO(free) char *folder = folder_of(files);
	size_t count = 1;
	for (; count < most; count++) {
		AUTO(free) char *other = folder_of(&files[count]);
		if (strcmp(folder, other) != 0)
			break;
	}
	struct totals totals = total_of(files, count);
	if (!totals.lines.total)
		return count;
	fputs("<package", out);
	xml_write_attribute("name", folder, out);
	write_rates(totals, out);
	fputs(">\n<classes>\n", out);
	for (size_t i = 0; i < count; i++)
		if (tally_file_has_known_lines(&files[i]))
			write_class(&files[i], out);
	fputs("</classes>\n</package>\n", out);
	return count;
}

struct error *cobertura_write(const struct view *view, FILE *out)
{
	const struct tally_file *files = view->tally->files;
	struct totals totals = total_of(files, arrlenu(files));
	AUTO(free) char *root = source_root(view->options);
	fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
	      "<!DOCTYPE coverage SYSTEM "
	      "\"http://cobertura.sourceforge.net/xml/coverage-04.dtd\">\n"
	      "<coverage",
	      out);
	write_rates(totals, out);
	fprintf(out, " lines-covered=\"%" PRIu64 "\" lines-valid=\"%" PRIu64 "\"",
		totals.lines.reached, totals.lines.total);
	fprintf(out, " branches-covered=\"%" PRIu64 "\" branches-valid=\"%" PRIu64 "\"",
		totals.branches.reached, totals.branches.total);
	fprintf(out,
		" version=\"covtrace " COVTRACE_VERSION "\" timestamp=\"%jd\">\n<sources><source>",
		(intmax_t)time(NULL));
	xml_write_text(root, out);
	fputs("</source></sources>\n<packages>\n", out);
	for (size_t done = 0; done < arrlenu(files);)
		done += write_package(files + done, arrlenu(files) - done, out);
	fputs("</packages>\n</coverage>\n", out);
	return NULL;
}

/* What is unmeasured has no record: the format cannot say "unknown". */
#include "report/export/formats.h"

#include "base/text.h"

#include <inttypes.h>
#include <string.h>

/* The reader must be able to open the path, so its bytes stay unless they would break the line. */
static void write_path(const char *path, FILE *out)
{
	for (; *path; path++)
		fprintf(out, (unsigned char)*path < 0x20 || *path == 0x7f ? "\\x%02x" : "%c",
			*path);
}

/* lcov 1.16 cuts a name at its first comma. */
static void write_function(const char *record, uint64_t number, const char *name, FILE *out)
{
	AUTO(free) char *printable = text_printable(name);
	for (char *comma = strchr(printable, ','); comma; comma = strchr(comma, ','))
		*comma = ';';
	fprintf(out, "%s:%" PRIu64 ",%s\n", record, number, printable);
}

static bool is_listed(const struct tally_function *function)
{
	return function->line && !function->unmeasured && *function->name;
}

static void write_functions(const struct tally_file *file, FILE *out)
{
	struct ratio ratio = { 0 };
	FOR_EACH(function, file->functions)
		if (is_listed(function))
			write_function("FN", function->line, function->name, out);
	FOR_EACH(function, file->functions) {
		if (!is_listed(function))
			continue;
		write_function("FNDA", function->calls, function->name, out);
		ratio_count(&ratio, function->calls, false);
	}
	fprintf(out, "FNF:%" PRIu64 "\nFNH:%" PRIu64 "\n", ratio.total, ratio.reached);
}

/* lcov 2 rejects a line that ran if none of its branches did, as when a call before them throws. */
static bool has_listed_branches(const struct tally_line *line)
{
	return tally_line_is_known(line) && (!line->count || tally_line_branches(line).reached);
}

static void write_branches(const struct tally_file *file, FILE *out)
{
	struct ratio ratio = { 0 };
	FOR_EACH(line, file->lines) {
		if (!has_listed_branches(line))
			continue;
		FOR_EACH(branch, line->branches) {
			if (branch->unmeasured)
				continue;
			fprintf(out, "BRDA:%u,%u,%td,", line->number, branch->group,
				branch - line->branches);
			if (line->count)
				fprintf(out, "%" PRIu64 "\n", branch->count);
			else
				fputs("-\n", out);
			ratio_count(&ratio, line->count ? branch->count : 0, false);
		}
	}
	fprintf(out, "BRF:%" PRIu64 "\nBRH:%" PRIu64 "\n", ratio.total, ratio.reached);
}

static void write_lines(const struct tally_file *file, FILE *out)
{
	struct ratio ratio = { 0 };
	FOR_EACH(line, file->lines) {
		if (!tally_line_is_known(line))
			continue;
		fprintf(out, "DA:%u,%" PRIu64 "\n", line->number, line->count);
		ratio_count(&ratio, line->count, false);
	}
	fprintf(out, "LF:%" PRIu64 "\nLH:%" PRIu64 "\n", ratio.total, ratio.reached);
}

struct error *lcov_write(const struct view *view, FILE *out)
{
	FOR_EACH(file, view->tally->files) {
		if (!tally_file_has_known_lines(file))
			continue;
		fputs("TN:\nSF:", out);
		write_path(view->options->root ? file->source.name : file->source.path, out);
		fputc('\n', out);
		write_functions(file, out);
		write_branches(file, out);
		write_lines(file, out);
		fputs("end_of_record\n", out);
	}
	return NULL;
}

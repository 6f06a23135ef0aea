#include "report/text/summary.h"

#include "base/text.h"
#include "profile/packed.h"

struct figure {
	const char *noun;
	struct ratio ratio;
};

static void write_reached(const struct figure *figures, size_t count, FILE *out)
{
	const char *separator = "covtrace: reached ";
	for (size_t i = 0; i < count; i++) {
		struct ratio ratio = figures[i].ratio;
		if (!ratio.total)
			continue;
		fprintf(out, "%s%s of %s %s (%s)", separator, text_grouped(ratio.reached).text,
			text_grouped(ratio.total).text, figures[i].noun,
			text_percent(ratio.reached, ratio.total).text);
		separator = ", ";
	}
	if (*separator == ',')
		fputc('\n', out);
}

static void write_unmeasured(const struct profile *profile, const struct totals *totals, FILE *out)
{
	uint64_t points = 0, unmeasured = 0, procs = 0;
	FOR_EACH(proc, profile->procs) {
		procs += proc->unmeasured;
		points += proc->packed ? proc->packed->point_count : arrlenu(proc->points);
		FOR_EACH(point, proc->points)
			unmeasured += point->unmeasured;
	}
	if (!unmeasured && !procs)
		return;
	AUTO(free) char *list = totals_list_unmeasured(totals);
	fprintf(out, "covtrace: not measured: %s of %s points%s%s\n", text_grouped(unmeasured).text,
		text_grouped(points).text, *list ? ", and so " : "", list);
}

static void write_destination(const struct profile *profile, const char *path, FILE *out)
{
	uint64_t calls = 0, contexts = arrlenu(profile->contexts) - 1;
	FOR_EACH(proc, profile->procs)
		calls = count_add(calls, proc->calls);
	fputs("covtrace: ", out);
	if (profile->coverage != COVERAGE_ONCE)
		fprintf(out, "%s call%s in %s context%s; ", text_grouped(calls).text, plural(calls),
			text_grouped(contexts).text, plural(contexts));
	AUTO(free) char *name = text_printable(path);
	fprintf(out, "wrote %s", name);
	if (arrlenu(profile->backends) == 1) {
		AUTO(free) char *backend = text_printable(profile->backends[0]);
		fprintf(out, " (%s backend)", backend);
	}
	fputc('\n', out);
}

void summary_write(const struct profile *profile, const struct tally *tally, const char *path,
		   FILE *out)
{
	const struct figure figures[] = {
		{ "lines", tally->totals.lines },
		{ "branches", tally->totals.branches },
		{ "functions", tally->totals.functions },
		{ "markers", tally->totals.markers },
	};
	write_reached(figures, COUNT_OF(figures), out);
	if (!arrlenu(tally->files) && tally->files_left_out)
		fputs("covtrace: every source is in a system folder; see them with `covtrace "
		      "report --include '*'`\n",
		      out);
	write_unmeasured(profile, &tally->totals, out);
	write_destination(profile, path, out);
}

#include "report/text/annotate.h"

#include "base/terminal.h"
#include "report/model/costs.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#define NEVER "#####"

enum {
	BRANCHES_WIDTH = 8,
	PERCENT_WIDTH = 6,
};

struct line_cost {
	uint32_t key; /* The line. */
	uint64_t value;
};

struct annotator {
	const struct tally_file *file;
	const struct annotate_options *options;
	const struct palette *palette;
	struct line_cost *costs;
	uint64_t total_cost;
	int count_width, cost_width, number_width; /* The cost's is 0 when there is none. */
	bool shows_amounts;			   /* Beside the shares of the cost. */
	bool is_once;
	size_t markers_done;
	FILE *out;
};

static void gather_costs(struct annotator *annotator, const struct view *view)
{
	const struct profile *profile = view->profile;
	AUTO(free)
	bool *is_here = source_files_at(profile, view->options, annotator->file->source.path);
	AUTO(arrfree) struct charge *charges = charges_new(profile);
	AUTO(arrfree) struct place *lines = NULL;
	FOR_EACH(charge, charges) {
		if (charge->cost.event != annotator->options->by)
			continue;
		annotator->total_cost = count_add(annotator->total_cost, charge->cost.value);
		charge_lines(profile, charge, &lines);
		FOR_EACH(line, lines) {
			if (!is_here[line->file])
				continue;
			uint64_t sum =
				count_add(hmget(annotator->costs, line->line), charge->cost.value);
			hmput(annotator->costs, line->line, sum);
		}
	}
}

static char *cost_cell(const struct annotator *annotator, uint64_t cost)
{
	struct brief share = text_percent(cost, annotator->total_cost);
	return annotator->shows_amounts
		       ? xasprintf("%s %*s", text_grouped(cost).text, PERCENT_WIDTH, share.text)
		       : xstrdup(share.text);
}

static void write_heading(struct annotator *annotator, const struct profile *profile,
			  size_t last_line)
{
	uint64_t most = 0;
	bool has_doubt = false;
	FOR_EACH(line, annotator->file->lines) {
		most = MAX(most, line->count);
		has_doubt |= line->count && line->doubt;
	}
	annotator->count_width =
		MAX(text_width(NEVER), text_width(text_grouped(most).text) + has_doubt);
	annotator->number_width = MAX(text_width("Line"), snprintf(NULL, 0, "%zu", last_line));
	fprintf(annotator->out, "%s%*s  %*s  ", annotator->palette->bold, annotator->count_width,
		"Count", BRANCHES_WIDTH, "Branches");
	if (hmlenu(annotator->costs)) {
		AUTO(free) char *name = text_printable(costs_name(profile, annotator->options->by));
		annotator->shows_amounts = costs_are_counted(profile, annotator->options->by);
		AUTO(free) char *widest = cost_cell(annotator, annotator->total_cost);
		annotator->cost_width =
			MAX(MAX(PERCENT_WIDTH, text_width(widest)), text_width(name));
		fprintf(annotator->out, "%*s  ", annotator->cost_width, name);
	}
	fprintf(annotator->out, "%*s  ", annotator->number_width, "Line");
	text_write(annotator->file->source.name, annotator->out);
	fprintf(annotator->out, "%s\n", annotator->palette->reset);
}

static void write_count(const struct annotator *annotator, const struct tally_line *line)
{
	const struct palette *palette = annotator->palette;
	struct brief text = { "" };
	const char *colour = palette->green;
	if (line && line->count) {
		snprintf(text.text, sizeof(text.text), "%.30s%s", text_grouped(line->count).text,
			 line->doubt && !annotator->is_once ? "+" : "");
	} else if (line) {
		text = line->unmeasured ? (struct brief){ "?" } : (struct brief){ NEVER };
		colour = line->unmeasured ? palette->yellow : palette->red;
	}
	fprintf(annotator->out, "%s%*s%s  ", colour, annotator->count_width, text.text,
		palette->reset);
}

static void write_branch_total(const struct annotator *annotator, const struct tally_line *line)
{
	struct ratio ratio = line ? tally_line_branches(line) : (struct ratio){ 0 };
	AUTO(free)
	char *text = xasprintf("%" PRIu64 "/%" PRIu64 "%s", ratio.reached, ratio.total,
			       ratio.unmeasured ? "?" : "");
	const char *colour = ratio.reached < ratio.total ? annotator->palette->yellow : "";
	const char *when_none = ratio.unmeasured ? "?" : "";
	fprintf(annotator->out, "%s%*s%s  ", colour, BRANCHES_WIDTH, ratio.total ? text : when_none,
		annotator->palette->reset);
}

static void start_note(const struct annotator *annotator)
{
	int margin = annotator->count_width + BRANCHES_WIDTH + annotator->number_width + 3 * 2;
	margin += annotator->cost_width ? annotator->cost_width + 2 : 0;
	fprintf(annotator->out, "%*s%s^ ", margin, "", annotator->palette->dim);
}

static void write_arms(const struct annotator *annotator, const struct tally_line *line)
{
	start_note(annotator);
	fputs("arms: ", annotator->out);
	FOR_EACH(branch, line->branches) {
		if (branch != line->branches)
			fputs(branch->group == branch[-1].group ? " | " : ";  ", annotator->out);
		if (branch->kind != BRANCH_JUMP)
			fprintf(annotator->out, "%s%s ", tally_branch_name(branch).text,
				branch->kind == BRANCH_CASE ? ":" : "");
		fputs(branch->unmeasured ? "?" : text_grouped(branch->count).text, annotator->out);
		fputs(branch->count && branch->doubt && !annotator->is_once ? "+" : "",
		      annotator->out);
	}
	fprintf(annotator->out, "%s\n", annotator->palette->reset);
}

static void write_markers(struct annotator *annotator, uint32_t number)
{
	const struct tally_marker *markers = annotator->file->markers;
	for (size_t *i = &annotator->markers_done;
	     *i < arrlenu(markers) && markers[*i].line <= number; ++*i) {
		AUTO(free) char *name = text_printable(markers[*i].name);
		start_note(annotator);
		fprintf(annotator->out, "marker %s: %s%s\n", name,
			markers[*i].unmeasured ? "?" : text_grouped(markers[*i].count).text,
			annotator->palette->reset);
	}
}

static void write_line(struct annotator *annotator, uint32_t number, const char *text)
{
	const struct tally_line *line = tally_line_at(annotator->file, number);
	uint64_t cost = hmget(annotator->costs, number);
	AUTO(free) char *printable = source_line_printable(text);
	write_count(annotator, line);
	write_branch_total(annotator, line);
	AUTO(free) char *cell = cost ? cost_cell(annotator, cost) : NULL;
	if (annotator->cost_width)
		fprintf(annotator->out, "%*s  ", annotator->cost_width, cell ?: "");
	fprintf(annotator->out, "%s%*u%s%s%s\n", annotator->palette->dim, annotator->number_width,
		number, annotator->palette->reset, *printable ? "  " : "", printable);
	if (line && line->unmeasured && line->doubt != DOUBT_UNMEASURED) {
		start_note(annotator);
		fprintf(annotator->out, "open: %s%s\n", doubt_reason(line->doubt),
			annotator->palette->reset);
	}
	if (line && arrlenu(line->branches) && annotator->options->branches)
		write_arms(annotator, line);
	write_markers(annotator, number);
}

void annotate_write(const struct view *view, const struct tally_file *file,
		    struct source_text *source, const struct annotate_options *options, FILE *out)
{
	struct annotator annotator = { file, options, terminal_palette(out),
				       .is_once = view->profile->coverage == COVERAGE_ONCE,
				       .out = out };
	if (options->by != BY_CALLS)
		gather_costs(&annotator, view);
	if (source)
		source_split(source);
	size_t line_count = source ? arrlenu(source->lines) : 0;
	write_heading(&annotator, view->profile,
		      MAX(line_count, arrlenu(file->lines) ? arrlast(file->lines).number : 0));
	for (size_t i = 0; i < line_count; i++)
		write_line(&annotator, i + 1, source->lines[i]);
	FOR_EACH(line, file->lines)
		if (line->number > line_count)
			write_line(&annotator, line->number, "");
	write_markers(&annotator, UINT32_MAX);
	hmfree(annotator.costs);
}

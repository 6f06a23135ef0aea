#include "report/text/why.h"

#include "base/demangle.h"
#include "base/terminal.h"
#include "base/text.h"
#include "report/model/cycles.h"
#include "report/model/frames.h"
#include "report/model/line_chains.h"
#include "report/model/names.h"
#include "report/text/table.h"
#include "report/text/tests.h"

#include <string.h>
#include <sys/param.h>

struct inquiry {
	const struct profile *profile;
	const struct why_question *question;
	const struct palette *palette;
	struct names *names;
	struct line_chains reach;
	const char **harnesses; /* Globs for the frames to fold. */
	bool shows_recursion;
	FILE *out;
};

static const char *label_name(const struct inquiry *inquiry, uint32_t label)
{
	return label == NO_INDEX ? "(no label)" : inquiry->profile->labels[label];
}

static void write_chain_labels(const struct inquiry *inquiry, const struct chain *chain)
{
	enum {
		MOST_LABELS = 5
	};
	size_t count = arrlenu(chain->labels),
	       shown = inquiry->question->limit ? MIN(count, MOST_LABELS) : count;
	for (size_t i = 0; i < shown; i++) {
		AUTO(free) char *name = text_printable(label_name(inquiry, chain->labels[i].label));
		fprintf(inquiry->out, "%s%s%s%s", i ? ", " : " in ", inquiry->palette->green, name,
			inquiry->palette->reset);
		if (count > 1)
			fprintf(inquiry->out, " (%s)", text_grouped(chain->labels[i].count).text);
	}
	if (shown < count)
		fprintf(inquiry->out, " and %zu more", count - shown);
}

/* The C runtime's frames above main have no source, and are the same in every chain. */
static size_t outermost_shown(const struct frame *frames)
{
	size_t last = arrlenu(frames) - 1;
	for (size_t i = last; i > 0 && frames[i].place.file == NO_INDEX; i--)
		if (strcmp(frames[i - 1].symbol, "main") == 0)
			return i - 1;
	return last;
}

/* How many frames from this one inwards are a framework's own. The line's own never counts. */
static size_t count_harness(const struct inquiry *inquiry, const struct frame *frames, size_t first)
{
	size_t count = 0;
	while (count < first && tests_own_frame(inquiry->harnesses, frames[first - count].symbol))
		count++;
	return count;
}

static void write_frames(struct inquiry *inquiry, const struct frame *frames)
{
	enum {
		WIDEST_COLUMN = 48
	};
	const struct palette *palette = inquiry->palette;
	size_t outermost = outermost_shown(frames);
	int width = 0;
	for (size_t i = 0; i <= outermost; i++)
		if (!count_harness(inquiry, frames, i))
			width = MAX(width,
				    MIN(WIDEST_COLUMN, text_width(names_function(
							       inquiry->names, frames[i].symbol))));
	for (size_t i = outermost + 1; i-- > 0;) {
		size_t folded = count_harness(inquiry, frames, i);
		if (folded) {
			fprintf(inquiry->out, "  %s %s(%zu frame%s of the harness)%s\n",
				i == outermost ? " " : ">", palette->dim, folded, plural(folded),
				palette->reset);
			i -= folded - 1;
			continue;
		}
		const char *name = names_function(inquiry->names, frames[i].symbol);
		const char *place =
			names_place(inquiry->names, frames[i].place.file, frames[i].place.line);
		bool recurs = !frames[i].is_inlined &&
			      inquiry->reach.cycles[frames[i].context] != NO_INDEX;
		fprintf(inquiry->out, "  %s %s", i == outermost ? " " : ">", name);
		if (*place)
			fprintf(inquiry->out, "%*s  %s%s%s", MAX(0, width - text_width(name)), "",
				palette->dim, place, palette->reset);
		if (recurs || frames[i].is_inlined)
			fprintf(inquiry->out, "  %s(%s)%s", recurs ? palette->yellow : palette->dim,
				recurs ? "recursive" : "inlined", palette->reset);
		fputc('\n', inquiry->out);
		inquiry->shows_recursion |= recurs;
	}
}

static void write_chain(struct inquiry *inquiry, const struct chain *chain)
{
	AUTO(arrfree) struct frame *frames = NULL;
	frames_to_root(inquiry->profile, chain->context, chain->place, &frames);
	fprintf(inquiry->out, "\n%s%s time%s%s (%s)", inquiry->palette->bold,
		text_grouped(chain->count).text, plural(chain->count), inquiry->palette->reset,
		text_percent(chain->count, inquiry->reach.total).text);
	if (inquiry->profile->labels)
		write_chain_labels(inquiry, chain);
	fputc('\n', inquiry->out);
	write_frames(inquiry, frames);
}

static void write_labels(const struct inquiry *inquiry)
{
	AUTO(table_free) struct table *table = table_new("rrl");
	table_add_all(table, (const char *[]){ "Times", "%", "Label" });
	FOR_EACH(label, inquiry->reach.labels) {
		table_add(table, text_grouped(label->count).text);
		table_add(table, text_percent(label->count, inquiry->reach.total).text);
		table_add(table, label_name(inquiry, label->label));
		table_colour(table, inquiry->palette->green);
	}
	fputc('\n', inquiry->out);
	table_write(table, inquiry->out);
}

static void write_chains(struct inquiry *inquiry)
{
	size_t count = arrlenu(inquiry->reach.chains),
	       shown = rows_shown(count, inquiry->question->limit);
	if (inquiry->profile->labels)
		write_labels(inquiry);
	for (size_t i = 0; i < shown; i++)
		write_chain(inquiry, &inquiry->reach.chains[i]);
	fputs(shown < count ? "\n" : "", inquiry->out);
	rows_write_rest(count, inquiry->question->limit, "chain", inquiry->out);
	if (inquiry->shows_recursion)
		fputs("\nRecursion is folded: a chain shows the first way into a cycle, and its "
		      "count includes every round.\n",
		      inquiry->out);
}

static void write_source_line(const struct inquiry *inquiry, uint32_t number)
{
	struct source_text *source = inquiry->question->source;
	const char *line = source ? source_line(source, number) : NULL;
	if (!line)
		return;
	AUTO(free) char *text = source_line_printable(line + strspn(line, " \t"));
	fprintf(inquiry->out, "  %s%u |%s %s\n", inquiry->palette->dim, number,
		inquiry->palette->reset, text);
}

static void write_verdict(const struct inquiry *inquiry, const struct tally_line *line)
{
	uint64_t count = line->count;
	size_t chains = arrlenu(inquiry->reach.chains);
	AUTO(free) char *name = text_printable(inquiry->question->file->source.name);
	fprintf(inquiry->out, "%s%s:%u%s ", inquiry->palette->bold, name, line->number,
		inquiry->palette->reset);
	if (!count)
		fputs(!line->unmeasured			? "never ran"
		      : line->doubt == DOUBT_UNMEASURED ? "was not measured"
							: "may have run",
		      inquiry->out);
	else if (inquiry->profile->coverage == COVERAGE_ONCE)
		fputs("ran", inquiry->out);
	else
		fprintf(inquiry->out, "ran %s%s time%s", line->doubt ? "at least " : "",
			text_grouped(count).text, plural(count));
	if (chains)
		fprintf(inquiry->out, ", through %s chain%s of calls", text_grouped(chains).text,
			plural(chains));
	fputc('\n', inquiry->out);
	write_source_line(inquiry, line->number);
	if (line->doubt && line->doubt != DOUBT_UNMEASURED &&
	    (!count || inquiry->profile->coverage != COVERAGE_ONCE))
		fprintf(inquiry->out, "\n%s, as %s.\n",
			count ? "It may have run more often" : "The line is open",
			doubt_reason(line->doubt));
}

/* How close the run came: the function was never called, or it turned away above the line. */
static void write_near_miss(const struct inquiry *inquiry)
{
	const struct tally_file *file = inquiry->question->file;
	const struct tally_function *function = NULL;
	const struct tally_line *reached = NULL;
	FOR_EACH(candidate, file->functions)
		if (candidate->line <= inquiry->question->line &&
		    (!function || candidate->line > function->line || candidate->calls))
			function = candidate;
	FOR_EACH(line, file->lines)
		if (line->count && line->number < inquiry->question->line &&
		    (!function || line->number >= function->line))
			reached = line;
	if (reached) {
		fprintf(inquiry->out, "\nThe nearest line above it that ran is %u:\n",
			reached->number);
		write_source_line(inquiry, reached->number);
	} else if (function && !function->calls && !function->unmeasured) {
		AUTO(free) char *name = demangle_briefly(function->name);
		fputc('\n', inquiry->out);
		text_write(name, inquiry->out);
		fputs(" was never called.\n", inquiry->out);
	}
}

static struct error *find_line(struct inquiry *inquiry, struct tally_line *line)
{
	const struct why_question *question = inquiry->question;
	const struct tally_line *found = tally_line_at(question->file, question->line);
	if (found) {
		*line = *found;
		return NULL;
	}
	FOR_EACH(marker, question->file->markers) {
		if (marker->line == question->line) {
			*line = (struct tally_line){ marker->line, marker->unmeasured,
						     .doubt = marker->unmeasured ? DOUBT_UNMEASURED
										 : DOUBT_NONE,
						     .count = marker->count };
			inquiry->reach.of_markers = true;
			return NULL;
		}
	}
	return tally_error_no_code(question->file, question->line);
}

struct error *why_write(const struct view *view, const struct why_question *question, FILE *out)
{
	const struct profile *profile = view->profile;
	AUTO(names_free) struct names *names = names_new(profile, view->options);
	AUTO(free)
	bool *is_here = source_files_at(profile, view->options, question->file->source.path);
	AUTO(free) uint32_t *cycles = cycles_find(profile);
	struct inquiry inquiry = { profile,
				   question,
				   terminal_palette(out),
				   names,
				   .reach = { profile, is_here, question->line, .cycles = cycles },
				   .out = out };
	struct tally_line line = { 0 };
	TRY(find_line(&inquiry, &line));

	AUTO(arrfree) const char **harnesses = inquiry.harnesses = tests_harnesses(profile);
	line_chains_gather(&inquiry.reach, view->tally->procs);
	write_verdict(&inquiry, &line);
	if (inquiry.reach.chains && profile->tests)
		tests_write_reachers(view, question->file, question->line, question->limit, out);
	if (inquiry.reach.chains)
		write_chains(&inquiry);
	else if (line.count)
		fprintf(out,
			"\nThis profile cannot tell through which callers; record without --%s.\n",
			coverage_name(profile->coverage));
	else if (!line.unmeasured)
		write_near_miss(&inquiry);
	line_chains_release(&inquiry.reach);
	return NULL;
}

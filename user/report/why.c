/*
 * Each copy of the line in each context is one arrival. Arrivals whose chains read the same, such
 * as those from two calls on one line or from two labels, are shown as one.
 */
#include "report/why.h"

#include "base/demangle.h"
#include "base/terminal.h"
#include "report/costs.h"
#include "report/lines.h"
#include "report/names.h"
#include "report/table.h"

#include <string.h>
#include <sys/param.h>

/* What the line's count is made of. A profile with no blocks still has markers and calls. */
enum evidence_kind {
	FROM_ROWS,
	FROM_MARKERS,
	FROM_CALLS,
};

struct label_count {
	uint32_t label;
	uint64_t count;
};

/* One arrival, standing for all that read the same. */
struct chain {
	uint32_t context;
	struct place place;
	uint64_t count;
	struct label_count *labels;
};

/* A chain from the root is known by its last step and the chain before it. */
struct step {
	const char *symbol;
	uint32_t before;
	uint32_t file;
	uint32_t line;
	uint32_t flags;
};

struct step_entry {
	struct step key;
	uint32_t value; /* The chain that ends here, or NO_INDEX. */
};

struct inquiry {
	const struct profile *profile;
	const struct why_question *question;
	const struct palette *palette;
	struct names *names;
	enum evidence_kind evidence;
	bool *is_here;	  /* For each of the profile's files. */
	uint32_t *cycles; /* For each context. */
	struct step_entry *steps;
	struct chain *chains;
	struct label_count *labels;
	uint64_t total;
	bool shows_recursion;
	FILE *out;
};

static bool is_asked(const struct inquiry *inquiry, uint32_t file, uint32_t line)
{
	return line == inquiry->question->line && file != NO_INDEX && inquiry->is_here[file];
}

static void count_label(struct label_count **labels, uint32_t label, uint64_t count)
{
	FOR_EACH(known, *labels) {
		if (known->label == label) {
			known->count = count_add(known->count, count);
			return;
		}
	}
	arrput(*labels, ((struct label_count){ label, count }));
}

static struct step_entry *last_step(struct inquiry *inquiry, const struct frame *frames)
{
	ptrdiff_t at = -1;
	for (size_t i = arrlenu(frames); i-- > 0;) {
		bool in_cycle = inquiry->cycles[frames[i].context] != NO_INDEX;
		struct step step = { frames[i].symbol, at, frames[i].place.file,
				     frames[i].place.line, frames[i].is_inlined | in_cycle << 1 };
		if (hmgeti(inquiry->steps, step) < 0)
			hmput(inquiry->steps, step, NO_INDEX);
		at = hmgeti(inquiry->steps, step);
	}
	return &inquiry->steps[at];
}

static void add_arrival(struct inquiry *inquiry, uint32_t context, struct place place,
			uint64_t count)
{
	if (!count)
		return;
	AUTO(arrfree) struct frame *frames = NULL;
	frames_to_root(inquiry->profile, context, place, &frames);
	struct step_entry *step = last_step(inquiry, frames);
	if (step->value == NO_INDEX) {
		step->value = arrlenu(inquiry->chains);
		arrput(inquiry->chains, ((struct chain){ .context = context, .place = place }));
	}
	struct chain *chain = &inquiry->chains[step->value];
	chain->count = count_add(chain->count, count);
	inquiry->total = count_add(inquiry->total, count);
	count_label(&chain->labels, inquiry->profile->contexts[context].label, count);
	count_label(&inquiry->labels, inquiry->profile->contexts[context].label, count);
}

static bool holds_line(const struct inquiry *inquiry, const struct proc *proc)
{
	FOR_EACH(row, proc->rows)
		if (is_asked(inquiry, row->place.file, row->place.line))
			return true;
	FOR_EACH(scope, proc->scopes)
		if (is_asked(inquiry, scope->call.file, scope->call.line))
			return true;
	return false;
}

static void gather_rows(struct inquiry *inquiry)
{
	const struct profile *profile = inquiry->profile;
	AUTO(free) bool *holds = xcalloc(arrlenu(profile->procs), sizeof(*holds));
	FOR_EACH(proc, profile->procs)
		holds[proc - profile->procs] = holds_line(inquiry, proc);
	struct proc_lines counted = { 0 };
	for (size_t i = ROOT_CONTEXT + 1; i < arrlenu(profile->contexts); i++) {
		const struct context *context = &profile->contexts[i];
		if (!holds[context->proc])
			continue;
		proc_lines_count(&counted, &profile->procs[context->proc], context);
		FOR_EACH(copy, counted.copies) {
			for (uint32_t k = 0; k < copy->line_count; k++) {
				const struct copy_line *line = &counted.lines[copy->first_line + k];
				struct place place = { line->file, line->line,
						       copy - counted.copies - 1 };
				if (is_asked(inquiry, line->file, line->line))
					add_arrival(inquiry, i, place, line->count);
			}
		}
	}
	proc_lines_release(&counted);
}

static void gather_points(struct inquiry *inquiry, uint32_t index)
{
	const struct context *context = &inquiry->profile->contexts[index];
	const struct proc *proc = &inquiry->profile->procs[context->proc];
	if (inquiry->evidence == FROM_CALLS) {
		if (is_asked(inquiry, proc->file, proc->line))
			add_arrival(inquiry, index,
				    (struct place){ proc->file, proc->line, NO_INDEX },
				    context->calls);
		return;
	}
	FOR_EACH(count, context->counts) {
		const struct point *point = &proc->points[count->point];
		if (point->kind == POINT_MARKER &&
		    is_asked(inquiry, point->place.file, point->place.line))
			add_arrival(inquiry, index, point->place, count->value);
	}
}

static int compare_chains(const void *left, const void *right)
{
	const struct chain *a = left, *b = right;
	return COMPARE(b->count, a->count) ?: COMPARE(a->context, b->context) ?: COMPARE(a->place.scope, b->place.scope);
}

static int compare_labels(const void *left, const void *right)
{
	const struct label_count *a = left, *b = right;
	return COMPARE(b->count, a->count) ?: COMPARE(a->label, b->label);
}

static void gather(struct inquiry *inquiry)
{
	if (inquiry->evidence == FROM_ROWS)
		gather_rows(inquiry);
	else
		for (size_t i = ROOT_CONTEXT + 1; i < arrlenu(inquiry->profile->contexts); i++)
			gather_points(inquiry, i);
	ARRAY_SORT(inquiry->chains, compare_chains);
	ARRAY_SORT(inquiry->labels, compare_labels);
	FOR_EACH(chain, inquiry->chains)
		ARRAY_SORT(chain->labels, compare_labels);
}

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

static void write_frames(struct inquiry *inquiry, const struct frame *frames)
{
	enum {
		WIDEST_COLUMN = 48
	};
	const struct palette *palette = inquiry->palette;
	size_t outermost = outermost_shown(frames);
	int width = 0;
	for (size_t i = 0; i <= outermost; i++)
		width = MAX(width,
			    MIN(WIDEST_COLUMN,
				text_width(names_function(inquiry->names, frames[i].symbol))));
	for (size_t i = outermost + 1; i-- > 0;) {
		const char *name = names_function(inquiry->names, frames[i].symbol);
		const char *place =
			names_place(inquiry->names, frames[i].place.file, frames[i].place.line);
		bool recurs =
			!frames[i].is_inlined && inquiry->cycles[frames[i].context] != NO_INDEX;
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
		text_percent(chain->count, inquiry->total).text);
	if (inquiry->profile->labels)
		write_chain_labels(inquiry, chain);
	fputc('\n', inquiry->out);
	write_frames(inquiry, frames);
}

static void write_labels(const struct inquiry *inquiry)
{
	AUTO(table_free) struct table *table = table_new("rrl");
	table_add_all(table, (const char *[]){ "Times", "%", "Label" });
	FOR_EACH(label, inquiry->labels) {
		table_add(table, text_grouped(label->count).text);
		table_add(table, text_percent(label->count, inquiry->total).text);
		table_add(table, label_name(inquiry, label->label));
		table_colour(table, inquiry->palette->green);
	}
	fputc('\n', inquiry->out);
	table_write(table, inquiry->out);
}

static void write_chains(struct inquiry *inquiry)
{
	size_t count = arrlenu(inquiry->chains),
	       shown = rows_shown(count, inquiry->question->limit);
	if (inquiry->profile->labels)
		write_labels(inquiry);
	for (size_t i = 0; i < shown; i++)
		write_chain(inquiry, &inquiry->chains[i]);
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
	uint64_t count = inquiry->total ?: line->count;
	size_t chains = arrlenu(inquiry->chains);
	AUTO(free) char *name = text_printable(inquiry->question->file->source.name);
	fprintf(inquiry->out, "%s%s:%u%s ", inquiry->palette->bold, name, line->number,
		inquiry->palette->reset);
	if (!count)
		fputs(line->unmeasured ? "was not measured" : "never ran", inquiry->out);
	else if (inquiry->profile->coverage == COVERAGE_ONCE)
		fputs("ran", inquiry->out);
	else
		fprintf(inquiry->out, "ran %s time%s", text_grouped(count).text, plural(count));
	if (chains)
		fprintf(inquiry->out, ", through %s chain%s of calls", text_grouped(chains).text,
			plural(chains));
	fputc('\n', inquiry->out);
	write_source_line(inquiry, line->number);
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

static struct error *error_no_code(const struct why_question *question)
{
	uint32_t nearest = 0;
	FOR_EACH(line, question->file->lines)
		if (line->number && (!nearest || labs((long)line->number - question->line) <=
							 labs((long)nearest - question->line)))
			nearest = line->number;
	if (!nearest)
		return error_new("the profile has no lines of %s; build with -g",
				 question->file->source.name);
	return error_new("%s:%u has no code in the profile; the nearest line that has is %u",
			 question->file->source.name, question->line, nearest);
}

static struct error *find_line(struct inquiry *inquiry, struct tally_line *line)
{
	const struct why_question *question = inquiry->question;
	const struct tally_line *found = tally_line_at(question->file, question->line);
	if (found) {
		*line = *found;
		inquiry->evidence = found->is_heading ? FROM_CALLS : FROM_ROWS;
		return NULL;
	}
	FOR_EACH(marker, question->file->markers) {
		if (marker->line == question->line) {
			*line = (struct tally_line){ marker->line, marker->unmeasured,
						     .count = marker->count };
			inquiry->evidence = FROM_MARKERS;
			return NULL;
		}
	}
	return error_no_code(question);
}

struct error *why_write(const struct view *view, const struct why_question *question, FILE *out)
{
	const struct profile *profile = view->profile;
	AUTO(names_free) struct names *names = names_new(profile, view->options);
	AUTO(free)
	bool *is_here = source_files_at(profile, view->options, question->file->source.path);
	AUTO(free) uint32_t *cycles = cycles_find(profile);
	struct inquiry inquiry = { profile,   question,		  terminal_palette(out),
				   names,     .is_here = is_here, .cycles = cycles,
				   .out = out };
	struct tally_line line = { 0 };
	TRY(find_line(&inquiry, &line));

	gather(&inquiry);
	write_verdict(&inquiry, &line);
	if (inquiry.chains)
		write_chains(&inquiry);
	else if (line.count)
		fprintf(out,
			"\nThis profile cannot tell through which callers; record without --%s.\n",
			coverage_name(profile->coverage));
	else if (!line.unmeasured)
		write_near_miss(&inquiry);
	FOR_EACH(chain, inquiry.chains)
		arrfree(chain->labels);
	arrfree(inquiry.chains);
	arrfree(inquiry.labels);
	hmfree(inquiry.steps);
	return NULL;
}

#include "report/text/tree.h"

#include "base/terminal.h"
#include "report/model/costs.h"
#include "report/model/frames.h"
#include "report/model/names.h"

#include <string.h>
#include <sys/param.h>

enum {
	DEEPEST_INDENT = 100,
	PERCENT_WIDTH = 6,
};

/* A context whose calls are being listed. */
struct level {
	uint32_t context;
	size_t next; /* The next call to show, or the number of its calls. */
};

struct drawing {
	const char *branch, *last_branch, *trunk, *gap;
};

struct printer {
	const struct profile *profile;
	const struct tree_options *options;
	const struct palette *palette;
	const struct drawing *drawing;
	struct names *names;
	const struct cost_sum *costs; /* For each context. */
	int calls_width, cost_width;
	int untraced_width; /* 0 if there is no such cost. */
	struct level *levels;
	FILE *out;
};

static bool has_more(const struct printer *printer, const struct level *level)
{
	return level->next < arrlenu(printer->profile->contexts[level->context].callees);
}

static void skip_hidden_calls(const struct printer *printer, struct level *level)
{
	for (; has_more(printer, level); level->next++) {
		const struct call *call =
			&printer->profile->contexts[level->context].callees[level->next];
		bool counts_calls = call_is_recursive(printer->profile, level->context, call) &&
				    printer->options->by == BY_CALLS;
		if ((counts_calls ? call->count : printer->costs[call->callee].total) >=
		    printer->options->minimum)
			return;
	}
}

static void write_cost(const struct printer *printer, int width, uint64_t cost)
{
	fprintf(printer->out, "%*s ", width,
		cost ? costs_text(printer->profile, printer->options->by, cost).text : "");
}

static void write_numbers(const struct printer *printer, const struct call *call, bool is_recursive)
{
	const struct profile *profile = printer->profile;
	uint32_t by = printer->options->by;
	uint64_t calls = is_recursive ? call->count : profile->contexts[call->callee].calls;
	fprintf(printer->out, "%*s  ", printer->calls_width,
		calls ? text_grouped(calls).text : "-");
	if (by == BY_CALLS)
		return;
	struct cost_sum sum = is_recursive ? (struct cost_sum){ 0 } : printer->costs[call->callee];
	write_cost(printer, printer->cost_width, sum.total);
	fprintf(printer->out, "%*s ", PERCENT_WIDTH,
		sum.total ? text_percent(sum.total, printer->costs[ROOT_CONTEXT].total).text : "");
	write_cost(printer, 1 + printer->cost_width, sum.own);
	if (printer->untraced_width)
		write_cost(printer, 1 + printer->untraced_width, sum.untraced);
	fputc(' ', printer->out);
}

static void write_indent(const struct printer *printer)
{
	const struct drawing *drawing = printer->drawing;
	size_t depth = arrlenu(printer->levels);
	fputs(printer->palette->dim, printer->out);
	for (size_t i = 1; i + 1 < depth && i < DEEPEST_INDENT; i++)
		fputs(has_more(printer, &printer->levels[i]) ? drawing->trunk : drawing->gap,
		      printer->out);
	if (depth > 1)
		fputs(has_more(printer, &arrlast(printer->levels)) ? drawing->branch
								   : drawing->last_branch,
		      printer->out);
	if (depth > DEEPEST_INDENT + 1)
		fprintf(printer->out, "[depth %zu] ", depth);
	fputs(printer->palette->reset, printer->out);
}

/* The caller's line, and the first and last of the inlined functions that the call goes through. */
static void write_site(const struct printer *printer, uint32_t caller, uint32_t site)
{
	const struct proc *proc = &printer->profile->procs[printer->profile->contexts[caller].proc];
	AUTO(arrfree) struct frame *frames = NULL;
	frames_at(printer->profile, caller, proc->sites[site].place, &frames);
	size_t inlined = arrlenu(frames) - 1;
	const char *place =
		names_place(printer->names, frames[inlined].place.file, frames[inlined].place.line);
	fprintf(printer->out, "%s%s%s", printer->palette->dim, *place ? "  " : "", place);
	if (inlined)
		fprintf(printer->out, ", through inlined %s",
			names_function(printer->names, frames[inlined - 1].symbol));
	if (inlined > 1)
		fprintf(printer->out, " > %s%s", inlined > 2 ? "... > " : "",
			names_function(printer->names, frames[0].symbol));
	fputs(printer->palette->reset, printer->out);
}

static void write_call(const struct printer *printer, uint32_t caller, const struct call *call)
{
	const struct profile *profile = printer->profile;
	const struct context *callee = &profile->contexts[call->callee];
	bool is_recursive = call_is_recursive(profile, caller, call);
	write_numbers(printer, call, is_recursive);
	write_indent(printer);
	fputs(names_function(printer->names, profile->procs[callee->proc].name), printer->out);
	if (is_recursive)
		fprintf(printer->out, " %s(recursion)%s", printer->palette->yellow,
			printer->palette->reset);
	write_site(printer, caller, call->site);
	if (caller == ROOT_CONTEXT && callee->label != NO_INDEX) {
		AUTO(free) char *label = text_printable(profile->labels[callee->label]);
		fprintf(printer->out, "  %s[%s]%s", printer->palette->green, label,
			printer->palette->reset);
	}
	fputc('\n', printer->out);
}

static void write_heading(struct printer *printer)
{
	const struct profile *profile = printer->profile;
	uint32_t by = printer->options->by;
	uint64_t most_calls = 0;
	FOR_EACH(context, profile->contexts)
		most_calls = MAX(most_calls, context->calls);
	printer->calls_width = MAX(text_width("Calls"), text_width(text_grouped(most_calls).text));
	fprintf(printer->out, "%s%*s  ", printer->palette->bold, printer->calls_width, "Calls");
	if (by != BY_CALLS) {
		AUTO(free) char *name = text_printable(costs_name(profile, by));
		printer->cost_width = MAX(
			text_width(name),
			text_width(
				costs_text(profile, by, printer->costs[ROOT_CONTEXT].total).text));
		fprintf(printer->out, "%*s %*s  %*s  ", printer->cost_width, name, PERCENT_WIDTH,
			"%", printer->cost_width, "Own");
	}
	for (size_t i = ROOT_CONTEXT + 1; i < arrlenu(profile->contexts); i++)
		if (printer->costs[i].untraced)
			printer->untraced_width = MAX(printer->cost_width, (int)strlen("Untraced"));
	if (printer->untraced_width)
		fprintf(printer->out, "%*s  ", printer->untraced_width, "Untraced");
	fprintf(printer->out, "Function, and where it is called%s\n", printer->palette->reset);
}

static void enter(struct printer *printer, uint32_t context)
{
	arrput(printer->levels, (struct level){ .context = context });
	skip_hidden_calls(printer, &arrlast(printer->levels));
}

static void write_contexts(struct printer *printer)
{
	enter(printer, ROOT_CONTEXT);
	while (arrlenu(printer->levels)) {
		struct level *level = &arrlast(printer->levels);
		if (!has_more(printer, level)) {
			arrtruncate(printer->levels, arrlenu(printer->levels) - 1);
			continue;
		}
		const struct call *call =
			&printer->profile->contexts[level->context].callees[level->next++];
		skip_hidden_calls(printer, level);
		write_call(printer, level->context, call);
		if (!call_is_recursive(printer->profile, level->context, call) &&
		    arrlenu(printer->levels) != printer->options->depth)
			enter(printer, call->callee);
	}
	arrfree(printer->levels);
}

void tree_write(const struct view *view, const struct tree_options *options, FILE *out)
{
	static const struct drawing lines = { "├ ", "└ ", "│ ", "  " };
	static const struct drawing spaces = { "  ", "  ", "  ", "  " };
	AUTO(names_free) struct names *names = names_new(view->profile, view->options);
	AUTO(free) struct cost_sum *costs = costs_of_contexts(view->profile, options->by, NULL);
	struct printer printer = { .profile = view->profile,
				   .options = options,
				   .palette = terminal_palette(out),
				   .drawing = terminal_draws_lines(out) ? &lines : &spaces,
				   .names = names,
				   .costs = costs,
				   .out = out };
	write_heading(&printer);
	write_contexts(&printer);
}

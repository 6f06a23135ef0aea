#include "report/model/arrivals.h"

#include "report/model/frames.h"
#include "report/model/lines.h"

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

static bool is_asked(const struct arrivals *arrivals, uint32_t file, uint32_t line)
{
	return line == arrivals->line && file != NO_INDEX && arrivals->is_here[file];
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

static struct step_entry *last_step(struct arrivals *arrivals, const struct frame *frames)
{
	ptrdiff_t at = -1;
	for (size_t i = arrlenu(frames); i-- > 0;) {
		bool in_cycle = arrivals->cycles[frames[i].context] != NO_INDEX;
		struct step step = { frames[i].symbol, at, frames[i].place.file,
				     frames[i].place.line, frames[i].is_inlined | in_cycle << 1 };
		if (hmgeti(arrivals->steps, step) < 0)
			hmput(arrivals->steps, step, NO_INDEX);
		at = hmgeti(arrivals->steps, step);
	}
	return &arrivals->steps[at];
}

static void add_arrival(struct arrivals *arrivals, uint32_t context, struct place place,
			uint64_t count)
{
	if (!count)
		return;
	AUTO(arrfree) struct frame *frames = NULL;
	frames_to_root(arrivals->profile, context, place, &frames);
	struct step_entry *step = last_step(arrivals, frames);
	if (step->value == NO_INDEX) {
		step->value = arrlenu(arrivals->chains);
		arrput(arrivals->chains, ((struct chain){ .context = context, .place = place }));
	}
	struct chain *chain = &arrivals->chains[step->value];
	chain->count = count_add(chain->count, count);
	arrivals->total = count_add(arrivals->total, count);
	count_label(&chain->labels, arrivals->profile->contexts[context].label, count);
	count_label(&arrivals->labels, arrivals->profile->contexts[context].label, count);
}

static bool holds_line(const struct arrivals *arrivals, const struct proc *proc)
{
	FOR_EACH(row, proc->rows)
		if (is_asked(arrivals, row->place.file, row->place.line))
			return true;
	FOR_EACH(scope, proc->scopes)
		if (is_asked(arrivals, scope->call.file, scope->call.line))
			return true;
	return false;
}

static void gather_rows(struct arrivals *arrivals)
{
	const struct profile *profile = arrivals->profile;
	AUTO(free) bool *holds = xcalloc(arrlenu(profile->procs), sizeof(*holds));
	FOR_EACH(proc, profile->procs)
		holds[proc - profile->procs] = holds_line(arrivals, proc);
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
				if (is_asked(arrivals, line->file, line->line))
					add_arrival(arrivals, i, place, line->count);
			}
		}
	}
	proc_lines_release(&counted);
}

static void gather_points(struct arrivals *arrivals, uint32_t index)
{
	const struct context *context = &arrivals->profile->contexts[index];
	const struct proc *proc = &arrivals->profile->procs[context->proc];
	if (arrivals->evidence == FROM_CALLS) {
		if (is_asked(arrivals, proc->file, proc->line))
			add_arrival(arrivals, index,
				    (struct place){ proc->file, proc->line, NO_INDEX },
				    context->calls);
		return;
	}
	FOR_EACH(count, context->counts) {
		const struct point *point = &proc->points[count->point];
		if (point->kind == POINT_MARKER &&
		    is_asked(arrivals, point->place.file, point->place.line))
			add_arrival(arrivals, index, point->place, count->value);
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

void arrivals_gather(struct arrivals *arrivals)
{
	if (arrivals->evidence == FROM_ROWS)
		gather_rows(arrivals);
	else
		for (size_t i = ROOT_CONTEXT + 1; i < arrlenu(arrivals->profile->contexts); i++)
			gather_points(arrivals, i);
	ARRAY_SORT(arrivals->chains, compare_chains);
	ARRAY_SORT(arrivals->labels, compare_labels);
	FOR_EACH(chain, arrivals->chains)
		ARRAY_SORT(chain->labels, compare_labels);
}

void arrivals_release(struct arrivals *arrivals)
{
	FOR_EACH(chain, arrivals->chains)
		arrfree(chain->labels);
	arrfree(arrivals->chains);
	arrfree(arrivals->labels);
	hmfree(arrivals->steps);
}

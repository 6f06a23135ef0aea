#include "report/model/line_chains.h"

#include "report/model/frames.h"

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

static struct step_entry *last_step(struct line_chains *reach, const struct frame *frames)
{
	ptrdiff_t at = -1;
	for (size_t i = arrlenu(frames); i-- > 0;) {
		bool in_cycle = reach->cycles[frames[i].context] != NO_INDEX;
		struct step step = { frames[i].symbol, at, frames[i].place.file,
				     frames[i].place.line, frames[i].is_inlined | in_cycle << 1 };
		if (hmgeti(reach->steps, step) < 0)
			hmput(reach->steps, step, NO_INDEX);
		at = hmgeti(reach->steps, step);
	}
	return &reach->steps[at];
}

static void add_chain(struct line_chains *reach, uint32_t context, struct place place,
		      uint64_t count)
{
	if (!count)
		return;
	AUTO(arrfree) struct frame *frames = NULL;
	frames_to_root(reach->profile, context, place, &frames);
	struct step_entry *step = last_step(reach, frames);
	if (step->value == NO_INDEX) {
		step->value = arrlenu(reach->chains);
		arrput(reach->chains, ((struct chain){ .context = context, .place = place }));
	}
	struct chain *chain = &reach->chains[step->value];
	chain->count = count_add(chain->count, count);
	reach->total = count_add(reach->total, count);
	count_label(&chain->labels, reach->profile->contexts[context].label, count);
	count_label(&reach->labels, reach->profile->contexts[context].label, count);
}

static bool is_wanted(const struct line_chains *reach, const struct item *item)
{
	bool is_marker = item->kind == ITEM_MARKER;
	return (reach->of_markers ? is_marker
				  : item->kind == ITEM_LINE || item->kind == ITEM_HEADING) &&
	       item->place.line == reach->line && item->place.file != NO_INDEX &&
	       reach->is_here[item->place.file];
}

static bool holds_line(const struct line_chains *reach, const struct proc_counts *counts)
{
	FOR_EACH(item, counts->items)
		if (is_wanted(reach, item) && item->total)
			return true;
	return false;
}

static void gather_contexts(struct line_chains *reach, const struct proc_counts *procs)
{
	const struct profile *profile = reach->profile;
	AUTO(free) bool *holds = xcalloc(arrlenu(procs), sizeof(*holds));
	FOR_EACH(counts, procs)
		holds[counts - procs] = holds_line(reach, counts);
	AUTO(arrfree) struct item_count *counted = NULL;
	for (size_t i = ROOT_CONTEXT + 1; i < arrlenu(profile->contexts); i++) {
		const struct context *context = &profile->contexts[i];
		if (!holds[context->proc])
			continue;
		proc_counts_in(&procs[context->proc], context, &counted);
		FOR_EACH(count, counted) {
			const struct item *item = &procs[context->proc].items[count->item];
			if (is_wanted(reach, item))
				add_chain(reach, i, item->place, count->count);
		}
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

void line_chains_gather(struct line_chains *reach, const struct proc_counts *procs)
{
	gather_contexts(reach, procs);
	ARRAY_SORT(reach->chains, compare_chains);
	ARRAY_SORT(reach->labels, compare_labels);
	FOR_EACH(chain, reach->chains)
		ARRAY_SORT(chain->labels, compare_labels);
}

void line_chains_release(struct line_chains *reach)
{
	FOR_EACH(chain, reach->chains)
		arrfree(chain->labels);
	arrfree(reach->chains);
	arrfree(reach->labels);
	hmfree(reach->steps);
}

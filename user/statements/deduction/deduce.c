#include "statements/deduction/deduce.h"

#include "statements/deduction/deduction.h"
#include "statements/rows.h"
#include "statements/rust.h"

static void add_measured(struct proc_counts *counts, struct item item, uint32_t point)
{
	uint32_t weight = weights_add(&counts->weights, &(struct term){ .point = point }, 1);
	item.doubt = counts->weights.all[weight].is_unmeasured ? DOUBT_UNMEASURED : item.doubt;
	counts_add_share(counts, counts_add_item(counts, item), weight);
}

static struct place heading_of(const struct copy *copy, uint32_t file, uint32_t line)
{
	const struct known_function *function = copy->match.function;
	return function ? (struct place){ function->file, function->source->name_line, copy->scope }
			: (struct place){ file, line, copy->scope };
}

/* A function that was running when the recorder attached has run, with no call. */
static uint32_t entry_point(const struct proc *proc)
{
	uint32_t rarest = CALLS_POINT;
	FOR_EACH(point, proc->points)
		if (!proc->calls && !proc->is_outside && point->kind == POINT_BLOCK &&
		    point->count &&
		    (rarest == CALLS_POINT || point->count < proc->points[rarest].count))
			rarest = point - proc->points;
	return rarest;
}

/* Every copy is listed, so that a function none of whose copies ran is too. */
static void add_entries(const struct copies *copies, struct proc_counts *counts)
{
	const struct proc *proc = copies->proc;
	struct item body = { .kind = ITEM_ENTRY,
			     .place = heading_of(copies->all, proc->file, proc->line),
			     .name = proc->name };
	if (copies->all[0].match.function &&
	    (copies->all[0].is_later_piece || symbol_is_thunk(proc->name)))
		body.name = copies->all[0].match.function->symbol;
	body.doubt = copies->all[0].is_folded ? DOUBT_FOLDED : DOUBT_NONE;
	if (proc_is_split_part(proc) ||
	    (copies->all[0].match.function && copies->all[0].is_later_piece) || body.doubt)
		counts_add_item(counts, body);
	else if (!copies->all[0].match.is_generated)
		add_measured(counts, body, entry_point(proc));
	FOR_EACH(scope, proc->scopes) {
		const struct copy *copy = &copies->all[scope - proc->scopes + 1];
		if (copy->match.function && !copy->is_later_piece)
			counts_add_item(counts, (struct item){ .kind = ITEM_ENTRY,
							       .place = heading_of(copy, 0, 0),
							       .name = copy->match.symbol,
							       .doubt = copy->match.may_be_another
										? DOUBT_NO_TRACE
										: DOUBT_NONE });
	}
}

static void add_markers(const struct proc *proc, struct proc_counts *counts)
{
	FOR_EACH(point, proc->points) {
		if (point->kind != POINT_MARKER || point->is_outside)
			continue;
		struct item marker = { .kind = ITEM_MARKER,
				       .place = point->place,
				       .name = point->name };
		if (!marker.place.line || marker.place.file == NO_INDEX)
			marker.place = (struct place){ proc->file, proc->line, point->place.scope };
		add_measured(counts, marker, point - proc->points);
	}
}

static bool is_worth_deducing(const struct copies *copies)
{
	bool has_function = false, may_have_run = copies->proc->cuts;
	FOR_EACH(copy, copies->all)
		has_function |= copy->match.function != NULL;
	FOR_EACH(point, copies->proc->points)
		may_have_run |= point->count || point->unmeasured;
	return has_function && may_have_run;
}

static int compare_shares(const void *left, const void *right)
{
	const struct item_share *a = left, *b = right;
	return COMPARE(a->weight, b->weight) ?: COMPARE(a->item, b->item);
}

struct proc_counts proc_counts_find(struct catalog *catalog, const struct proc *proc,
				    struct count_options options)
{
	struct proc_counts counts = { .weights.proc = proc };
	struct copies copies = copies_new(catalog, proc);
	rust_count(catalog->rust, &copies, options, &counts);
	add_entries(&copies, &counts);
	if (is_worth_deducing(&copies))
		statements_deduce(catalog, &copies, options, &counts);
	rows_count(catalog, &copies, options, &counts);
	add_markers(proc, &counts);
	copies_release(&copies);
	ARRAY_SORT(counts.shares, compare_shares);
	ARRAY_SORT(counts.doubts, compare_shares);
	return counts;
}

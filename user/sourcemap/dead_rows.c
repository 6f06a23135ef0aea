/*
 * When gcc deletes a statement that follows a call that never returns, it keeps the statement's
 * row, and the row slides into the live code that comes next:
 *
 *	if (failed) {
 *		die();
 *		return;		an empty row, at the address of work()
 *	}
 *	work();
 *
 * The line would look reached, though it never runs. It cannot be told from a live statement that
 * needs no instruction, so neither is listed: the first line after such a call, if it has no code.
 */
#include "base/search.h"
#include "sourcemap/places.h"

struct dead_end {
	struct place place; /* Of the call. */
	uint32_t next_line; /* The first after it that has a row; 0 if none has. */
	bool is_live;	    /* The call's line has a branch too, or the next has code. */
};

static int compare_places(const void *a, const void *b)
{
	const struct place *left = a;
	const struct place *right = b;
	if (left->scope != right->scope)
		return COMPARE(left->scope, right->scope);
	return left->file != right->file ? COMPARE(left->file, right->file)
					 : COMPARE(left->line, right->line);
}

/* The last one at or before the place, in its scope and file; or NULL. */
static struct dead_end *dead_end_up_to(struct dead_end *ends, struct place place)
{
	size_t low = COUNT_UP_TO(ends, &place, compare_places);
	struct dead_end *end = low ? &ends[low - 1] : NULL;
	return end && end->place.scope == place.scope && end->place.file == place.file ? end : NULL;
}

static struct dead_end *list_dead_ends(const struct places *places, const struct graph *graph)
{
	struct dead_end *ends = NULL;
	FOR_EACH(site, graph->sites) {
		struct place place =
			places->insns[block_last_insn(graph, &graph->blocks[site->block]) -
				      graph->insns];
		if (site->never_returns && place.line)
			arrput(ends, ((struct dead_end){ .place = place }));
	}
	ARRAY_SORT(ends, compare_places);
	return ends;
}

static void find_next_lines(struct dead_end *ends, const struct row *rows)
{
	FOR_EACH(row, rows) {
		struct dead_end *end = dead_end_up_to(ends, row->place);
		uint32_t line = row->place.line;
		if (end && line > end->place.line && (!end->next_line || line < end->next_line))
			end->next_line = line;
	}
}

static void find_live(struct dead_end *ends, const struct places *places, const struct graph *graph)
{
	struct dead_end *end = NULL;
	for (size_t i = 0; i < arrlenu(graph->insns); i++) {
		const struct insn *insn = &graph->insns[i];
		if (!i || compare_places(&places->insns[i - 1], &places->insns[i]))
			end = dead_end_up_to(ends, places->insns[i]);
		uint32_t line = places->insns[i].line;
		if (end && (line == end->next_line ||
			    (line == end->place.line && insn->flow == FLOW_BRANCH)))
			end->is_live = true;
	}
}

void places_drop_dead_rows(struct places *places, const struct graph *graph)
{
	AUTO(arrfree) struct dead_end *ends = list_dead_ends(places, graph);
	if (!ends)
		return;
	find_next_lines(ends, places->rows);
	find_live(ends, places, graph);
	size_t kept = 0;
	FOR_EACH(row, places->rows) {
		const struct dead_end *end = dead_end_up_to(ends, row->place);
		if (!end || end->is_live || row->place.line != end->next_line)
			places->rows[kept++] = *row;
	}
	arrtruncate(places->rows, kept);
}

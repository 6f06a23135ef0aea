/* Lays the rows of the line table over a graph's instructions. */
#include "plan/places.h"

#include "binary/search.h"
#include "plan/scopes.h"

/* The rows that bear on one instruction. */
struct overlay {
	const struct line_row *current; /* The one that covers it, or NULL. */
	const struct line_row
		*first; /* From here to `current`, they start at it. NULL if none does. */
};

/* A walk through the rows, which keeps its place while addresses rise. */
struct row_cursor {
	const struct source *source;
	struct range sequence;
	const struct line_row *next;
	const struct line_row *end;
	const struct line_row *current;
};

static void seek(struct row_cursor *cursor, uint64_t vaddr)
{
	const struct source *source = cursor->source;
	const struct line_sequence *sequence = LAST_UP_TO(source->sequences, range.start, vaddr);
	*cursor = (struct row_cursor){ .source = source };
	if (!sequence || vaddr >= sequence->range.end)
		return;
	const struct line_row *rows = &source->rows[sequence->first_row];
	cursor->sequence = sequence->range;
	cursor->next = rows + count_below(rows, sequence->row_count, sizeof(*rows), 0, vaddr);
	cursor->end = rows + sequence->row_count;
	cursor->current = cursor->next > rows ? cursor->next - 1 : NULL;
}

static struct overlay advance(struct row_cursor *cursor, uint64_t vaddr, bool is_adjacent)
{
	if (!is_adjacent || !range_holds(cursor->sequence, vaddr))
		seek(cursor, vaddr);
	const struct line_row *first = cursor->next;
	while (cursor->next != cursor->end && cursor->next->vaddr <= vaddr)
		cursor->current = cursor->next++;
	return (struct overlay){ cursor->current, first == cursor->next ? NULL : first };
}

static struct overlay *overlay_rows(const struct graph *graph, const struct source *source)
{
	const struct insn *insns = graph->insns;
	struct overlay *overlays = xcalloc(arrlenu(insns), sizeof(*overlays));
	struct row_cursor cursor = { .source = source };
	for (size_t i = 0; i < arrlenu(insns); i++)
		overlays[i] =
			advance(&cursor, insns[i].vaddr,
				i > 0 && insns[i - 1].vaddr + insns[i - 1].size == insns[i].vaddr);
	return overlays;
}

/* With no padding in between, the empty rows that end one function are at the next one's entry. */
static const struct line_row *first_own_row(struct overlay entry,
					    const struct declaration *function)
{
	for (const struct line_row *row = entry.first; row && row <= entry.current; row++)
		if (row->file == function->file && row->line >= function->line)
			return row;
	return entry.first;
}

struct row_maker {
	struct places *places;
	const struct graph *graph;
	const struct overlay *overlays;
	struct scope_finder scopes;
	uint32_t covering_scope; /* That of the last row that covered an instruction. */
};

static bool is_statement(const struct line_row *row)
{
	return row && row->is_stmt && row->line && row->file != NO_INDEX;
}

static void add_row(struct row_maker *maker, uint32_t block, uint32_t insn,
		    const struct line_row *row, uint32_t scope)
{
	struct row piece = { maker->graph->insns[insn].vaddr,
			     block,
			     { row->file, row->line, scope } };
	arrput(maker->places->rows, piece);
}

static void add_starting_rows(struct row_maker *maker, uint32_t block, uint32_t insn)
{
	const struct function_source *function = maker->scopes.function;
	struct overlay overlay = maker->overlays[insn];
	const struct line_row *first =
		insn == 0 ? first_own_row(overlay, &function->function) : overlay.first;
	for (const struct line_row *row = first; row <= overlay.current; row++) {
		if (!is_statement(row))
			continue;
		uint32_t scope = maker->places->insns[insn].scope;
		if (function->copies && (row != overlay.current || function->has_views))
			scope = scope_finder_find(&maker->scopes, row, insn, row - overlay.first);
		add_row(maker, block, insn, row, scope);
		maker->covering_scope = scope;
	}
}

/* Whether the row that covers a block's start, but began before it, has work to do in it. */
static bool continues_into(const struct row_maker *maker, const struct block *block)
{
	for (uint32_t i = block->first_insn;
	     i < block->first_insn + block->insn_count && !maker->overlays[i].first; i++)
		if (!maker->graph->insns[i].is_padding)
			return true;
	return false;
}

static void add_block_rows(struct row_maker *maker, uint32_t index)
{
	const struct block *block = &maker->graph->blocks[index];
	uint32_t first = block->first_insn;
	const struct line_row *covering = maker->overlays[first].current;
	if (index > 0 && is_statement(covering) && continues_into(maker, block)) {
		bool is_known = covering == maker->overlays[first - 1].current;
		add_row(maker, index, first, covering,
			is_known ? maker->covering_scope : maker->places->insns[first].scope);
	}
	for (uint32_t i = first; i < first + block->insn_count; i++)
		if (maker->overlays[i].first)
			add_starting_rows(maker, index, i);
}

static void place_insns(struct places *places, const struct graph *graph,
			const struct overlay *overlays)
{
	places->insns = xcalloc(arrlenu(graph->insns), sizeof(*places->insns));
	for (size_t i = 0; i < arrlenu(graph->insns); i++) {
		const struct line_row *row = overlays[i].current;
		places->insns[i] = NO_PLACE;
		if (row && row->line && row->file != NO_INDEX)
			places->insns[i] = (struct place){ row->file, row->line, NO_INDEX };
	}
}

/* Assembly has rows but no declarations. */
static void declare_by_first_row(struct places *places, const struct graph *graph,
				 const struct source *source)
{
	struct row_cursor cursor = { .source = source };
	struct overlay entry = advance(&cursor, graph->function->entry, false);
	if (!entry.first)
		return;
	places->function.file = entry.first->file;
	places->function.line = entry.first->line;
}

struct places places_find(const struct graph *graph, const struct source *source,
			  const struct function_source *function)
{
	struct places places = { .function = function->function };
	AUTO(free) struct overlay *overlays = overlay_rows(graph, source);
	if (!places.function.line || places.function.file == NO_INDEX)
		declare_by_first_row(&places, graph, source);
	place_insns(&places, graph, overlays);
	places_set_scopes(places.insns, graph, source, function);
	struct row_maker maker = {
		.places = &places,
		.graph = graph,
		.overlays = overlays,
		.scopes = scope_finder_new(graph, function, places.insns),
		.covering_scope = NO_INDEX,
	};
	for (uint32_t i = 0; i < arrlenu(graph->blocks); i++)
		add_block_rows(&maker, i);
	scope_finder_free(&maker.scopes);
	places_drop_strays(&places, graph);
	return places;
}

void places_free(struct places *places)
{
	free(places->insns);
	arrfree(places->rows);
}

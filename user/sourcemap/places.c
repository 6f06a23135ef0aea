#include "sourcemap/places.h"

#include "sourcemap/landmarks.h"

struct row_maker {
	struct places *places;
	const struct graph *graph;
	const struct overlay *overlays;
	struct scope_finder scopes;
	uint32_t covering_scope; /* That of the last piece. */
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
	maker->covering_scope = scope;
}

static void add_starting_rows(struct row_maker *maker, uint32_t block, uint32_t insn)
{
	const struct function_source *function = maker->scopes.function;
	struct overlay overlay = maker->overlays[insn];
	const struct line_row *first =
		insn == 0 ? overlay_first_own_row(overlay, &function->function) : overlay.first;
	for (const struct line_row *row = first; row <= overlay.current; row++) {
		if (!is_statement(row))
			continue;
		uint32_t scope = maker->places->insns[insn].scope;
		if (function->copies && (row != overlay.current || function->has_views))
			scope = scope_finder_find(&maker->scopes, row, insn, row - overlay.first);
		add_row(maker, block, insn, row, scope);
	}
}

/* Adjacent copies of one function may share a row, since the line does not change. */
static bool enters_twin(const struct row_maker *maker, uint32_t insn)
{
	const struct inlined_copy *copies = maker->scopes.function->copies;
	uint32_t from = maker->covering_scope;
	uint32_t to = maker->places->insns[insn].scope;
	return to != maker->places->insns[insn - 1].scope && from != to && from != NO_INDEX &&
	       to != NO_INDEX && copies[from].function.file == copies[to].function.file &&
	       copies[from].function.line == copies[to].function.line;
}

/* clang then starts a row for the second copy, but takes it for more of the same statement. */
static bool repeats_in_twin(const struct row_maker *maker, uint32_t insn)
{
	const struct line_row *row = maker->overlays[insn].current;
	if (!arrlenu(maker->places->rows) || row->is_stmt || maker->scopes.function->has_views)
		return false;
	struct place last = arrlast(maker->places->rows).place;
	return last.file == row->file && last.line == row->line && enters_twin(maker, insn);
}

static void add_block_rows(struct row_maker *maker, uint32_t index)
{
	const struct block *block = &maker->graph->blocks[index];
	bool has_piece = false;
	for (uint32_t i = block->first_insn; i < block->first_insn + block->insn_count; i++) {
		const struct line_row *covering = maker->overlays[i].current;
		if (maker->overlays[i].first) {
			add_starting_rows(maker, index, i);
			if (i > 0 && repeats_in_twin(maker, i))
				add_row(maker, index, i, covering, maker->places->insns[i].scope);
			has_piece = true;
			continue;
		}
		bool is_new = i == 0 || covering != maker->overlays[i - 1].current ||
			      enters_twin(maker, i);
		if (is_new)
			maker->covering_scope = maker->places->insns[i].scope;
		if ((is_new || !has_piece) && is_statement(covering) &&
		    !maker->graph->insns[i].is_padding) {
			add_row(maker, index, i, covering, maker->covering_scope);
			has_piece = true;
		}
	}
}

/* For each copy, its row with the lowest line in the function's own file. */
static const struct row **find_top_rows(const struct row *rows, const struct inlined_copy *copies)
{
	const struct row **tops = xcalloc(arrlenu(copies), sizeof(*tops));
	FOR_EACH(row, rows) {
		uint32_t scope = row->place.scope;
		if (scope != NO_INDEX && row->place.file == copies[scope].function.file &&
		    row->place.line >= copies[scope].function.line &&
		    (!tops[scope] || row->place.line < tops[scope]->place.line))
			tops[scope] = row;
	}
	return tops;
}

/*
 * clang gives a function's opening line a row only where it is not inlined, so that the line
 * would look unreached above a body that ran. Each copy gets one, along with its first statement.
 */
static void add_opening_rows(struct places *places, const struct inlined_copy *copies)
{
	AUTO(arrfree) struct row *rows = TAKE(places->rows);
	AUTO(free) const struct row **tops = find_top_rows(rows, copies);
	arrsetcap(places->rows, arrlenu(rows) + arrlenu(copies));
	FOR_EACH(row, rows) {
		uint32_t scope = row->place.scope;
		struct row opening = *row;
		opening.place.line =
			scope != NO_INDEX && tops[scope] == row ? copies[scope].function.line : 0;
		if (opening.place.line && opening.place.line != row->place.line)
			arrput(places->rows, opening);
		arrput(places->rows, *row);
	}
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
				 const struct debug_info *debug_info)
{
	struct overlay entry = overlay_at(debug_info, graph->function->entry);
	if (!entry.first)
		return;
	places->function.file = entry.first->file;
	places->function.line = entry.first->line;
}

struct places places_find(const struct graph *graph, const struct debug_info *debug_info,
			  const struct function_source *function)
{
	struct places places = { .function = function->function };
	AUTO(free) struct overlay *overlays = overlay_rows(graph, debug_info);
	if (!places.function.line || places.function.file == NO_INDEX)
		declare_by_first_row(&places, graph, debug_info);
	place_insns(&places, graph, overlays);
	places_set_scopes(places.insns, graph, debug_info, function);
	struct row_maker maker = {
		.places = &places,
		.graph = graph,
		.overlays = overlays,
		.scopes = scope_finder_new(graph, function, places.insns),
		.covering_scope = NO_INDEX,
	};
	arrsetcap(places.rows, arrlenu(graph->insns));
	for (uint32_t i = 0; i < arrlenu(graph->blocks); i++)
		add_block_rows(&maker, i);
	places.evidence = evidence_find(graph, overlays, &maker.scopes);
	scope_finder_free(&maker.scopes);
	places_drop_dead_rows(&places, graph);
	if (function->copies)
		add_opening_rows(&places, function->copies);
	return places;
}

void places_free(struct places *places)
{
	xfree(places->insns);
	arrfree(places->rows);
	evidence_release(&places->evidence);
}

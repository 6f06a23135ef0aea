#include "sourcemap/overlay.h"

#include "base/search.h"

/* A walk through the rows, which keeps its place while addresses rise. */
struct row_cursor {
	const struct debug_info *debug_info;
	struct range sequence;
	const struct line_row *next;
	const struct line_row *end;
	const struct line_row *current;
};

static void seek(struct row_cursor *cursor, uint64_t vaddr)
{
	const struct debug_info *debug_info = cursor->debug_info;
	const struct line_sequence *sequence =
		LAST_UP_TO(debug_info->sequences, range.start, vaddr);
	*cursor = (struct row_cursor){ .debug_info = debug_info };
	if (!sequence || vaddr >= sequence->range.end)
		return;
	const struct line_row *rows = &debug_info->rows[sequence->first_row];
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

struct overlay *overlay_rows(const struct graph *graph, const struct debug_info *debug_info)
{
	const struct insn *insns = graph->insns;
	struct overlay *overlays = xcalloc(arrlenu(insns), sizeof(*overlays));
	struct row_cursor cursor = { .debug_info = debug_info };
	for (size_t i = 0; i < arrlenu(insns); i++)
		overlays[i] =
			advance(&cursor, insns[i].vaddr,
				i > 0 && insns[i - 1].vaddr + insns[i - 1].size == insns[i].vaddr);
	return overlays;
}

const struct line_row *overlay_first_own_row(struct overlay entry,
					     const struct declaration *function)
{
	for (const struct line_row *row = entry.first; row && row <= entry.current; row++)
		if (row->file == function->file && row->line >= function->line)
			return row;
	return entry.first;
}

struct overlay overlay_at(const struct debug_info *debug_info, uint64_t vaddr)
{
	struct row_cursor cursor = { .debug_info = debug_info };
	return advance(&cursor, vaddr, false);
}

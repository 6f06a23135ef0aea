/*
 * Finds the code that no patch may cover. One kind is a type's signature at the entry.
 *
 * The other is landing pads that only jump, of which rustc puts hundreds in a row. A short one has
 * no room for a patch, and nothing near it has any to spare. So it is left out of the graph, and
 * its target becomes the landing pad.
 */
#include "arch/x86_64/assembler.h"
#include "cfg/listing.h"

enum {
	LONG_ROW = 12,
	WIDEST_GAP = 48, /* Between two of a row: room for the clean-up that they lead to. */
};

static void keep(struct graph *graph, const struct insn *insn)
{
	if (graph->kept_code && arrlast(graph->kept_code).end == insn->vaddr)
		arrlast(graph->kept_code).end += insn->size;
	else
		arrput(graph->kept_code, ((struct range){ insn->vaddr, insn->vaddr + insn->size }));
}

static bool is_jumping_pad(const struct listing *listing, uint32_t index)
{
	return listing->infos[index].is_landing_pad &&
	       listing->graph->insns[index].flow == FLOW_JUMP;
}

static void bypass(struct listing *listing, uint32_t index)
{
	struct insn_info *info = &listing->infos[index];
	const struct insn *insn = &listing->graph->insns[index];
	if (insn->size >= JUMP_SIZE || info->target == NO_INDEX || info->target == 0 ||
	    info->last_predecessor != NO_INDEX || info->is_label || info->is_marked ||
	    listing_continues(listing, index - 1))
		return;
	info->is_bypass = true;
	listing->infos[info->target].is_landing_pad = true;
	keep(listing->graph, insn);
}

/* Empties the row. */
static void end_row(struct listing *listing, uint32_t *row)
{
	for (size_t i = 0; arrlenu(row) >= LONG_ROW && i < arrlenu(row); i++)
		bypass(listing, row[i]);
	arrclear(row);
}

void listing_keep_code(struct listing *listing)
{
	const struct insn *insns = listing->graph->insns;
	AUTO(arrfree) uint32_t *row = NULL;
	if (insns[0].is_signature)
		keep(listing->graph, &insns[0]);
	for (uint32_t i = 1; i < arrlenu(insns); i++) {
		if (!is_jumping_pad(listing, i))
			continue;
		if (arrlenu(row) && insns[i].vaddr - insns[arrlast(row)].vaddr > WIDEST_GAP)
			end_row(listing, row);
		arrput(row, i);
	}
	end_row(listing, row);
}

#include "sourcemap/landmarks.h"

#include "binary/linkage.h"
#include "sourcemap/conditions.h"

#include <string.h>

struct collector {
	const struct graph *graph;
	const struct overlay *overlays;
	const struct scope_finder *scopes;
	struct evidence evidence;
};

static struct code_block describe_block(const struct graph *graph, const struct block *block)
{
	uint32_t index = block - graph->blocks;
	struct code_block code = { .point = index,
				   .next = NO_INDEX,
				   .end = BLOCK_STOPS,
				   .is_landing_pad = block->is_landing_pad,
				   .is_label = block->is_label };
	const struct edge *edge = block->edge_count ? &graph->edges[block->first_edge] : NULL;
	const struct insn *last = block_last_insn(graph, block);
	if (block_has_arms(graph, block)) {
		code.end = BLOCK_BRANCHES;
		code.condition = condition_of_jump(graph, block);
	} else if (edge && edge->to != OUTSIDE) {
		code.end = BLOCK_GOES_ON;
		code.next = edge->to;
	} else if (insn_is_call(last)) {
		if (index + 1 < arrlenu(graph->blocks) && block[1].follows_call) {
			code.end = BLOCK_CALLS;
			code.next = index + 1;
		}
	} else if (edge && edge->kind == EDGE_GOTO) {
		code.end = BLOCK_JUMPS_TO_LABEL;
	} else if (last->flow != FLOW_TRAP) {
		code.end = BLOCK_RETURNS;
	}
	return code;
}

static enum landmark_kind kind_of(const struct graph *graph, const struct block *block,
				  uint32_t index)
{
	const struct insn *insn = &graph->insns[index];
	if (index != block_last_index(block))
		return insn->selects ? LANDMARK_SELECT : LANDMARK_INSTRUCTION;
	if (block_has_arms(graph, block))
		return LANDMARK_BRANCH;
	if (block->edge_count && graph->edges[block->first_edge].kind == EDGE_CALL)
		return LANDMARK_CALL;
	return insn->selects ? LANDMARK_SELECT : LANDMARK_INSTRUCTION;
}

static struct landmark landmark_at(const struct line_row *row, uint32_t scope, uint32_t offset,
				   enum landmark_kind kind)
{
	struct landmark landmark = { { NO_INDEX, 0, scope }, offset, 0, kind };
	if (row && row->line && row->file != NO_INDEX) {
		landmark.place = (struct place){ row->file, row->line, scope };
		landmark.column = row->column;
	}
	return landmark;
}

static void add_statements(struct collector *collector, uint32_t insn, uint32_t offset)
{
	const struct scope_finder *scopes = collector->scopes;
	struct overlay overlay = collector->overlays[insn];
	const struct line_row *row =
		insn == 0 ? overlay_first_own_row(overlay, &scopes->function->function)
			  : overlay.first;
	for (; row && row <= overlay.current; row++) {
		if (!row->is_stmt || !row->line || row->file == NO_INDEX)
			continue;
		uint32_t scope = scopes->function->copies
					 ? scope_finder_find(scopes, row, insn, row - overlay.first)
					 : NO_INDEX;
		arrput(collector->evidence.landmarks,
		       landmark_at(row, scope, offset, LANDMARK_STATEMENT));
	}
}

/* An instruction that only inherits its row may have no position at all. */
static bool is_new_position(const struct collector *collector, uint32_t insn)
{
	const struct line_row *row = collector->overlays[insn].current;
	const struct place *insns = collector->scopes->insns;
	return row && row->line &&
	       (collector->overlays[insn].first ||
		(!collector->evidence.marks_statements && insn > 0 &&
		 insns[insn].scope != insns[insn - 1].scope));
}

static void add_block(struct collector *collector, const struct block *block)
{
	const struct graph *graph = collector->graph;
	struct evidence *evidence = &collector->evidence;
	struct code_block code = describe_block(graph, block);
	code.first_landmark = arrlenu(evidence->landmarks);
	bool has_vector = false;
	for (uint32_t i = block->first_insn; i <= block_last_index(block); i++) {
		uint32_t offset = graph->insns[i].vaddr - block->vaddr;
		enum landmark_kind kind = kind_of(graph, block, i);
		if (evidence->marks_statements)
			add_statements(collector, i, offset);
		if (graph->insns[i].is_vector && !has_vector) {
			arrput(evidence->landmarks,
			       landmark_at(NULL, collector->scopes->insns[i].scope, offset,
					   LANDMARK_VECTOR));
			has_vector = true;
		}
		if (kind != LANDMARK_INSTRUCTION || is_new_position(collector, i))
			arrput(evidence->landmarks,
			       landmark_at(collector->overlays[i].current,
					   collector->scopes->insns[i].scope, offset, kind));
	}
	code.landmark_count = arrlenu(evidence->landmarks) - code.first_landmark;
	arrput(evidence->blocks, code);
}

struct evidence evidence_find(const struct graph *graph, const struct overlay *overlays,
			      const struct scope_finder *scopes)
{
	struct collector collector = { graph, overlays, scopes, { 0 } };
	const struct line_row *entry = arrlenu(graph->insns) ? overlays[0].current : NULL;
	if (!entry)
		return collector.evidence;
	collector.evidence.marks_statements = entry->unit_marks_statements;
	collector.evidence.is_unoptimised =
		scopes->function->function.is_unoptimised && !entry->unit_marks_statements;
	arrsetcap(collector.evidence.blocks, arrlenu(graph->blocks));
	arrsetcap(collector.evidence.landmarks, 2 * arrlenu(graph->insns));
	FOR_EACH(block, graph->blocks)
		add_block(&collector, block);
	return collector.evidence;
}

/* Or NULL. */
static const char *callee_name(const struct image *image, const struct site *site)
{
	if (site->kind == SITE_IMPORT)
		return image_pointer_at(image, site->got_vaddr).symbol;
	size_t at = image_first_symbol(image, site->target);
	return at < arrlenu(image->symbols) && image->symbols[at].vaddr == site->target
		       ? image->symbols[at].name
		       : NULL;
}

void evidence_mark_handlers(struct evidence *evidence, const struct graph *graph,
			    const struct image *image)
{
	FOR_EACH(site, graph->sites) {
		const char *name =
			graph->blocks[site->block].exceptional ? callee_name(image, site) : NULL;
		evidence->blocks[site->block].begins_handler =
			name && strcmp(name, "__cxa_begin_catch") == 0;
	}
}

struct table_entry *tables_read(const struct graph *graph, const struct image *image)
{
	struct table_entry *entries = NULL;
	FOR_EACH(block, graph->switch_tables ? graph->blocks : NULL) {
		const struct switch_table *table = block_switch_table(graph, block);
		for (uint32_t i = 0; table && i < switch_table_count(table); i++) {
			uint32_t target =
				graph_block_at(graph, switch_table_target(image, table, i));
			arrput(entries, ((struct table_entry){ block - graph->blocks, target }));
		}
	}
	return entries;
}

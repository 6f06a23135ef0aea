/*
 * Blocks and edges take ten bytes for each byte of code, and instructions twenty, though most
 * functions never run. So a program's graphs are kept packed, and each user unpacks what it needs.
 * Instructions are not even packed, but decoded again.
 */
#include "base/packing.h"
#include "cfg/listing.h"

#include <string.h>

/* The fields of a block that are quicker to read at a fixed size. */
struct block_traits {
	uint64_t reads : 24;
	uint64_t writes : 24;
	uint64_t loop_depth : 8;
	uint64_t flow : 3;
	uint64_t follows_call : 1;
	uint64_t is_landing_pad : 1;
	uint64_t is_label : 1;
	uint64_t is_side_entry : 1;
	uint64_t exceptional : 1;
};

_Static_assert((REGSET_GENERAL | REGSET_FLAGS) >> 24 == 0 && FLOW_TRAP >> 3 == 0, "They must fit");

static void pack_block(const struct graph *graph, uint32_t index, uint8_t **bytes)
{
	const struct block *block = &graph->blocks[index];
	struct block_traits traits = { block->reads,	block->writes,	      block->loop_depth,
				       block->flow,	block->follows_call,  block->is_landing_pad,
				       block->is_label, block->is_side_entry, block->exceptional };
	uint8_t *at = pack_begin(bytes, 5 + 2 * (size_t)block->edge_count);
	at = mempcpy(at, &traits, sizeof(traits));
	pack_near(&at, block->vaddr,
		  index ? block[-1].vaddr + block[-1].size : graph->function->entry);
	pack_number(&at, block->size);
	pack_number(&at, block->insn_count);
	pack_number(&at, block->edge_count);
	for (uint32_t i = 0; i < block->edge_count; i++) {
		const struct edge *edge = &graph->edges[block->first_edge + i];
		pack_number(&at, edge->kind);
		if (edge->kind == EDGE_JUMP || edge->kind == EDGE_CASE)
			pack_near(&at, edge->to, index);
	}
	pack_end(*bytes, at);
}

static bool is_same_rule(struct frame_rule a, struct frame_rule b)
{
	return a.reg == b.reg && a.indirect == b.indirect && a.offset == b.offset;
}

static void pack_frames(const struct frame_rule *frames, uint8_t **bytes)
{
	for (size_t first = 0, end = 0; first < arrlenu(frames); first = end) {
		while (end < arrlenu(frames) && is_same_rule(frames[first], frames[end]))
			end++;
		uint8_t *at = pack_begin(bytes, 3);
		pack_number(&at, end - first);
		pack_number(&at, frames[first].reg << 1 | frames[first].indirect);
		pack_near(&at, frames[first].offset, 0);
		pack_end(*bytes, at);
	}
}

void graph_pack(struct graph *graph)
{
	AUTO(arrfree) uint8_t *bytes = NULL;
	graph->block_count = arrlenu(graph->blocks);
	graph->edge_count = arrlenu(graph->edges);
	arrsetcap(bytes, sizeof(struct block) * graph->block_count);
	for (uint32_t i = 0; i < graph->block_count; i++)
		pack_block(graph, i, &bytes);
	pack_frames(graph->frames, &bytes);
	graph_release(graph);
	graph->packed = bytes ? memcpy(xmalloc(arrlenu(bytes)), bytes, arrlenu(bytes)) : NULL;
	arrtrim(graph->sites);
}

/* What has been unpacked so far. */
struct unpacker {
	struct graph *graph;
	const uint8_t *at;
	uint64_t vaddr;
	uint32_t insn_count;
	uint32_t edge_count;
	uint32_t site_count;
};

static inline struct edge unpack_edge(struct unpacker *unpacker, uint32_t from)
{
	struct edge edge = { from, OUTSIDE, unpack_number(&unpacker->at), NO_INDEX };
	if (edge.kind == EDGE_JUMP || edge.kind == EDGE_CASE)
		edge.to = unpack_near(&unpacker->at, from);
	else if (edge.kind == EDGE_NEXT)
		edge.to = from + 1;
	else if (edge.kind == EDGE_CALL)
		edge.site = unpacker->site_count++;
	return edge;
}

static inline void unpack_block(struct unpacker *unpacker, uint32_t index)
{
	struct block_traits traits;
	memcpy(&traits, unpacker->at, sizeof(traits));
	unpacker->at += sizeof(traits);
	struct block *block = &unpacker->graph->blocks[index];
	*block = (struct block){ .first_insn = unpacker->insn_count,
				 .first_edge = unpacker->edge_count,
				 .resume_edge = NO_INDEX,
				 .follows_call = traits.follows_call,
				 .is_landing_pad = traits.is_landing_pad,
				 .is_label = traits.is_label,
				 .is_side_entry = traits.is_side_entry,
				 .exceptional = traits.exceptional,
				 .loop_depth = traits.loop_depth,
				 .flow = traits.flow,
				 .reads = traits.reads,
				 .writes = traits.writes };
	block->vaddr = unpack_near(&unpacker->at, unpacker->vaddr);
	block->size = unpack_number(&unpacker->at);
	block->insn_count = unpack_number(&unpacker->at);
	block->edge_count = unpack_number(&unpacker->at);
	for (uint32_t i = 0; i < block->edge_count; i++)
		unpacker->graph->edges[unpacker->edge_count++] = unpack_edge(unpacker, index);
	unpacker->vaddr = block->vaddr + block->size;
	unpacker->insn_count += block->insn_count;
}

static void unpack_blocks(struct graph *graph)
{
	struct unpacker unpacker = { graph, graph->packed, graph->function->entry,
				     .edge_count = 1 };
	arrsetlen(graph->blocks, graph->block_count);
	arrsetlen(graph->edges, graph->edge_count);
	graph->edges[0] = (struct edge){ OUTSIDE, 0, EDGE_ENTRY, NO_INDEX };
	for (uint32_t i = 0; i < graph->block_count; i++)
		unpack_block(&unpacker, i);
	arrtruncate(graph->edges, unpacker.edge_count);
	graph_add_resume_edges(graph);
	graph->packed = unpacker.at;
}

/*
 * Decodes the blocks that lie one straight after the other from `first` on, and returns the next.
 */
static const struct block *decode_run(struct graph *graph, const struct image *image,
				      const struct block *first)
{
	size_t size = image_size_from(image, first->vaddr);
	const struct block *last = first;
	while (last < &arrlast(graph->blocks) && last->vaddr + last->size == last[1].vaddr &&
	       last[1].vaddr - first->vaddr < size)
		last++;
	insns_decode_again(image_bytes(image, first->vaddr, size), size, first->vaddr,
			   graph->forms + first->first_insn,
			   block_last_index(last) + 1 - first->first_insn,
			   graph->insns + first->first_insn);
	return last + 1;
}

static void unpack_insns(struct graph *graph, const struct image *image)
{
	size_t count = block_last_index(&arrlast(graph->blocks)) + 1;
	arrsetlen(graph->insns, count);
	for (const struct block *block = graph->blocks; block <= &arrlast(graph->blocks);)
		block = decode_run(graph, image, block);
	if (graph->is_hook)
		graph->insns[0].reads |= REG_BIT(REG_FIRST_ARGUMENT) | REG_BIT(REG_SECOND_ARGUMENT);
	arrsetlen(graph->frames, count);
	for (size_t i = 0; i < count;) {
		size_t end = i + unpack_number(&graph->packed);
		unsigned int base = unpack_number(&graph->packed);
		struct frame_rule rule = { base >> 1, base & 1,
					   (int32_t)unpack_near(&graph->packed, 0) };
		while (i < end)
			graph->frames[i++] = rule;
	}
}

static void add_detail(struct graph *graph, const struct image *image, enum graph_detail detail)
{
	if (!graph->blocks && graph->packed)
		unpack_blocks(graph);
	if (!graph->insns && graph->packed && detail == WITH_INSNS)
		unpack_insns(graph, image);
}

struct graph graph_unpack(const struct program *program, uint32_t index, enum graph_detail detail)
{
	struct graph graph = program->graphs[index];
	if (index + 1 < arrlenu(program->graphs))
		__builtin_prefetch(program->graphs[index + 1].packed);
	add_detail(&graph, program->image, detail);
	return graph;
}

void graph_release(struct graph *graph)
{
	arrfree(graph->insns);
	arrfree(graph->frames);
	arrfree(graph->blocks);
	arrfree(graph->edges);
}

const struct graph *program_graph(const struct program *program, uint32_t index,
				  enum graph_detail detail)
{
	struct graph **kept = &program->unpacked[index];
	if (program->is_dropped)
		return *kept;
	if (!*kept)
		*kept = memcpy(xmalloc(sizeof(**kept)), &program->graphs[index], sizeof(**kept));
	add_detail(*kept, program->image, detail);
	return *kept;
}

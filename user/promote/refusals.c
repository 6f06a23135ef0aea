#include "promote/refusals.h"

#include "arch/x86_64/syscall.h"
#include "promote/jumps.h"

#include <sys/param.h>

enum {
	MAX_GAPS = 256 << 20,
	/* For the lookups of indirect jumps. */
	SPARE_LOOKUP_BYTES = 64 << 20,
	LOOKUP_BYTES_PER_BYTE = 64,
};

/* Promoted code takes the flags for its own at calls and returns, as the ABI allows. */
static bool branches_on_given_flags(const struct graph *graph,
				    const struct graph_liveness *liveness, uint32_t block)
{
	return block_last_insn(graph, &graph->blocks[block])->flow == FLOW_BRANCH &&
	       !(liveness->blocks[block].writes & REGSET_FLAGS);
}

static const char *check_block(const struct promotion *promotion, const struct graph *graph,
			       uint32_t index)
{
	const struct graph_liveness *liveness =
		&promotion->liveness[graph - promotion->request.program->graphs];
	const struct block *block = &graph->blocks[index];
	const struct insn *first = &graph->insns[block->first_insn];
	const struct insn *last = block_last_insn(graph, block);
	for (const struct insn *insn = first; insn <= last; insn++)
		if (insn->immovable ||
		    (insn->flow == FLOW_BRANCH && insn->condition == CONDITION_OTHER))
			return "it has an instruction that cannot be moved";
	const uint8_t *bytes =
		image_bytes(promotion->request.program->image, block->vaddr, block->size);
	if (may_start_thread(first, block->insn_count, bytes))
		return "it may start a thread or return from a signal by a system call of its own";
	if ((index == 0 || block->follows_call) && branches_on_given_flags(graph, liveness, index))
		return "it passes flags across a call";
	return NULL;
}

static const char *check_function(const struct promotion *promotion, const struct graph *graph)
{
	if (graph->unreadable)
		return graph->unreadable;
	if (graph->irregular)
		return graph->irregular;
	if (promotion->request.program->uses_gs)
		return "the program uses the gs register";
	if (promotion->request.program->image->has_text_relocations)
		return "the dynamic linker changes its code";
	for (uint32_t b = 0; b < arrlenu(graph->blocks); b++) {
		const char *refusal = check_block(promotion, graph, b);
		if (refusal)
			return refusal;
	}
	return NULL;
}

struct range promotable_span(const struct promotion *promotion)
{
	const struct graph *graphs = promotion->request.program->graphs;
	struct range span = { UINT64_MAX, 0 };
	FOR_EACH(graph, graphs) {
		if (promotion->functions[graph - graphs].refusal)
			continue;
		FOR_EACH(part, graph->function->parts)
			span = (struct range){ MIN(span.start, part->start),
					       MAX(span.end, part->end + MAX_PADDING) };
	}
	return span.end ? span : (struct range){ 0 };
}

static uint64_t code_size(const struct promotion *promotion)
{
	uint64_t size = 0;
	FOR_EACH(code, promotion->request.program->image->code)
		size += code->end - code->start;
	return size;
}

/* Each switch has a table as long as its targets are apart, and one function may have many. */
static void refuse_large_lookups(struct promotion *promotion)
{
	const struct graph *graphs = promotion->request.program->graphs;
	uint64_t room = SPARE_LOOKUP_BYTES + LOOKUP_BYTES_PER_BYTE * code_size(promotion);
	FOR_EACH(graph, graphs) {
		struct promoted_function *function = &promotion->functions[graph - graphs];
		uint64_t size = function->refusal ? 0 : lookups_size(graph);
		if (size > room)
			function->refusal = "the tables for its jumps are over the limit of 64 MiB";
		else
			room -= size;
	}
}

/* Placing the patches takes memory for every address in between, which a header alone decides. */
static void refuse_if_scattered(struct promotion *promotion)
{
	struct range span = promotable_span(promotion);
	uint64_t room = MAX_GAPS + code_size(promotion);
	FOR_EACH(function, promotion->functions)
		if (span.end - span.start > room && !function->refusal)
			function->refusal =
				"the gaps in its file's code are over the limit of 256 MiB";
}

void refuse_functions(struct promotion *promotion)
{
	const struct graph *graphs = promotion->request.program->graphs;
	FOR_EACH(graph, graphs)
		promotion->functions[graph - graphs].refusal = check_function(promotion, graph);
	FOR_EACH(graph, graphs) {
		FOR_EACH(site, graph->sites) {
			uint32_t next = site->block + 1;
			if (site->kind == SITE_DIRECT && !site->is_tail &&
			    next < arrlenu(graph->blocks) && graph->blocks[next].follows_call &&
			    branches_on_given_flags(graph, &promotion->liveness[graph - graphs],
						    next))
				promotion->functions[site->callee].refusal = "it returns flags";
		}
	}
	refuse_large_lookups(promotion);
	refuse_if_scattered(promotion);
}

/* One that reads its return address may return twice, as setjmp does, from anywhere. */
static bool leaves_call_open(const struct promotion *promotion, const struct graph *graph)
{
	FOR_EACH(site, graph->sites)
		if (site->is_tail && (!site_is_linked(promotion, site) ||
				      promotion->functions[site->callee].leaves_call_open))
			return true;
	return graph->reads_return_address;
}

/*
 * When a signal interrupts such a function, the loader walks up through those like it and puts
 * the original return addresses in. It can do that where their frames hang on sp.
 */
static bool is_self_contained(const struct promotion *promotion, const struct graph *graph)
{
	FOR_EACH(site, graph->sites) {
		const struct block *block = &graph->blocks[site->block];
		if (!site_is_linked(promotion, site) ||
		    !promotion->functions[site->callee].is_self_contained ||
		    graph->frames[block_last_index(block)].reg != REG_SP)
			return false;
	}
	return !graph->reads_return_address;
}

void classify_functions(struct promotion *promotion)
{
	const struct graph *graphs = promotion->request.program->graphs;
	FOR_EACH(function, promotion->functions) {
		function->leaves_call_open = false;
		function->is_self_contained = !function->refusal;
	}
	for (bool changed = true; changed;) {
		changed = false;
		FOR_EACH(graph, graphs) {
			struct promoted_function *function = &promotion->functions[graph - graphs];
			if (!function->leaves_call_open && leaves_call_open(promotion, graph))
				function->leaves_call_open = changed = true;
			if (function->is_self_contained && !is_self_contained(promotion, graph)) {
				function->is_self_contained = false;
				changed = true;
			}
		}
	}
}

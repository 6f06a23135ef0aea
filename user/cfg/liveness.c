/*
 * The usual backward data flow within each function, iterated over the call graph. Callers tell
 * their callees which registers they need back, and callees tell their callers which they clobber
 * and which unusual ones they take arguments in, until nothing changes.
 */
#include "cfg/liveness.h"

#include "base/parallel.h"
#include "cfg/callers.h"

struct analysis {
	const struct program *program;
	struct graph_liveness *graphs;
	bool hides_callees; /* The compiler may know the callee of a call through a register. */
};

/* In the large code model, every call goes through a register that is loaded with 64 bits. */
static bool has_far_calls(const struct program *program)
{
	FOR_EACH(graph, program->graphs) {
		FOR_EACH(site, graph->sites) {
			const struct block *block = &graph->blocks[site->block];
			const struct insn *call =
				site->kind == SITE_INDIRECT ? block_last_insn(graph, block) : NULL;
			for (uint32_t i = 1;
			     call && !call->operand.in_memory && i < block->insn_count; i++)
				if (insn_loads_far_address(call - i, call->operand.base))
					return true;
		}
	}
	return false;
}

static regset site_clobbers(const struct analysis *analysis, const struct graph *graph,
			    const struct site *site)
{
	if (site->kind == SITE_DIRECT)
		return analysis->graphs[site->callee].clobbers;
	if (site->kind == SITE_UNTRACED || analysis->hides_callees ||
	    (site->kind == SITE_INDIRECT &&
	     insn_may_call_tls_descriptor(block_last_insn(graph, &graph->blocks[site->block]))))
		return 0;
	return REGSET_CALLER_SAVED;
}

static void summarize(void *argument)
{
	struct graph_liveness *own = argument;
	const struct graph *graph = own->graph;
	own->blocks = xcalloc(arrlenu(graph->blocks), sizeof(*own->blocks));
	FOR_EACH(block, graph->blocks) {
		struct block_liveness *summary = &own->blocks[block - graph->blocks];
		for (uint32_t i = 0; i < block->insn_count; i++) {
			const struct insn *insn = &graph->insns[block->first_insn + i];
			summary->reads |= insn->reads & ~summary->writes;
			summary->writes |= insn->writes;
			if (insn->sp_change == 8)
				own->saves |= insn->writes & REGSET_TEMPORARIES;
		}
		const struct insn *last = block_last_insn(graph, block);
		bool is_retpoline = last->flow == FLOW_JUMP &&
				    graph->edges[block->first_edge].kind == EDGE_GOTO;
		summary->jumps_indirectly = last->flow == FLOW_INDIRECT_JUMP || is_retpoline;
		own->reads |= summary->reads;
		own->clobbers |= summary->writes & REGSET_CALLER_SAVED;
	}
	own->clobbers &= ~own->saves;
	own->is_stale = true;
}

static bool add_callees_clobbers(void *state, uint32_t index)
{
	const struct analysis *analysis = state;
	struct graph_liveness *own = &analysis->graphs[index];
	regset before = own->clobbers, clobbers = before;
	FOR_EACH(site, own->graph->sites)
		if (!site->never_returns)
			clobbers |= site_clobbers(analysis, own->graph, site);
	own->clobbers = clobbers & ~own->saves;
	return own->clobbers != before;
}

/* What the caller needs once the callee has returned. */
static regset after_site(const struct graph *graph, const struct graph_liveness *own,
			 const struct site *site)
{
	uint32_t next = site->block + 1;
	if (site->is_tail)
		return own->at_return;
	if (next >= arrlenu(graph->blocks) || !graph->blocks[next].follows_call)
		return 0;
	return own->blocks[next].at_start & REGSET_GENERAL;
}

static regset at_site(const struct analysis *analysis, const struct graph *graph,
		      const struct graph_liveness *own, const struct site *site)
{
	regset live = REGSET_ARGUMENTS | REGSET_CALLEE_SAVED;
	live |= after_site(graph, own, site) & ~site_clobbers(analysis, graph, site);
	if (site->kind == SITE_DIRECT)
		return live | analysis->graphs[site->callee].unusual_arguments;
	if (site->thunk_reg != REG_NONE)
		live |= REG_BIT(site->thunk_reg);
	if (site->kind == SITE_UNTRACED)
		return live | REGSET_TEMPORARIES;
	/* A static chain is loaded just before the call. */
	return live | (own->blocks[site->block].writes & REG_BIT(REG_STATIC_CHAIN));
}

/* `unplanned` is what is live wherever an indirect jump may go without an edge. */
static regset at_block_end(const struct analysis *analysis, const struct graph *graph,
			   const struct graph_liveness *own, const struct block *block,
			   regset unplanned)
{
	regset live = REG_BIT(REG_SP);
	enum flow flow = block_last_insn(graph, block)->flow;
	for (uint32_t i = 0; i < block->edge_count; i++) {
		const struct edge *edge = &graph->edges[block->first_edge + i];
		if (edge->to != OUTSIDE)
			live |= own->blocks[edge->to].at_start;
		else if (edge->kind == EDGE_CALL)
			live |= at_site(analysis, graph, own, &graph->sites[edge->site]);
		else if (flow == FLOW_JUMP ||
			 (edge->kind == EDGE_EXIT && flow == FLOW_INDIRECT_JUMP))
			live |= REGSET_GENERAL; /* For a thunk, or for a frame further up. */
		else if (edge->kind == EDGE_EXIT)
			live |= own->at_return;
	}
	return own->blocks[block - graph->blocks].jumps_indirectly ? live | unplanned : live;
}

static bool *find_unplanned_targets(const struct graph *graph)
{
	bool *is_target = xcalloc(arrlenu(graph->blocks), sizeof(*is_target));
	FOR_EACH(block, graph->blocks)
		is_target[block - graph->blocks] = true;
	FOR_EACH(edge, graph->edges)
		if (edge->to != OUTSIDE)
			is_target[edge->to] = graph->blocks[edge->to].is_label;
	return is_target;
}

static void solve_graph(const struct analysis *analysis, const struct graph *graph,
			struct graph_liveness *own)
{
	AUTO(free) bool *is_unplanned_target = find_unplanned_targets(graph);
	regset unplanned = 0;
	for (bool changed = true; changed;) {
		changed = false;
		for (size_t b = arrlenu(graph->blocks); b-- > 0;) {
			struct block_liveness *block = &own->blocks[b];
			block->at_end =
				at_block_end(analysis, graph, own, &graph->blocks[b], unplanned);
			regset at_start = block->reads | (block->at_end & ~block->writes);
			regset before = unplanned;
			if (is_unplanned_target[b])
				unplanned |= at_start;
			changed |= at_start != block->at_start || unplanned != before;
			block->at_start = at_start;
		}
	}
}

/* Passes on what the callees must keep. What is read straight after the call is a result. */
static bool inform_callees(const struct analysis *analysis, const struct graph *graph,
			   const struct graph_liveness *own)
{
	bool changed = false;
	FOR_EACH(site, graph->sites) {
		regset needed = after_site(graph, own, site);
		if (site->kind != SITE_DIRECT || !needed)
			continue;
		struct graph_liveness *callee = &analysis->graphs[site->callee];
		if (!site->is_tail)
			needed &= ~callee->clobbers |
				  (own->blocks[site->block + 1].reads & REGSET_TEMPORARIES);
		if (needed & ~callee->at_return) {
			callee->at_return |= needed;
			callee->is_stale = changed = true;
		}
	}
	return changed;
}

static bool learn_from_callees(const struct analysis *analysis, const struct graph *graph,
			       struct graph_liveness *own, const bool *has_news)
{
	bool learned = false;
	FOR_EACH(site, graph->sites) {
		if (site->kind != SITE_DIRECT || !has_news[site->callee])
			continue;
		own->reads |= analysis->graphs[site->callee].unusual_arguments;
		own->is_stale = learned = true;
	}
	return learned;
}

static bool solve_round(const struct analysis *analysis)
{
	const struct graph *graphs = analysis->program->graphs;
	AUTO(free) bool *has_news = xcalloc(arrlenu(graphs), sizeof(*has_news));
	bool changed = false;
	FOR_EACH(graph, graphs) {
		struct graph_liveness *own = &analysis->graphs[graph - graphs];
		if (!own->is_stale || graph->unreadable)
			continue;
		own->is_stale = false;
		solve_graph(analysis, graph, own);
		changed |= inform_callees(analysis, graph, own);
		regset unusual = own->blocks[0].at_start & own->reads & REGSET_TEMPORARIES;
		has_news[graph - graphs] = unusual != own->unusual_arguments;
		own->unusual_arguments = unusual;
	}
	FOR_EACH(graph, graphs)
		changed |= learn_from_callees(analysis, graph, &analysis->graphs[graph - graphs],
					      has_news);
	return changed;
}

struct graph_liveness *liveness_analyse(const struct program *program)
{
	struct analysis analysis = { program, NULL, has_far_calls(program) };
	FOR_EACH(graph, program->graphs) {
		struct graph_liveness own = { .graph = graph,
					      .unusual_arguments =
						      graph->unreadable ? REGSET_TEMPORARIES : 0 };
		arrput(analysis.graphs, own);
	}
	PARALLEL_EACH(analysis.graphs, summarize);
	callers_propagate(program, add_callees_clobbers, &analysis);
	FOR_EACH(own, analysis.graphs) {
		own->at_return = REGSET_RESULTS | REGSET_CALLEE_SAVED;
		if (own->graph->called_by_untraced || analysis.hides_callees)
			own->at_return |= REGSET_CALLER_SAVED & ~own->clobbers;
	}
	while (solve_round(&analysis))
		;
	return analysis.graphs;
}

void liveness_free(struct graph_liveness *liveness)
{
	FOR_EACH(own, liveness)
		free(own->blocks);
	arrfree(liveness);
}

regset *liveness_by_insn(const struct graph *graph, const struct graph_liveness *liveness)
{
	regset *before = xcalloc(arrlenu(graph->insns), sizeof(*before));
	FOR_EACH(block, graph->blocks) {
		regset live = liveness->blocks[block - graph->blocks].at_end;
		for (uint32_t i = block->first_insn + block->insn_count; i-- > block->first_insn;) {
			live = graph->insns[i].reads | (live & ~graph->insns[i].writes);
			before[i] = live;
		}
	}
	return before;
}

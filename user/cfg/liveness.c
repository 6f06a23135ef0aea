/*
 * The usual backward data flow within each function, iterated over the call graph. Callers tell
 * their callees which registers they need back, and callees tell their callers which they clobber
 * and which unusual ones they take arguments in, until nothing changes. That goes for the flags
 * too, since the machine outliner makes a function of any few instructions.
 */
#include "cfg/liveness.h"

#include "base/parallel.h"
#include "base/text.h"

struct analysis {
	const struct program *program;
	struct graph_liveness *graphs;
	struct callers callers;
	uint32_t *stale;    /* The graphs to be solved in this round. */
	bool hides_callees; /* The compiler may know the callee of a call through a register. */
	/* What a call through a pointer may keep and pass, beyond the usual, in this program. */
	regset pointer_keeps;
	regset pointer_arguments;
};

static bool preserves_none(const struct graph *graph)
{
	return graph->writes & REGSET_PRESERVED_NONE & ~graph->saves;
}

static regset site_clobbers(const struct analysis *analysis, const struct site *site)
{
	if (site->kind == SITE_DIRECT)
		return analysis->graphs[site->callee].clobbers;
	if (site->kind == SITE_UNTRACED || analysis->hides_callees || site->may_be_tls_call)
		return 0;
	return REGSET_CALLER_SAVED & ~analysis->pointer_keeps;
}

/*
 * The scratch registers that a convention of its own may keep. Compilers also pop those of
 * arguments just to move the stack pointer, but then have not saved them.
 */
static regset may_restore(const struct graph *graph)
{
	return graph->saves_everything ? graph->saves | graph->pops
				       : graph->pops & (REGSET_TEMPORARIES | graph->saves);
}

static bool update_clobbers(void *state, uint32_t index)
{
	const struct analysis *analysis = state;
	const struct graph *graph = &analysis->program->graphs[index];
	struct graph_liveness *own = &analysis->graphs[index];
	regset before = own->clobbers, clobbers = graph->writes & REGSET_CALLER_SAVED;
	FOR_EACH(site, graph->sites)
		if (!site->never_returns)
			clobbers |= site_clobbers(analysis, site);
	own->clobbers = graph->is_loose ? 0 : clobbers & ~may_restore(graph);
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
	return own->blocks[next].at_start;
}

/* OCaml's assembly reads the temporaries, but only to put them back. */
static regset only_saved(const struct analysis *analysis, const struct site *site)
{
	const struct program *program = analysis->program;
	return program->checks_stack &&
			       (site->kind != SITE_DIRECT || program->graphs[site->callee].is_loose)
		       ? REGSET_TEMPORARIES
		       : 0;
}

static regset at_site(const struct analysis *analysis, const struct graph *graph,
		      const struct graph_liveness *own, const struct site *site)
{
	regset live = REGSET_ARGUMENTS | REGSET_CALLEE_SAVED;
	regset after = after_site(graph, own, site);
	if (graph->is_loose && site->is_tail)
		live = REGSET_GENERAL;
	live |= after & REGSET_GENERAL & ~site_clobbers(analysis, site);
	if (site->kind == SITE_DIRECT)
		return live | (analysis->graphs[site->callee].unusual_arguments &
			       ~only_saved(analysis, site));
	if (site->thunk_reg != REG_NONE)
		live |= REG_BIT(site->thunk_reg);
	if (site->kind == SITE_UNTRACED)
		return live | (REGSET_TEMPORARIES & ~only_saved(analysis, site)) |
		       (site->tests_flags ? REGSET_FLAGS : after & REGSET_FLAGS);
	if (site->kind == SITE_INDIRECT)
		live |= analysis->pointer_arguments;
	return site->may_pass_chain ? live | REG_BIT(REG_STATIC_CHAIN) : live;
}

/* `unplanned` is what is live wherever an indirect jump may go without an edge. */
static regset at_block_end(const struct analysis *analysis, const struct graph *graph,
			   const struct graph_liveness *own, const struct block *block,
			   regset unplanned)
{
	regset live = REG_BIT(REG_SP);
	enum flow flow = block->flow;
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
	return block_jumps_indirectly(graph, block) ? live | unplanned : live;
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
			regset at_start =
				graph->blocks[b].reads | (block->at_end & ~graph->blocks[b].writes);
			regset before = unplanned;
			if (is_unplanned_target[b])
				unplanned |= at_start;
			changed |= at_start != block->at_start || unplanned != before;
			block->at_start = at_start;
		}
	}
}

/*
 * Passes on what the callees must keep. What is read straight after the call is a result. So may be
 * whatever a function of one block writes, since it may have been outlined.
 */
static void inform_callees(const struct analysis *analysis, const struct graph *graph,
			   const struct graph_liveness *own)
{
	FOR_EACH(site, graph->sites) {
		regset needed = after_site(graph, own, site);
		if (site->kind != SITE_DIRECT || !needed)
			continue;
		struct graph_liveness *callee = &analysis->graphs[site->callee];
		if (!site->is_tail && analysis->program->graphs[site->callee].block_count > 1)
			needed &= ~callee->clobbers | graph->blocks[site->block + 1].reads;
		if (needed & ~callee->at_return)
			__atomic_fetch_or(&callee->wanted, needed, __ATOMIC_RELAXED);
	}
}

static void solve_stale(void *state, size_t position)
{
	const struct analysis *analysis = state;
	struct graph_liveness *own = &analysis->graphs[analysis->stale[position]];
	AUTO(graph_release)
	struct graph graph =
		graph_unpack(analysis->program, analysis->stale[position], WITH_BLOCKS);
	FOR_EACH(block, graph.blocks)
		own->reads |= block->reads;
	solve_graph(analysis, &graph, own);
	inform_callees(analysis, &graph, own);
	own->is_stale = false;
}

static void make_stale(struct analysis *analysis, uint32_t index)
{
	if (!analysis->graphs[index].is_stale && !analysis->program->graphs[index].unreadable)
		arrput(analysis->stale, index);
	analysis->graphs[index].is_stale = true;
}

static void note_pointer_arguments(struct analysis *analysis, const struct graph *graph,
				   regset unusual)
{
	if (!(unusual & REG_BIT(REG_CALL_SCRATCH) & ~analysis->pointer_arguments) ||
	    !graph->address_escapes || !preserves_none(graph))
		return;
	analysis->pointer_arguments = REG_BIT(REG_CALL_SCRATCH);
	FOR_EACH(other, analysis->program->graphs)
		make_stale(analysis, other->index);
}

static void pass_news_on(struct analysis *analysis, uint32_t index)
{
	struct graph_liveness *own = &analysis->graphs[index];
	FOR_EACH(site, analysis->program->graphs[index].sites) {
		struct graph_liveness *callee =
			site->kind == SITE_DIRECT ? &analysis->graphs[site->callee] : NULL;
		if (callee && callee->wanted & ~callee->at_return) {
			callee->at_return |= callee->wanted;
			make_stale(analysis, site->callee);
		}
	}
	regset unusual =
		own->blocks[0].at_start & ((own->reads & REGSET_TEMPORARIES) | REGSET_FLAGS);
	if (unusual == own->unusual_arguments)
		return;
	own->unusual_arguments = unusual;
	note_pointer_arguments(analysis, &analysis->program->graphs[index], unusual);
	FOR_EACH_CALLER(caller, analysis->callers, index) {
		analysis->graphs[*caller].reads |= unusual;
		make_stale(analysis, *caller);
	}
}

/* As the inner routines of hand-written arithmetic, whose results may be in any register. */
static bool has_own_convention(const struct analysis *analysis, const struct graph *graph)
{
	return preserves_none(graph) && !graph->jumps_indirectly &&
	       !analysis->program->checks_stack;
}

static void start_graph(struct analysis *analysis, const struct graph *graph)
{
	struct graph_liveness *own = &analysis->graphs[graph->index];
	own->blocks = xcalloc(graph->block_count, sizeof(*own->blocks));
	own->at_return = REGSET_RESULTS | REGSET_CALLEE_SAVED;
	if (graph->preserves_most)
		own->at_return |= graph->pops;
	if (graph->switches_stacks)
		own->at_return |= graph->writes & REGSET_GENERAL;
	if (has_own_convention(analysis, graph))
		own->at_return |= graph->writes & REGSET_GENERAL;
	if (graph->is_loose)
		own->at_return = REGSET_GENERAL;
	if (graph->called_by_untraced || analysis->hides_callees)
		own->at_return |= REGSET_CALLER_SAVED & ~own->clobbers;
	if (graph->called_by_untraced &&
	    text_starts_with(graph->function->name, "OUTLINED_FUNCTION_"))
		own->at_return = REGSET_GENERAL | REGSET_FLAGS;
	own->unusual_arguments = graph->unreadable ? REGSET_TEMPORARIES : 0;
	make_stale(analysis, graph->index);
}

struct graph_liveness *liveness_analyse(const struct program *program,
					const struct callers *callers)
{
	struct analysis analysis = { program, .callers = *callers };
	arrsetlen(analysis.graphs, arrlenu(program->graphs));
	/* In the large code model, every call goes through a register. */
	FOR_EACH(graph, program->graphs) {
		analysis.graphs[graph->index] = (struct graph_liveness){ 0 };
		analysis.hides_callees |= graph->has_far_call;
		if (graph->address_escapes && graph->preserves_most)
			analysis.pointer_keeps = REG_BIT(REG_STATIC_CHAIN);
	}
	callers_propagate(&analysis.callers, update_clobbers, &analysis);
	FOR_EACH(graph, program->graphs)
		start_graph(&analysis, graph);
	while (analysis.stale) {
		parallel_for(arrlenu(analysis.stale), solve_stale, &analysis);
		AUTO(arrfree) uint32_t *solved = TAKE(analysis.stale);
		FOR_EACH(index, solved)
			pass_news_on(&analysis, *index);
	}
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

#include "statements/traces.h"

#include "base/search.h"
#include "statements/links.h"

enum {
	/* Beyond this, joins are junctions, so that no block is in two traces. */
	STEPS_PER_LANDMARK = 32,
	SPARE_STEPS = 1 << 12,
	/* A trace that never ran only serves to tell its arm from the others, and its start does
	 * that. */
	MOST_UNRUN_STEPS = 12,
};

struct block_state {
	uint32_t start_junction;
	uint32_t end_junction;
	bool has_start_junction;
	bool loses_calls;
	bool is_passed; /* By a trace that may have run. */
};

/* Where a trace begins. */
struct origin {
	struct slice trace;
	uint32_t block;
	uint32_t previous; /* The block before it in the flow, or NO_INDEX. */
	uint64_t vaddr;	   /* Of a cut, or BLOCK_START. */
	bool is_inside;	   /* Past any junction at the block's start. */
	bool is_shared;	   /* These two are as in a step. */
	bool is_in_loop;
};

struct walker {
	struct weights *weights;
	const struct proc *proc;
	const struct code_block *blocks;
	const struct links *links;
	bool stops_at_joins;
	struct block_state *states;
	uint32_t *cut_junctions;
	struct origin *origins; /* A queue. */
	bool *is_open;		/* For each junction, whether its traces are queued. */
	uint64_t work;
	struct traces traces;
};

static const struct point *point_of(const struct walker *walker, uint32_t block)
{
	return &walker->proc->points[walker->blocks[block].point];
}

static uint32_t weigh(struct walker *walker, uint32_t point, uint64_t vaddr)
{
	return weights_add(walker->weights, &(struct term){ point, false, .vaddr = vaddr }, 1);
}

static bool may_have_run(const struct walker *walker, uint32_t weight)
{
	return walker->weights->all[weight].total || walker->weights->all[weight].is_unmeasured;
}

static void queue(struct walker *walker, uint32_t weight, enum terminus start, uint32_t junction,
		  struct origin where)
{
	where.trace = (struct slice){ .weight = weight,
				      .start = start,
				      .from = junction,
				      .to = NO_INDEX,
				      .first_block = where.block };
	arrput(walker->origins, where);
}

/* Finds where flow appears or vanishes, and queues the traces that come from outside. */
static void find_sources(struct walker *walker)
{
	for (uint32_t i = 0; i < arrlenu(walker->blocks); i++) {
		const struct code_block *block = &walker->blocks[i];
		struct block_state *state = &walker->states[i];
		const struct block_links *links = &walker->links->all[i];
		state->has_start_junction = walker->stops_at_joins && links->entry_count > 1;
		if (i > 0 && links_are_balanced(walker->links, i))
			continue;
		uint32_t rest = links_weigh_rest(walker->links, walker->weights, i, true);
		enum terminus start = i == 0		      ? AT_CALLER
				      : block->is_landing_pad ? AT_UNWINDER
				      : block->is_label	      ? AT_LABEL_JUMP
							      : AT_UNKNOWN;
		bool is_measured = !walker->weights->all[rest].is_unmeasured;
		if (links->caller != NO_INDEX && !(links->is_door && may_have_run(walker, rest)))
			walker->states[links->caller].loses_calls = true;
		else if (may_have_run(walker, rest) && (links->is_door || is_measured))
			queue(walker, rest, start, NO_INDEX,
			      (struct origin){ .block = i, .previous = NO_INDEX });
		else if (i > 0 && is_measured)
			state->has_start_junction = true;
	}
}

/* Returns whether the traces that leave the junction are still to be queued. */
static bool arrive(struct walker *walker, struct slice *trace, uint32_t *slot,
		   struct junction junction)
{
	if (*slot == NO_INDEX) {
		*slot = arrlenu(walker->traces.junctions);
		arrput(walker->traces.junctions, junction);
		arrput(walker->is_open, false);
	}
	trace->end = AT_JUNCTION;
	trace->to = *slot;
	bool opens = !walker->is_open[*slot] && may_have_run(walker, trace->weight);
	walker->is_open[*slot] |= opens;
	return opens;
}

static struct junction plain_junction(const struct walker *walker, const struct slice *trace,
				      uint32_t block)
{
	const struct step *steps = walker->traces.steps;
	return (struct junction){ arrlenu(steps) > trace->first_step ? arrlast(steps).landmark
								     : NO_INDEX,
				  false, walker->traces.cleanups[block], block, false };
}

static void end_at_branch(struct walker *walker, struct slice *trace, uint32_t index,
			  bool is_shared)
{
	const struct code_block *block = &walker->blocks[index];
	struct junction junction = { NO_INDEX, true, walker->traces.cleanups[index], index,
				     is_shared };
	if (block->landmark_count)
		junction.landmark = block_last_landmark(block);
	if (!arrive(walker, trace, &walker->states[index].end_junction, junction))
		return;
	for (uint32_t arm = links_next_arm(walker->links, block->point); arm != NO_INDEX;
	     arm = links_next_arm(walker->links, arm)) {
		queue(walker, weigh(walker, arm, BLOCK_START), AT_JUNCTION, trace->to,
		      (struct origin){ .block = links_block_at(walker->links,
							       walker->proc->points[arm].target),
				       .previous = index });
		arrlast(walker->origins).trace.is_taken =
			walker->proc->points[arm - 1].kind == POINT_ARM;
	}
}

static void end_at_call(struct walker *walker, struct slice *trace, uint32_t index)
{
	uint32_t next = walker->blocks[index].next,
		 returns = links_weigh_rest(walker->links, walker->weights, next, false);
	trace->end = AT_UNKNOWN;
	if (may_have_run(walker, returns) &&
	    arrive(walker, trace, &walker->states[index].end_junction,
		   plain_junction(walker, trace, index)))
		queue(walker, returns, AT_JUNCTION, trace->to,
		      (struct origin){ .block = next, .previous = index });
}

static int compare_cuts(const void *left, const void *right)
{
	const struct cut *a = left, *b = right;
	return COMPARE(a->point, b->point) ?: COMPARE(a->vaddr, b->vaddr);
}

static const struct cut *cut_after(const struct walker *walker, uint32_t point, uint64_t vaddr)
{
	const struct cut *cuts = walker->proc->cuts;
	size_t next = COUNT_UP_TO(cuts, (&(struct cut){ point, vaddr, 0 }), compare_cuts);
	return next < arrlenu(cuts) && cuts[next].point == point ? &cuts[next] : NULL;
}

static void end_at_cut(struct walker *walker, struct slice *trace, uint32_t block,
		       const struct cut *cut)
{
	if (arrive(walker, trace, &walker->cut_junctions[cut - walker->proc->cuts],
		   plain_junction(walker, trace, block)))
		queue(walker, weigh(walker, cut->point, cut->vaddr), AT_JUNCTION, trace->to,
		      (struct origin){ .block = block,
				       .previous = NO_INDEX,
				       .vaddr = cut->vaddr,
				       .is_inside = true });
}

/* A mark at the start of a block does not, if the block begins with code of its line. */
static bool may_end_code_before(const struct landmark *mark, const struct landmark *end)
{
	if (mark->offset || mark->kind != LANDMARK_STATEMENT)
		return false;
	const struct landmark *code = mark;
	while (code < end && code->kind == LANDMARK_STATEMENT)
		code++;
	return code == end || code->offset || code->place.line != mark->place.line;
}

static void add_steps(struct walker *walker, const struct origin *at, uint64_t end)
{
	const struct code_block *block = &walker->blocks[at->block];
	const struct point *point = point_of(walker, at->block);
	bool has_jumped = at->previous == NO_INDEX ? at->trace.start == AT_LABEL_JUMP
						   : at->previous + 1 != at->block;
	const struct landmark *end_of_block =
		walker->proc->evidence.landmarks + block->first_landmark + block->landmark_count;
	walker->work += 1 + block->landmark_count;
	for (uint32_t i = block->first_landmark; i < block->first_landmark + block->landmark_count;
	     i++) {
		const struct landmark *landmark = &walker->proc->evidence.landmarks[i];
		uint64_t vaddr = point->vaddr + landmark->offset;
		if (landmark->kind != LANDMARK_BRANCH && vaddr >= at->vaddr && vaddr < end)
			arrput(walker->traces.steps,
			       ((struct step){
				       i, at->is_shared,
				       has_jumped && may_end_code_before(landmark, end_of_block),
				       walker->traces.cleanups[at->block], at->is_in_loop }));
	}
}

/* False at the trace's end. Otherwise `at` has moved on to the next block. */
static bool pass_block(struct walker *walker, struct origin *at)
{
	struct slice *trace = &at->trace;
	uint32_t index = at->block;
	const struct code_block *block = &walker->blocks[index];
	struct block_state *state = &walker->states[index];
	if (state->has_start_junction && !at->is_inside) {
		if (arrive(walker, trace, &state->start_junction,
			   plain_junction(walker, trace, index)))
			queue(walker, weigh(walker, block->point, BLOCK_START), AT_JUNCTION,
			      trace->to,
			      (struct origin){
				      .block = index, .previous = NO_INDEX, .is_inside = true });
		return false;
	}
	const struct block_links *links = &walker->links->all[index];
	at->is_shared |= links->entry_count - links->back_edge_count > 1;
	state->is_passed |= may_have_run(walker, trace->weight);
	at->is_in_loop |= links->back_edge_count > 0;
	const struct cut *cut = cut_after(walker, block->point, at->vaddr);
	add_steps(walker, at, cut ? cut->vaddr : BLOCK_END);
	if (cut)
		end_at_cut(walker, trace, index, cut);
	else if (block->end == BLOCK_BRANCHES)
		end_at_branch(walker, trace, index, at->is_shared);
	else if (block->end == BLOCK_CALLS && state->loses_calls)
		end_at_call(walker, trace, index);
	else if (block->end == BLOCK_RETURNS || block->end == BLOCK_JUMPS_TO_LABEL)
		trace->end = block->end == BLOCK_RETURNS ? AT_CALLER : AT_LABEL_JUMP;
	else if (block->next != NO_INDEX) {
		*at = (struct origin){ *trace, block->next,   index,	     BLOCK_START,
				       false,  at->is_shared, at->is_in_loop };
		return true;
	}
	return false;
}

static void follow(struct walker *walker, struct origin at)
{
	at.trace.first_step = arrlenu(walker->traces.steps);
	at.trace.end = at.block == NO_INDEX ? AT_CALLER : AT_UNKNOWN;
	size_t last_step = may_have_run(walker, at.trace.weight)
				   ? SIZE_MAX
				   : at.trace.first_step + MOST_UNRUN_STEPS;
	/* A loop may have no way out. */
	for (size_t left = arrlenu(walker->blocks) + 1;
	     at.block != NO_INDEX && left && arrlenu(walker->traces.steps) < last_step &&
	     pass_block(walker, &at);
	     left--)
		;
	at.trace.end_step = arrlenu(walker->traces.steps);
	arrput(walker->traces.all, at.trace);
}

/* Flow that began inside a block, as when the recorder attached, and that nothing leads to. */
static void queue_resumptions(struct walker *walker)
{
	for (uint32_t i = 0; walker->proc->cuts && i < arrlenu(walker->blocks); i++) {
		uint32_t point = walker->blocks[i].point;
		for (const struct cut *cut = cut_after(walker, point, 0); cut;
		     cut = cut_after(walker, point, cut->vaddr)) {
			struct slice none = { .weight = weigh(walker, point, cut->vaddr),
					      .first_step = arrlenu(walker->traces.steps) };
			if (cut->count < 0)
				end_at_cut(walker, &none, i, cut);
		}
	}
	for (uint32_t i = 0; i < arrlenu(walker->blocks); i++) {
		if (!walker->states[i].loses_calls)
			continue;
		struct slice none = { .weight = links_weigh_rest(walker->links, walker->weights,
								 walker->blocks[i].next, false),
				      .first_step = arrlenu(walker->traces.steps) };
		end_at_call(walker, &none, i);
	}
}

/*
 * A recording may begin and end at the same place in a loop, as in a service that waits for work.
 * That flow comes from nowhere, so it is taken up at a branch, or else at any block.
 */
static void queue_circle(struct walker *walker, uint32_t block, bool needs_branch)
{
	const struct point *point = point_of(walker, block);
	bool branches = walker->blocks[block].end == BLOCK_BRANCHES;
	if (walker->states[block].is_passed || !point->count || branches != needs_branch)
		return;
	struct origin at = { .block = block, .previous = NO_INDEX };
	at.trace.weight = weigh(walker, walker->blocks[block].point, BLOCK_START);
	at.trace.first_step = arrlenu(walker->traces.steps);
	walker->states[block].has_start_junction |= !branches;
	if (branches)
		end_at_branch(walker, &at.trace, block, false);
	else
		pass_block(walker, &at);
}

static void follow_queued(struct walker *walker, size_t *next, uint64_t most)
{
	while (*next < arrlenu(walker->origins) && walker->work < most)
		follow(walker, walker->origins[(*next)++]);
}

/* False if the work grew out of proportion. */
static bool follow_all(struct walker *walker)
{
	uint64_t most =
		SPARE_STEPS + STEPS_PER_LANDMARK * (arrlenu(walker->proc->evidence.landmarks) +
						    arrlenu(walker->proc->points));
	FOR_EACH(cut, walker->proc->cuts)
		arrput(walker->cut_junctions, NO_INDEX);
	FOR_EACH(block, walker->blocks)
		arrput(walker->states, ((struct block_state){ .start_junction = NO_INDEX,
							      .end_junction = NO_INDEX }));
	find_sources(walker);
	size_t next = 0;
	follow_queued(walker, &next, most);
	queue_resumptions(walker);
	follow_queued(walker, &next, most);
	for (int needs_branch = true; needs_branch >= false; needs_branch--) {
		for (uint32_t i = 0; i < arrlenu(walker->blocks); i++) {
			queue_circle(walker, i, needs_branch);
			follow_queued(walker, &next, most);
		}
	}
	return walker->work < most;
}

static bool try_tracing(struct weights *weights, const struct links *links, bool stops_at_joins,
			struct traces *out)
{
	struct walker walker = { weights,
				 weights->proc,
				 weights->proc->evidence.blocks,
				 links,
				 .stops_at_joins = stops_at_joins,
				 .traces.cleanups = links_find_cleanups(links) };
	bool is_done = follow_all(&walker);
	arrfree(walker.states);
	arrfree(walker.cut_junctions);
	arrfree(walker.origins);
	arrfree(walker.is_open);
	*out = walker.traces;
	return is_done;
}

struct traces traces_find(struct weights *weights, bool is_once)
{
	struct links links = links_find(weights->proc, is_once);
	struct traces traces;
	if (!try_tracing(weights, &links, false, &traces)) {
		traces_release(&traces);
		try_tracing(weights, &links, true, &traces);
	}
	links_release(&links);
	return traces;
}

void traces_release(struct traces *traces)
{
	arrfree(traces->all);
	arrfree(traces->steps);
	arrfree(traces->junctions);
	free(traces->cleanups);
}

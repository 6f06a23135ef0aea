/*
 * Each arm of a jump that lies in a decision is followed until it leaves the decision. One that
 * comes to another of its jumps is only a step on the way, and one that stops within it is a check
 * of the compiler's, as for an overflow. The rest are known by where in the source they come out.
 */
#include "base/search.h"
#include "statements/rust.h"

enum {
	LONGEST_WAY = 64, /* In blocks. */
};

struct jump {
	const struct code_block *block;
	const struct landmark *landmark;
	const struct rust_file *file;
	uint32_t token;
	uint32_t decision;
};

struct way {
	enum {
		WAY_LEAVES,
		WAY_JUMPS_AGAIN,
		WAY_STOPS,
	} end;
	uint32_t token; /* Where it leaves to; NO_INDEX if that is in another file or function. */
	uint32_t point; /* Of the arm. */
};

struct arm_counter {
	const struct rust_catalog *rust;
	const struct proc *proc;
	struct proc_counts *counts;
	struct block_address {
		uint64_t vaddr;
		uint32_t block;
	} * addresses;
	struct way *ways; /* Of the jump in progress. */
	struct try_entry {
		uint64_t key; /* A scope and a token. */
		uint32_t value;
	} * tries; /* How many `?` each position has had. A macro repeats its chains. */
};

/* Where a landmark is in the jump's copy. False if it has no position. */
static bool find_token(const struct arm_counter *counter, const struct jump *jump,
		       const struct landmark *landmark, uint32_t *token)
{
	struct place place = landmark->place;
	uint32_t column = landmark->column, scope = jump->landmark->place.scope;
	while (place.scope != scope && place.scope != NO_INDEX) {
		column = counter->proc->scopes[place.scope].call_column;
		place = counter->proc->scopes[place.scope].call;
	}
	*token = place.scope == scope && rust_file_of(counter->rust, place.file) == jump->file
			 ? rust_token_at(jump->file->source, place.line, column)
			 : NO_INDEX;
	return place.line;
}

static struct way follow(const struct arm_counter *counter, const struct jump *jump,
			 const struct point *arm)
{
	const struct evidence *evidence = &counter->proc->evidence;
	const struct block_address *target = LAST_UP_TO(counter->addresses, vaddr, arm->target);
	uint32_t next = target && target->vaddr == arm->target ? target->block : NO_INDEX;
	struct way way = { WAY_LEAVES, NO_INDEX, arm - counter->proc->points };
	for (size_t steps = 0; next != NO_INDEX && steps < LONGEST_WAY; steps++) {
		const struct code_block *block = &evidence->blocks[next];
		for (uint32_t i = 0; i < block->landmark_count; i++)
			if (find_token(counter, jump,
				       &evidence->landmarks[block->first_landmark + i],
				       &way.token) &&
			    (way.token == NO_INDEX ||
			     jump->file->source->token_decisions[way.token] != jump->decision))
				return way;
		if (block->end == BLOCK_STOPS)
			way.end = WAY_STOPS;
		else if (block->end == BLOCK_BRANCHES && block != jump->block &&
			 way.token != NO_INDEX)
			way.end = WAY_JUMPS_AGAIN;
		next = block->next;
	}
	way.token = NO_INDEX;
	return way;
}

/* A decision's arms have its column in the upper half of their keys. */
static void add_arm(struct arm_counter *counter, const struct jump *jump, uint32_t token,
		    uint64_t order, const struct way *way, uint32_t case_line)
{
	const struct rust_token *start = &jump->file->source->tokens[token];
	struct item item = { ITEM_ARM, .is_placed = true, .case_line = case_line,
			     .place = { jump->file - counter->rust->files, start->line,
					jump->landmark->place.scope },
			     .arm = ((uint64_t)start->column << 40) + order };
	item.doubt = counter->proc->points[way->point].unmeasured ? DOUBT_UNMEASURED : DOUBT_NONE;
	counts_add_share(
		counter->counts, counts_add_item(counter->counts, item),
		weights_add(&counter->counts->weights, &(struct term){ .point = way->point }, 1));
}

/* The way to what follows the test most closely comes first, however the jump is turned. */
static void add_two_ways(struct arm_counter *counter, const struct jump *jump, uint64_t number)
{
	const struct way *ways = counter->ways;
	bool is_turned = ways[1].token - jump->token < ways[0].token - jump->token;
	for (size_t i = 0; i < 2; i++)
		add_arm(counter, jump, jump->token, number << 32 | (i ^ is_turned), &ways[i], 0);
}

static int compare_to_outcome(const void *outcome, const void *token)
{
	return COMPARE(((const struct rust_outcome *)outcome)->first, *(const uint32_t *)token);
}

/* What has no code of its own, such as `_ => {}`, is one outcome after the others. */
static void add_outcomes(struct arm_counter *counter, const struct jump *jump,
			 const struct rust_decision *decision)
{
	const struct rust_outcome *outcomes = decision->outcomes;
	FOR_EACH(way, counter->ways) {
		if (way->end != WAY_LEAVES)
			continue;
		size_t count = COUNT_UP_TO(outcomes, &way->token, compare_to_outcome);
		bool is_within = count && way->token < outcomes[count - 1].end;
		add_arm(counter, jump, decision->token, is_within ? count - 1 : arrlenu(outcomes),
			way,
			is_within && decision->kind == RUST_MATCH ? outcomes[count - 1].line : 0);
	}
}

static void count_jump(struct arm_counter *counter, const struct jump *jump)
{
	const struct rust_decision *decision = &jump->file->source->decisions[jump->decision];
	const struct point *points = counter->proc->points, *end = points + arrlenu(points);
	size_t ends[WAY_STOPS + 1] = { 0 };
	arrclear(counter->ways);
	for (const struct point *point = &points[jump->block->point + 1];
	     point < end && point->kind != POINT_BLOCK; point++) {
		if (point->kind != POINT_ARM)
			continue;
		arrput(counter->ways, follow(counter, jump, point));
		ends[arrlast(counter->ways).end]++;
	}
	if (decision->outcomes)
		return add_outcomes(counter, jump, decision);
	if (arrlenu(counter->ways) != 2 || ends[WAY_STOPS])
		return;
	if (decision->kind == RUST_TRY) {
		uint64_t key = (uint64_t)jump->landmark->place.scope << 32 | jump->token;
		uint32_t number = hmget(counter->tries, key);
		hmput(counter->tries, key, number + 1);
		add_two_ways(counter, jump, number % decision->try_count % 256);
	} else if (!ends[WAY_JUMPS_AGAIN]) {
		add_two_ways(counter, jump, 0);
	}
}

static bool find_jump(const struct arm_counter *counter, struct jump *jump)
{
	const struct proc *proc = counter->proc;
	const struct code_block *block = jump->block;
	if (block->end != BLOCK_BRANCHES || !block->landmark_count ||
	    proc->points[block->point].exceptional)
		return false;
	jump->landmark = &proc->evidence.landmarks[block_last_landmark(block)];
	struct place place = jump->landmark->place;
	jump->file = rust_file_of(counter->rust, place.file);
	if (!jump->file || copy_is_outside(proc, place.scope))
		return false;
	jump->token = rust_token_at(jump->file->source, place.line, jump->landmark->column);
	jump->decision = jump->token == NO_INDEX ? NO_INDEX
						 : jump->file->source->token_decisions[jump->token];
	return jump->decision != NO_INDEX;
}

void rust_count_arms(const struct rust_catalog *rust, const struct proc *proc,
		     struct proc_counts *counts)
{
	struct arm_counter counter = { rust, proc, .counts = counts };
	const struct code_block *blocks = proc->evidence.blocks;
	FOR_EACH(block, blocks)
		arrput(counter.addresses, ((struct block_address){ proc->points[block->point].vaddr,
								   block - blocks }));
	ARRAY_SORT(counter.addresses, compare_leading_address);
	FOR_EACH(block, blocks) {
		struct jump jump = { .block = block };
		if (find_jump(&counter, &jump))
			count_jump(&counter, &jump);
	}
	arrfree(counter.addresses);
	arrfree(counter.ways);
	hmfree(counter.tries);
}

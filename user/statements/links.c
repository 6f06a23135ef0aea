#include "statements/links.h"

#include "base/search.h"

/* A way into a block, other than the return of a call. */
struct inflow {
	struct term term;
	uint32_t next; /* Into the same block. */
};

struct block_address {
	uint64_t vaddr;
	uint32_t block;
};

static const struct point *point_of(const struct links *links, uint32_t block)
{
	return &links->proc->points[links->blocks[block].point];
}

uint32_t links_block_at(const struct links *links, uint64_t vaddr)
{
	const struct block_address *found = LAST_UP_TO(links->addresses, vaddr, vaddr);
	return found && found->vaddr == vaddr ? found->block : NO_INDEX;
}

/* The arms of a block are the last of the points up to the next block. */
uint32_t links_next_arm(const struct links *links, uint32_t point)
{
	const struct point *points = links->proc->points;
	while (++point < arrlenu(points) && points[point].kind != POINT_BLOCK)
		if (points[point].kind == POINT_ARM)
			return point;
	return NO_INDEX;
}

static void add_inflow(struct links *links, uint32_t block, struct term term)
{
	if (block == NO_INDEX)
		return;
	struct block_links *own = &links->all[block];
	term.is_negative = true;
	arrput(links->inflows, ((struct inflow){ term, own->first_inflow }));
	own->first_inflow = arrlenu(links->inflows) - 1;
	own->entry_count++;
}

static void link_blocks(struct links *links)
{
	uint32_t count = arrlenu(links->blocks);
	for (uint32_t i = 0; i < count; i++) {
		arrput(links->addresses, ((struct block_address){ point_of(links, i)->vaddr, i }));
		arrput(links->all,
		       ((struct block_links){ .first_inflow = NO_INDEX, .caller = NO_INDEX }));
	}
	ARRAY_SORT(links->addresses, compare_leading_address);
	for (uint32_t i = 0; i < count; i++) {
		const struct code_block *block = &links->blocks[i];
		links->all[i].is_door = i == 0 || block->is_landing_pad || block->is_label;
		links->all[i].entry_count += links->all[i].is_door;
		if (block->end == BLOCK_GOES_ON)
			add_inflow(links, block->next,
				   (struct term){ block->point, false, .vaddr = BLOCK_END });
		if (block->end == BLOCK_CALLS) {
			links->all[block->next].caller = i;
			links->all[block->next].entry_count++;
		}
		for (uint32_t arm = links_next_arm(links, block->point); arm != NO_INDEX;
		     arm = links_next_arm(links, arm))
			add_inflow(links, links_block_at(links, links->proc->points[arm].target),
				   (struct term){ arm, false, .vaddr = BLOCK_START });
	}
}

/* A search's place in a block: the last arm that it has followed, or the block's own point. */
struct descent {
	uint32_t block;
	uint32_t point;
};

/* NO_INDEX both at the end, and for a way out of the procedure. */
static uint32_t next_successor(const struct links *links, struct descent *at)
{
	const struct code_block *block = &links->blocks[at->block];
	at->point = block->end == BLOCK_BRANCHES ? links_next_arm(links, at->point) : NO_INDEX;
	return at->point != NO_INDEX ? links_block_at(links, links->proc->points[at->point].target)
				     : block->next;
}

static void count_back_edges(struct links *links)
{
	enum {
		UNSEEN,
		ON_THE_WAY,
		LEFT
	};
	AUTO(free) uint8_t *stages = xcalloc(arrlenu(links->blocks), sizeof(*stages));
	AUTO(arrfree) struct descent *way = NULL;
	for (uint32_t next = 0, root = 0; root < arrlenu(links->blocks);) {
		if (next != NO_INDEX && stages[next] == ON_THE_WAY)
			links->all[next].back_edge_count++;
		if (next != NO_INDEX && stages[next] == UNSEEN) {
			stages[next] = ON_THE_WAY;
			arrput(way, ((struct descent){ next, links->blocks[next].point }));
		}
		while (arrlenu(way) && arrlast(way).point == NO_INDEX)
			stages[arrpop(way).block] = LEFT;
		next = arrlenu(way) ? next_successor(links, &arrlast(way)) : ++root;
	}
}

static bool leave_cleanup(bool *cleanups, uint32_t block)
{
	bool was_cleanup = block != NO_INDEX && cleanups[block];
	if (was_cleanup)
		cleanups[block] = false;
	return was_cleanup;
}

bool *links_find_cleanups(const struct links *links)
{
	bool *cleanups = xmalloc(arrlenu(links->blocks));
	AUTO(arrfree) uint32_t *waiting = NULL;
	for (uint32_t i = 0; i < arrlenu(links->blocks); i++) {
		cleanups[i] = point_of(links, i)->exceptional;
		if (links->blocks[i].begins_handler)
			arrput(waiting, i);
	}
	while (arrlenu(waiting)) {
		uint32_t block = arrpop(waiting);
		for (struct descent at = { block, links->blocks[block].point };
		     at.point != NO_INDEX;) {
			uint32_t next = next_successor(links, &at);
			if (leave_cleanup(cleanups, next))
				arrput(waiting, next);
		}
	}
	return cleanups;
}

struct links links_find(const struct proc *proc, bool is_once)
{
	struct links links = { proc, proc->evidence.blocks, .is_once = is_once };
	link_blocks(&links);
	count_back_edges(&links);
	return links;
}

void links_release(struct links *links)
{
	arrfree(links->all);
	arrfree(links->addresses);
	arrfree(links->inflows);
}

uint32_t links_weigh_rest(const struct links *links, struct weights *weights, uint32_t block,
			  bool without_return)
{
	const struct block_links *own = &links->all[block];
	AUTO(arrfree) struct term *terms = NULL;
	arrput(terms, ((struct term){ links->blocks[block].point, false, .vaddr = BLOCK_START }));
	for (uint32_t i = own->first_inflow; i != NO_INDEX; i = links->inflows[i].next)
		arrput(terms, links->inflows[i].term);
	if (without_return && own->caller != NO_INDEX)
		arrput(terms, ((struct term){ links->blocks[own->caller].point, true,
					      .vaddr = BLOCK_END }));
	bool is_certain = block == 0 || !without_return;
	return weights_add(weights, terms, links->is_once && is_certain ? 1 : arrlenu(terms));
}

bool links_are_balanced(const struct links *links, uint32_t block)
{
	const struct block_links *own = &links->all[block];
	const struct proc *proc = links->proc;
	uint64_t sum = 0;
	bool is_unmeasured = point_of(links, block)->unmeasured;
	for (uint32_t i = own->first_inflow; i != NO_INDEX; i = links->inflows[i].next) {
		struct term term = links->inflows[i].term;
		sum = count_add(sum, block_count_at(proc, NULL, term.point, term.vaddr));
		is_unmeasured |= proc->points[term.point].unmeasured;
	}
	if (own->caller != NO_INDEX) {
		sum = count_add(sum, block_count_at(proc, NULL, links->blocks[own->caller].point,
						    BLOCK_END));
		is_unmeasured |= point_of(links, own->caller)->unmeasured;
	}
	return !is_unmeasured && point_of(links, block)->count == (links->is_once ? sum > 0 : sum);
}

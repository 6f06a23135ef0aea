/* Dijkstra's search, with a bucket for each cost. */
#include "statements/solver/paths.h"

#include <string.h>

enum {
	DETOUR_COST = 5
};

struct label {
	uint32_t search; /* The rest is of this one. */
	uint16_t cost;
	bool is_settled;
	bool is_useful;	  /* It is on a cheapest way to the target. */
	uint32_t waiting; /* How many useful edges lead to it. */
};

struct queued {
	uint32_t node;
	uint32_t next; /* In the same bucket. */
};

struct way {
	uint32_t to;
	unsigned cost;
};

static struct label *label_of(struct pathfinder *finder, uint32_t node)
{
	struct label *label = &finder->labels[node];
	if (label->search != finder->search)
		*label = (struct label){ .search = finder->search, .cost = UINT16_MAX };
	return label;
}

static void begin_search(struct pathfinder *finder)
{
	size_t known = arrlenu(finder->labels), needed = arrlenu(finder->function->nodes);
	if (known < needed)
		memset(arraddnptr(finder->labels, needed - known), 0,
		       (needed - known) * sizeof(struct label));
	finder->search++;
	arrclear(finder->queue);
	arrclear(finder->settled);
}

static bool is_recursive(const struct pathfinder *finder, uint32_t node)
{
	FOR_EACH(recursive, finder->recursive)
		if (*recursive == node)
			return true;
	return false;
}

/* The ways out of a node are its edges, and then those that only this copy has. */
static inline bool way_out(const struct pathfinder *finder, uint32_t node, uint32_t index,
			   struct way *way)
{
	uint32_t count = finder->function->nodes[node].edge_count;
	if (index < count) {
		way->to = node_successor(finder->function, node, index);
		way->cost = edge_goes_back(node, way->to) ? BACK_EDGE_COST : 0;
		return true;
	}
	if (node == UNWINDING_NODE && index - count < arrlenu(finder->resumable)) {
		*way = (struct way){ finder->resumable[index - count],
				     finder->resumable[index - count] == EXIT_NODE ? 0
										   : DETOUR_COST };
		return true;
	}
	*way = (struct way){ HEADING_NODE, DETOUR_COST };
	return index == count && finder->recursive && is_recursive(finder, node);
}

static unsigned cost_after(struct pathfinder *finder, uint32_t node, uint32_t from)
{
	return node == from ? 0 : label_of(finder, node)->cost + finder->cost(finder->state, node);
}

/* Settles every node that costs no more than the target, if `is_thorough`. */
static unsigned search(struct pathfinder *finder, uint32_t from, uint32_t to, unsigned limit,
		       bool is_thorough)
{
	uint32_t buckets[LOST_COST];
	memset(buckets, 0xff, limit * sizeof(*buckets));
	begin_search(finder);
	label_of(finder, from)->cost = buckets[0] = 0;
	arrput(finder->queue, ((struct queued){ from, NO_INDEX }));
	const struct label *target = label_of(finder, to);
	size_t waiting = 1;
	uint32_t last = finder->recursive ? NO_INDEX : finder->function->nodes[to].last_source;
	for (unsigned cost = 0; cost < limit && waiting; cost++) {
		while (buckets[cost] != NO_INDEX) {
			uint32_t node = finder->queue[buckets[cost]].node;
			buckets[cost] = finder->queue[buckets[cost]].next;
			waiting--;
			if (label_of(finder, node)->is_settled)
				continue;
			label_of(finder, node)->is_settled = true;
			arrput(finder->settled, node);
			if (node == to && !is_thorough)
				return cost;
			unsigned base = node == to ? limit : cost_after(finder, node, from);
			struct way way;
			for (uint32_t i = 0; base < limit && way_out(finder, node, i, &way); i++) {
				unsigned total = base + way.cost;
				if (total >= limit || way.to > last ||
				    total >= label_of(finder, way.to)->cost)
					continue;
				label_of(finder, way.to)->cost = total;
				arrput(finder->queue, ((struct queued){ way.to, buckets[total] }));
				buckets[total] = arrlenu(finder->queue) - 1;
				waiting++;
			}
		}
		if (target->is_settled)
			return cost;
	}
	return limit;
}

unsigned paths_cost(struct pathfinder *finder, uint32_t from, uint32_t to, unsigned limit)
{
	limit = limit < LOST_COST ? limit : LOST_COST;
	if (from == to || !limit)
		return 0;
	return search(finder, from, to, limit, false);
}

static bool is_cheapest(struct pathfinder *finder, unsigned base, struct way way)
{
	const struct label *label = label_of(finder, way.to);
	return label->is_useful && base + way.cost == label->cost;
}

/* A node is settled after some node that leads to it, so few rounds are needed. */
static void mark_useful(struct pathfinder *finder, uint32_t from, uint32_t to)
{
	label_of(finder, to)->is_useful = true;
	struct way way;
	for (bool has_grown = true; has_grown;) {
		has_grown = false;
		for (size_t at = arrlenu(finder->settled); at-- > 0;) {
			uint32_t node = finder->settled[at];
			struct label *label = label_of(finder, node);
			unsigned base = label->is_useful ? 0 : cost_after(finder, node, from);
			for (uint32_t i = 0; !label->is_useful && way_out(finder, node, i, &way);
			     i++)
				has_grown |= label->is_useful = is_cheapest(finder, base, way);
		}
	}
	FOR_EACH(node, finder->settled) {
		if (*node == to || !label_of(finder, *node)->is_useful)
			continue;
		unsigned base = cost_after(finder, *node, from);
		for (uint32_t i = 0; way_out(finder, *node, i, &way); i++)
			label_of(finder, way.to)->waiting += is_cheapest(finder, base, way);
	}
}

/*
 * The cheapest ways have no cycle, and are gone through in topological order. A node is on all of
 * them if, when its turn comes, no other node has been reached and is still waiting for its own.
 */
bool paths_between(struct pathfinder *finder, uint32_t from, uint32_t to, struct passage **passed)
{
	if (from == to)
		return true;
	if (search(finder, from, to, LOST_COST, true) == LOST_COST)
		return false;
	mark_useful(finder, from, to);
	size_t reached = 1;
	arrclear(finder->settled);
	arrput(finder->settled, from);
	for (size_t next = 0; next < arrlenu(finder->settled); next++) {
		uint32_t node = finder->settled[next];
		if (node != from)
			arrput(*passed, ((struct passage){ node, reached == 1 }));
		reached--;
		unsigned base = cost_after(finder, node, from);
		struct way way;
		for (uint32_t i = 0; node != to && way_out(finder, node, i, &way); i++) {
			struct label *label = label_of(finder, way.to);
			if (!is_cheapest(finder, base, way))
				continue;
			reached += label->is_settled;
			label->is_settled = false;
			if (--label->waiting == 0)
				arrput(finder->settled, way.to);
		}
	}
	return true;
}

void paths_flood(struct pathfinder *finder, uint32_t from, uint32_t last, struct passage **passed)
{
	begin_search(finder);
	arrput(finder->settled, from);
	while (arrlenu(finder->settled)) {
		uint32_t node = arrpop(finder->settled);
		for (uint32_t i = 0; i < finder->function->nodes[node].edge_count; i++) {
			uint32_t next = node_successor(finder->function, node, i);
			if (next == last || label_of(finder, next)->is_settled ||
			    finder->cost(finder->state, next))
				continue;
			label_of(finder, next)->is_settled = true;
			arrput(*passed, ((struct passage){ next, false }));
			arrput(finder->settled, next);
		}
	}
}

void pathfinder_release(struct pathfinder *finder)
{
	arrfree(finder->resumable);
	arrfree(finder->recursive);
	arrfree(finder->labels);
	arrfree(finder->queue);
	arrfree(finder->settled);
}

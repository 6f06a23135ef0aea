/* Dijkstra's search, with a bucket for each cost. */
#include "statements/paths.h"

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

static void list_ways_in(struct pathfinder *finder)
{
	uint32_t count = arrlenu(finder->function->nodes);
	uint32_t *first = memset(arraddnptr(finder->first_way_in, count + 1), 0,
				 (count + 1) * sizeof(*first));
	struct way way;
	for (uint32_t node = 0; node < count; node++)
		for (uint32_t i = 0; way_out(finder, node, i, &way); i++)
			first[way.to]++;
	for (uint32_t node = 0; node < count; node++)
		first[node + 1] += first[node];
	arrsetlen(finder->ways_in, first[count]);
	for (uint32_t node = 0; node < count; node++)
		for (uint32_t i = 0; way_out(finder, node, i, &way); i++)
			finder->ways_in[--first[way.to]] = (struct way){ node, way.cost };
}

static inline bool way_in(const struct pathfinder *finder, uint32_t node, uint32_t index,
			  struct way *way)
{
	if (finder->first_way_in[node] + index == finder->first_way_in[node + 1])
		return false;
	*way = finder->ways_in[finder->first_way_in[node] + index];
	return true;
}

static bool may_lead(const struct pathfinder *finder, uint32_t from, uint32_t to)
{
	return finder->recursive || from <= finder->function->nodes[to].last_source;
}

/*
 * Forward, it settles every node that costs no more than `to`. Backward, it goes against the edges
 * and stops at `to`.
 */
static inline __attribute__((always_inline)) unsigned
search(struct pathfinder *finder, uint32_t from, uint32_t to, unsigned limit, bool is_forward)
{
	uint32_t buckets[LOST_COST];
	memset(buckets, 0xff, limit * sizeof(*buckets));
	begin_search(finder);
	label_of(finder, from)->cost = buckets[0] = 0;
	arrput(finder->queue, ((struct queued){ from, NO_INDEX }));
	const struct label *target = label_of(finder, to);
	size_t waiting = 1;
	for (unsigned cost = 0; cost < limit && waiting; cost++) {
		while (buckets[cost] != NO_INDEX) {
			uint32_t node = finder->queue[buckets[cost]].node;
			buckets[cost] = finder->queue[buckets[cost]].next;
			waiting--;
			if (finder->labels[node].is_settled)
				continue;
			if (node == to && !is_forward)
				return cost;
			finder->labels[node].is_settled = true;
			if (is_forward)
				arrput(finder->settled, node);
			unsigned base = node == to ? limit : cost_after(finder, node, from);
			struct way way;
			for (uint32_t i = 0;
			     base < limit && (is_forward ? way_out : way_in)(finder, node, i, &way);
			     i++) {
				unsigned total = base + way.cost;
				if (total >= limit ||
				    !(is_forward ? may_lead(finder, way.to, to)
						 : may_lead(finder, to, way.to)) ||
				    total >= label_of(finder, way.to)->cost)
					continue;
				finder->labels[way.to].cost = total;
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

/* Most ways pass no decision, and need no search. NO_INDEX for any other. */
static uint32_t straight_cost(const struct pathfinder *finder, uint32_t from, uint32_t to)
{
	const struct source_function *function = finder->function;
	uint32_t cost = 0;
	for (uint32_t node = from; !finder->recursive && node != UNWINDING_NODE &&
				   node != EXIT_NODE && function->nodes[node].edge_count == 1;) {
		uint32_t next = node_successor(function, node, 0);
		if (edge_goes_back(node, next))
			break;
		if (next == to || cost >= LOST_COST)
			return cost;
		cost += finder->cost(finder->state, node = next);
	}
	return NO_INDEX;
}

/* Many ways start at a switch, and a search from the other end does not try all its cases. */
unsigned paths_cost(struct pathfinder *finder, uint32_t from, uint32_t to, unsigned limit)
{
	limit = limit < LOST_COST ? limit : LOST_COST;
	if (from == to || !limit)
		return 0;
	uint32_t cost = straight_cost(finder, from, to);
	if (cost != NO_INDEX)
		return cost < limit ? cost : limit;
	if (!arrlenu(finder->first_way_in))
		list_ways_in(finder);
	return search(finder, to, from, limit, false);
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
	if (straight_cost(finder, from, to) < LOST_COST) {
		while (from != to) {
			from = node_successor(finder->function, from, 0);
			arrput(*passed, ((struct passage){ from, true }));
		}
		return true;
	}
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

void pathfinder_begin(struct pathfinder *finder, const struct source_function *function)
{
	size_t known = arrlenu(finder->labels), needed = arrlenu(function->nodes);
	if (known < needed)
		memset(arraddnptr(finder->labels, needed - known), 0,
		       (needed - known) * sizeof(struct label));
	finder->function = function;
	arrclear(finder->resumable);
	arrfree(finder->recursive);
	arrclear(finder->first_way_in);
}

void pathfinder_release(struct pathfinder *finder)
{
	arrfree(finder->ways_in);
	arrfree(finder->first_way_in);
	arrfree(finder->resumable);
	arrfree(finder->recursive);
	arrfree(finder->labels);
	arrfree(finder->queue);
	arrfree(finder->settled);
}

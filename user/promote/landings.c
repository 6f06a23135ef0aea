/*
 * Nothing else runs in a promoted function's original body, so all its bytes are free. A landing
 * takes five of them, and a call takes the five before its return address. Where calls follow too
 * closely for that, the call shrinks to three bytes, or the landing shrinks to a short jump to an
 * island of five bytes nearby, by way of more short jumps if need be; as a last resort the call
 * gives way altogether.
 */
#include "promote/landings.h"

#include "arch/x86_64/machine.h"
#include "base/search.h"
#include "promote/patch_points.h"
#include "promote/refusals.h"
#include "promote/slides.h"

#include <string.h>
#include <sys/param.h>

enum {
	NEARBY_POINTS = 24,
	CROWD = 32, /* Patch points, in less room than their jumps need. */
};

struct allocator {
	struct promotion *promotion;
	const struct graph *graphs;
	struct range text;
	bool *is_free; /* For each byte of the text. */
	struct patch_point *points;
};

static size_t free_run(const struct allocator *allocator, uint64_t vaddr, size_t most)
{
	size_t size = 0;
	while (size < most && vaddr + size >= allocator->text.start &&
	       vaddr + size < allocator->text.end &&
	       allocator->is_free[vaddr + size - allocator->text.start])
		size++;
	return size;
}

static void set_free(const struct allocator *allocator, uint64_t vaddr, size_t size, bool is_free)
{
	memset(&allocator->is_free[vaddr - allocator->text.start], is_free, size);
}

/* Free Pascal pads with zeros. They might be data too, so only a function that needs them asks. */
static bool is_zero_fill(const struct image *image, struct range gap)
{
	for (uint64_t at = gap.start; at < gap.end; at++) {
		const uint8_t *byte = image_bytes(image, at, 1);
		if (!byte || *byte || image_function_at(image, at))
			return false;
	}
	return image_function_at(image, gap.end);
}

/* With the padding that follows, up to the next aligned address. */
static uint64_t padded_end(const struct image *image, struct range part)
{
	struct insn insn;
	uint64_t end = part.end, boundary = (end + 15) & ~15ULL;
	if (end - part.start < JUMP_SIZE && is_zero_fill(image, (struct range){ end, boundary }))
		return boundary;
	while (end % 16 && !image_function_at(image, end)) {
		size_t room = 16 - end % 16;
		const uint8_t *bytes = image_bytes(image, end, room);
		if (!bytes || !insn_decode(bytes, room, end, &insn) || !insn.is_padding)
			break;
		end += insn.size;
	}
	/* The next section may be aligned to four bytes. */
	uint64_t aligned = (end + 3) & ~3ULL;
	return !image_is_code(image, end) && image_is_code(image, aligned) &&
			       image_bytes(image, end - 1, aligned - end + 1)
		       ? aligned
		       : end;
}

static void find_free_bytes(struct allocator *allocator)
{
	const struct program *program = allocator->promotion->request.program;
	const struct image *image = program->image;
	allocator->text = promotable_span(allocator->promotion);
	allocator->is_free = xcalloc(allocator->text.end - allocator->text.start, sizeof(bool));
	FOR_EACH(graph, allocator->graphs) {
		const struct promoted_function *function =
			&allocator->promotion->functions[graph - allocator->graphs];
		if (function->refusal)
			continue;
		FOR_EACH(part, graph->function->parts)
			set_free(allocator, part->start, padded_end(image, *part) - part->start,
				 true);
		FOR_EACH(kept, graph->kept_code)
			set_free(allocator, kept->start, kept->end - kept->start, false);
		if (!function->is_unpatched)
			continue;
		const struct block *blocks =
			program_graph(program, graph->index, WITH_BLOCKS)->blocks;
		FOR_EACH(block, blocks)
			if (function->is_unpatched[block - blocks])
				set_free(allocator, block->vaddr, block->size, false);
	}
}

/* The size of the call that fits in `room` bytes, or 0. */
static size_t fit_call(const struct patch_point *call, size_t room)
{
	if (call->size_in_place <= room)
		return call->size_in_place;
	return CALL_BY_REGISTER_SIZE <= room && call->may_use_register ? CALL_BY_REGISTER_SIZE : 0;
}

static void place_call(const struct allocator *allocator, const struct patch_point *call,
		       size_t size)
{
	bool is_whole = size == call->size_in_place;
	allocator->promotion->functions[call->function_index].call_styles[call->site] =
		is_whole ? CALL_IN_ORIGINAL
		: size	 ? CALL_BY_REGISTER
			 : CALL_EMULATED;
	set_free(allocator, call->vaddr - size, size, false);
}

/* A landing and the call that follows it share the room between them. */
static void place_landing(const struct allocator *allocator, const struct patch_point *point,
			  const struct patch_point *next)
{
	struct landing *landing = &allocator->promotion->landings[point->landing];
	size_t gap = next ? next->vaddr - point->vaddr : SIZE_MAX;
	size_t room = free_run(allocator, point->vaddr, gap < JUMP_SIZE ? gap : JUMP_SIZE);
	landing->size = room == JUMP_SIZE	  ? JUMP_SIZE
			: room >= SHORT_JUMP_SIZE ? SHORT_JUMP_SIZE
						  : room;
	if (next && next->site != NO_INDEX && landing->size == JUMP_SIZE &&
	    !fit_call(next, gap - JUMP_SIZE) && fit_call(next, gap - SHORT_JUMP_SIZE))
		landing->size = SHORT_JUMP_SIZE;
	set_free(allocator, point->vaddr, landing->size, false);
}

static size_t free_before(const struct allocator *allocator, uint64_t vaddr, size_t most)
{
	size_t size = 0;
	while (size < most && free_run(allocator, vaddr - size - 1, 1))
		size++;
	return size;
}

static bool take_island(const struct allocator *allocator, struct landing *landing, uint64_t vaddr)
{
	if (free_run(allocator, vaddr, JUMP_SIZE) < JUMP_SIZE)
		return false;
	set_free(allocator, vaddr, JUMP_SIZE, false);
	landing->island = vaddr;
	return true;
}

/* Also after a prefix has moved the jump; patch/relays.h has the reason. */
static bool is_good_distance(int distance)
{
	return (uint8_t)distance != BREAKPOINT && (uint8_t)(distance - 1) != BREAKPOINT;
}

/* The furthest free place in one direction that a short jump at `from` reaches; or 0. */
static uint64_t furthest_free(const struct allocator *allocator, uint64_t from, int direction,
			      size_t size)
{
	/* Not quite the furthest back, as a prefix may yet move the jump. */
	for (int distance = INT8_MAX; distance >= 0; distance--) {
		uint64_t vaddr = from + SHORT_JUMP_SIZE + (int64_t)direction * distance;
		if (free_run(allocator, vaddr, size) == size &&
		    is_good_distance(direction * distance))
			return vaddr;
	}
	return 0;
}

static size_t count_hops(const struct landing *landing)
{
	size_t count = 0;
	while (count < MAX_HOPS && landing->hops[count])
		count++;
	return count;
}

/* From its last hop, if it has any yet. */
static bool hop_to_island(const struct allocator *allocator, struct landing *landing, int direction,
			  size_t least_hops, size_t most_hops)
{
	size_t first = count_hops(landing);
	uint64_t from = landing->vaddr + (first ? landing->hops[first - 1] : 0);
	for (size_t hop = first; from; hop++) {
		uint64_t island =
			hop < least_hops ? 0 : furthest_free(allocator, from, direction, JUMP_SIZE);
		if (island)
			return take_island(allocator, landing, island);
		from = hop < most_hops ? furthest_free(allocator, from, direction, SHORT_JUMP_SIZE)
				       : 0;
		if (from) {
			set_free(allocator, from, SHORT_JUMP_SIZE, false);
			landing->hops[hop] = (int16_t)(from - landing->vaddr);
		}
	}
	for (size_t hop = first; hop < MAX_HOPS && landing->hops[hop]; hop++) {
		set_free(allocator, landing->vaddr + landing->hops[hop], SHORT_JUMP_SIZE, true);
		landing->hops[hop] = 0;
	}
	return false;
}

/* Forwards first: the landings that are still to be completed lie behind. */
static bool find_island(const struct allocator *allocator, struct landing *landing)
{
	return hop_to_island(allocator, landing, 1, 0, 0) ||
	       hop_to_island(allocator, landing, -1, 0, 0) ||
	       hop_to_island(allocator, landing, 1, 0, MAX_HOPS) ||
	       hop_to_island(allocator, landing, -1, 0, MAX_HOPS);
}

/*
 * rustc puts dozens of landing pads in a row, each a short jump. Their islands would fill all that
 * they can reach, so they leave that room to hops, and the islands are spread out beyond it.
 */
static bool leave_crowd(const struct allocator *allocator, const struct patch_point *point)
{
	struct landing *landing = &allocator->promotion->landings[point->landing];
	size_t index = point - allocator->points;
	const struct patch_point *first = point - MIN(index, CROWD / 2);
	if (&arrlast(allocator->points) - first < CROWD ||
	    first[CROWD].vaddr - first->vaddr >= (uint64_t)CROWD * JUMP_SIZE)
		return false;
	size_t hops = 1 + index % MAX_HOPS;
	return hop_to_island(allocator, landing, 1, hops, MAX_HOPS) ||
	       hop_to_island(allocator, landing, -1, hops, MAX_HOPS);
}

static const struct patch_point *landing_after(const struct allocator *allocator,
					       const struct patch_point *point)
{
	const struct patch_point *end = allocator->points + arrlenu(allocator->points);
	for (point++; point < end; point++)
		if (point->landing != NO_INDEX)
			return point;
	return NULL;
}

/* Takes a landing of one byte from where that distance leads to an island. */
static bool follow_overlap(const struct allocator *allocator, struct landing *landing,
			   uint8_t distance)
{
	uint64_t at = landing->vaddr + SHORT_JUMP_SIZE + (int8_t)distance;
	if (take_island(allocator, landing, at))
		return true;
	if (free_run(allocator, at, SHORT_JUMP_SIZE) < SHORT_JUMP_SIZE)
		return false;
	set_free(allocator, at, SHORT_JUMP_SIZE, false);
	landing->hops[0] = (int16_t)(at - landing->vaddr);
	if (find_island(allocator, landing))
		return true;
	set_free(allocator, at, SHORT_JUMP_SIZE, true);
	landing->hops[0] = 0;
	return false;
}

static bool overlap_prefix(const struct allocator *allocator, struct landing *landing,
			   struct landing *next)
{
	if (next->size == 1 || !free_run(allocator, next->vaddr + next->size, 1))
		return false;
	set_free(allocator, next->vaddr + next->size, 1, false);
	for (size_t i = 0; i < IDLE_BYTE_COUNT; i++) {
		if (follow_overlap(allocator, landing, idle_bytes[i])) {
			next->prefix = idle_bytes[i];
			return true;
		}
	}
	set_free(allocator, next->vaddr + next->size, 1, true);
	return false;
}

/* Turns a long jump into a short one and an island. */
static bool shorten(const struct allocator *allocator, struct landing *landing)
{
	if (landing->size != JUMP_SIZE || !find_island(allocator, landing))
		return false;
	landing->size = SHORT_JUMP_SIZE;
	set_free(allocator, landing->vaddr + SHORT_JUMP_SIZE, JUMP_SIZE - SHORT_JUMP_SIZE, true);
	return true;
}

static bool follows_one_byte(const struct allocator *allocator, const struct patch_point *point)
{
	for (const struct patch_point *before = point;
	     before-- > allocator->points && point->vaddr - before->vaddr <= 1;)
		if (before->landing != NO_INDEX && before->vaddr < point->vaddr)
			return true;
	return false;
}

/* In one byte there is room for a short jump's opcode; the next landing supplies the distance. */
static bool overlap(const struct allocator *allocator, struct landing *landing,
		    struct landing *next)
{
	if (next->slides)
		return follow_overlap(allocator, landing, SLIDE);
	return follow_overlap(allocator, landing, jump_opcode(next->size != JUMP_SIZE)) ||
	       overlap_prefix(allocator, landing, next) ||
	       (shorten(allocator, next) && overlap(allocator, landing, next));
}

/* A row that is too long for that slides into its last function; see slides.h. */
static bool share_with_next(const struct allocator *allocator, const struct patch_point *point)
{
	struct landing *landing = &allocator->promotion->landings[point->landing];
	const struct patch_point *after = landing_after(allocator, point);
	struct landing *next = after ? &allocator->promotion->landings[after->landing] : NULL;
	if (!next || next->vaddr != point->vaddr + 1 || !next->size)
		return false;
	bool may_slide = slide_may_join(allocator->promotion, landing, next);
	if (!(may_slide && next->size == 1) && overlap(allocator, landing, next))
		return true;
	landing->slides = may_slide;
	return may_slide;
}

static void give_up_call(const struct allocator *allocator, const struct patch_point *call)
{
	uint8_t *style =
		&allocator->promotion->functions[call->function_index].call_styles[call->site];
	size_t size = *style == CALL_IN_ORIGINAL   ? call->size_in_place
		      : *style == CALL_BY_REGISTER ? CALL_BY_REGISTER_SIZE
						   : 0;
	set_free(allocator, call->vaddr - size, size, true);
	*style = CALL_EMULATED;
}

static bool share_jump(struct landing *landing)
{
	if (!landing->shares_jump || landing[-1].size != JUMP_SIZE || landing[-1].prefix)
		return false;
	landing->island = landing[-1].vaddr;
	return true;
}

static bool find_way(const struct allocator *allocator, const struct patch_point *point)
{
	struct landing *landing = &allocator->promotion->landings[point->landing];
	if (landing->size != SHORT_JUMP_SIZE)
		return landing->size == JUMP_SIZE ||
		       (landing->size && share_with_next(allocator, point));
	if (free_run(allocator, point->vaddr + SHORT_JUMP_SIZE, JUMP_SIZE) <
	    JUMP_SIZE - SHORT_JUMP_SIZE)
		return share_jump(landing) || leave_crowd(allocator, point) ||
		       find_island(allocator, landing);
	set_free(allocator, point->vaddr, JUMP_SIZE, false);
	landing->size = JUMP_SIZE;
	return true;
}

/* Calls give way, the nearest first, until the landing has room. */
static bool make_way(const struct allocator *allocator, const struct patch_point *point)
{
	ptrdiff_t index = point - allocator->points;
	for (ptrdiff_t step = 1; step <= NEARBY_POINTS; step = step > 0 ? -step : 1 - step) {
		if (index + step < 0 || index + step >= arrlen(allocator->points) ||
		    point[step].site == NO_INDEX)
			continue;
		give_up_call(allocator, &point[step]);
		if (find_way(allocator, point))
			return true;
	}
	return false;
}

static void complete_landing(const struct allocator *allocator, const struct patch_point *point)
{
	struct landing *landing = &allocator->promotion->landings[point->landing];
	if (find_way(allocator, point) || (landing->is_needed && make_way(allocator, point)))
		return;
	landing->size = 0;
	landing->is_stuck = landing->is_needed;
}

static bool overlaps(const struct allocator *allocator, const struct patch_point *point)
{
	const struct landing *landing = &allocator->promotion->landings[point->landing];
	return landing->size <= 1 || follows_one_byte(allocator, point);
}

/*
 * Those that overlap have least choice, and come first. Each pass is from the end, so that a
 * landing of one byte knows the landing that follows it.
 */
static void complete_landings(const struct allocator *allocator)
{
	for (int pass = 0; pass < 2; pass++)
		for (size_t i = arrlenu(allocator->points); i-- > 0;) {
			const struct patch_point *point = &allocator->points[i];
			if (point->landing != NO_INDEX && overlaps(allocator, point) == !pass)
				complete_landing(allocator, point);
		}
}

static void list_waypoints(struct promotion *promotion)
{
	arrfree(promotion->waypoints);
	FOR_EACH(landing, promotion->landings) {
		uint32_t index = landing - promotion->landings;
		if (landing->island)
			arrput(promotion->waypoints, ((struct waypoint){ landing->island, index }));
		if (landing->prefix)
			arrput(promotion->waypoints,
			       ((struct waypoint){ landing->vaddr + 1, index }));
		for (size_t hop = 0; hop < MAX_HOPS && landing->hops[hop]; hop++)
			arrput(promotion->waypoints,
			       ((struct waypoint){ landing->vaddr + landing->hops[hop], index }));
	}
	ARRAY_SORT(promotion->waypoints, compare_leading_address);
}

const struct landing *promotion_landing_through(const struct promotion *promotion, uint64_t vaddr)
{
	if (!promotion->waypoints)
		return NULL;
	const struct waypoint *waypoint =
		bsearch(&(struct waypoint){ .vaddr = vaddr }, promotion->waypoints,
			arrlenu(promotion->waypoints), sizeof(*waypoint), compare_leading_address);
	return waypoint ? &promotion->landings[waypoint->landing] : NULL;
}

bool landings_place(struct promotion *promotion)
{
	struct allocator allocator = { .promotion = promotion,
				       .graphs = promotion->request.program->graphs };
	find_free_bytes(&allocator);
	allocator.points = patch_points_find(promotion);

	const struct patch_point *last = allocator.points ? &arrlast(allocator.points) : NULL;
	FOR_EACH(point, allocator.points) {
		if (point->landing != NO_INDEX)
			place_landing(&allocator, point, point == last ? NULL : point + 1);
		else
			place_call(&allocator, point,
				   fit_call(point, free_before(&allocator, point->vaddr,
							       point->call_size)));
	}
	complete_landings(&allocator);
	bool is_complete = true;
	FOR_EACH(landing, promotion->landings) {
		if (landing->is_redirect && landing->size == SHORT_JUMP_SIZE)
			landing->is_stuck = !find_island(&allocator, landing);
		is_complete &= !landing->is_stuck;
	}
	list_waypoints(promotion);
	free(allocator.is_free);
	arrfree(allocator.points);
	return is_complete;
}

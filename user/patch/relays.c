#include "patch/relays.h"

#include "arch/x86_64/assembler.h"
#include "arch/x86_64/machine.h"

#include <string.h>
#include <sys/user.h>

enum {
	LEAST_LANE = 128 << 10,
	CODE_FOR_RELAY_BYTE = 64,
};

uint64_t relays_room_for(uint64_t code_size)
{
	return RELAY_LANES * ((LEAST_LANE + code_size / CODE_FOR_RELAY_BYTE) & PAGE_MASK);
}

static uint64_t lane_size(const struct relays *relays)
{
	return (relays->room.end - relays->room.start) / RELAY_LANES;
}

uint64_t relays_lane_start(const struct relays *relays, int lane)
{
	return relays->room.start + lane * lane_size(relays) + relays->taken[lane];
}

static bool is_clean(uint64_t from, uint64_t to)
{
	uint8_t bytes[JUMP_SIZE];
	return !memchr(bytes, BREAKPOINT, encode_jump(bytes, from, to));
}

/*
 * Within this many relays the two low bytes of a distance change; for the third, there are lanes.
 */
static const size_t MOST_TRIES = 64;

uint64_t relays_route(struct relays *relays, uint64_t from, uint64_t to)
{
	if (is_clean(from, to))
		return to;
	for (size_t skipped = 0; skipped < MOST_TRIES * JUMP_SIZE; skipped += JUMP_SIZE) {
		for (int lane = 0; lane < RELAY_LANES; lane++) {
			size_t offset = arrlenu(relays->lanes[lane]) + skipped;
			uint64_t relay = relays_lane_start(relays, lane) + offset;
			if (relays->taken[lane] + offset + JUMP_SIZE > lane_size(relays) ||
			    !is_clean(from, relay))
				continue;
			memset(arraddnptr(relays->lanes[lane], skipped + JUMP_SIZE), 0, skipped);
			encode_jump(relays->lanes[lane] + offset, relay, to);
			return relay;
		}
	}
	relays->has_failed = true;
	return to;
}

void relays_free(struct relays *relays)
{
	for (int lane = 0; lane < RELAY_LANES; lane++)
		arrfree(relays->lanes[lane]);
}

bool relays_can_serve(struct range original, struct range copy)
{
	const int64_t bad_start = (int32_t)((uint32_t)BREAKPOINT << 24), bad_size = 1 << 24;
	return (int64_t)(copy.end - original.start) < bad_start ||
	       (int64_t)(copy.start - original.end) - JUMP_SIZE >= bad_start + bad_size;
}

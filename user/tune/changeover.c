/*
 * Each step leaves the process able to run, should covtrace be killed: the new code is written
 * before anything leads to it, and the older copies stay whole but for their entries. Of the
 * original code only the distances of covtrace's own jumps and calls change, so whatever else the
 * program has written there stays.
 */
#include "tune/changeover.h"

#include "arch/x86_64/machine.h"
#include "inject/copies.h"
#include "inject/witnesses.h"
#include "job/files.h"

bool changeover_is_possible(const struct space *space, const struct mapping *mapping,
			    uint32_t function_index)
{
	const struct graph *graph = &mapping->plan->file->program->graphs[function_index];
	uint64_t entry = mapping->bias + graph->function->entry;
	uint8_t byte;
	return space_read(space, entry, &byte, 1) && space_write(space, entry, &byte, 1);
}

static bool write_code(const struct space *space, const struct mapping *mapping,
		       const struct changeover *changeover)
{
	uint64_t start = mapping->copy.start;
	bool is_written = copy_write_piece(space, mapping, changeover->piece);
	FOR_EACH(forwarder, changeover->forwarders) {
		uint8_t jump[JUMP_SIZE];
		encode_jump(jump, forwarder->vaddr, forwarder->target);
		is_written = is_written &&
			     space_write(space, start + forwarder->vaddr, jump, sizeof(jump));
	}
	return is_written;
}

static void aim(const struct mapping *mapping, struct relays *relays, const struct way_in *patch,
		uint8_t *bytes)
{
	struct insn insn;
	if (!insn_decode(bytes, JUMP_SIZE, mapping->bias + patch->vaddr, &insn) ||
	    insn.size != JUMP_SIZE || !range_holds(mapping->copy, insn.target))
		return;
	uint64_t target = relays_route(relays, patch->vaddr,
				       mapping->copy.start - mapping->bias + patch->target);
	(insn.flow == FLOW_CALL ? encode_call : encode_jump)(bytes, patch->vaddr, target);
}

/* For patches that lie close together. */
static bool aim_all(const struct space *space, struct mapping *mapping, const struct way_in *first,
		    const struct way_in *last)
{
	struct relays relays = { .room = promotion_relay_room(mapping->plan->promotion,
							      mapping->copy.start -
								      mapping->bias) };
	memcpy(relays.taken, mapping->relay_bytes, sizeof(mapping->relay_bytes));
	uint64_t address = mapping->bias + first->vaddr;
	size_t size = last->vaddr + JUMP_SIZE - first->vaddr;
	AUTO(free) uint8_t *text = xmalloc(size);
	if (!space_read(space, address, text, size))
		return false;
	for (const struct way_in *patch = first; patch <= last; patch++)
		aim(mapping, &relays, patch, text + (patch->vaddr - first->vaddr));
	witnesses_replace(mapping, address, text, size);
	return copy_write_relays(space, mapping, &relays) &&
	       space_write(space, address, text, size);
}

bool changeover_install(const struct space *space, struct mapping *mapping,
			const struct changeover *changeover)
{
	if (!write_code(space, mapping, changeover))
		return false;
	const struct way_in *first = changeover->patches;
	FOR_EACH(last, changeover->patches) {
		if (last != &arrlast(changeover->patches) &&
		    last[1].vaddr - last->vaddr < PAGE_SIZE)
			continue;
		if (!aim_all(space, mapping, first, last))
			return false;
		first = last + 1;
	}
	return true;
}

/*
 * A file's copy is mapped within a jump's reach of the original, and written first. Then the
 * patches are written over the original code, so that no patch ever leads to nothing.
 */
#include "inject/copies.h"

#include "arch/x86_64/machine.h"
#include "base/parallel.h"
#include "inject/places.h"
#include "inject/witnesses.h"
#include "patch/patches.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum {
	LARGEST_KEPT = 16 << 20 /* Of the copy of a file that has gone. */
};

struct copy_writer {
	const struct space *space;
	const struct mapping *mapping;
	size_t share_count;
	int os_error; /* Of some write that failed. */
};

bool copy_write_piece(const struct space *space, const struct mapping *mapping, struct piece *piece)
{
	AUTO(free) uint8_t *code = piece_relocate(piece, mapping->copy.start - mapping->bias);
	errno = EFAULT; /* A short write sets none. */
	return space_write(space, mapping->copy.start + piece->start, code,
			   piece->code.starts[SECTION_BEYOND]);
}

static void write_pieces(struct copy_writer *writer, size_t first, size_t end)
{
	struct piece *pieces = writer->mapping->plan->promotion->pieces;
	for (size_t i = first; i < end; i++)
		if (!copy_write_piece(writer->space, writer->mapping, &pieces[i]))
			__atomic_store_n(&writer->os_error, errno, __ATOMIC_RELAXED);
}

/* Threads keep apart, or each would clear the same huge page. */
static void write_share(void *state, size_t share)
{
	struct copy_writer *writer = state;
	size_t rest = arrlenu(writer->mapping->plan->promotion->pieces) - 1;
	write_pieces(writer, 1 + rest * share / writer->share_count,
		     1 + rest * (share + 1) / writer->share_count);
}

/* The first piece goes alone, since taking it may write them all again. */
static bool write_copy(const struct space *space, struct mapping *mapping)
{
	const struct promotion *promotion = mapping->plan->promotion;
	bool is_worth_threads = promotion->code_size >= 2 * HUGE_PAGE && !space->batch;
	struct copy_writer writer = { space, mapping,
				      is_worth_threads ? parallel_thread_count() : 1, 0 };
	mapping->version = promotion->version;
	mapping->written_size = promotion->code_size;
	if (!promotion->pieces)
		return true;
	write_pieces(&writer, 0, 1);
	parallel_for_few(writer.share_count, write_share, &writer);
	errno = writer.os_error;
	return !writer.os_error;
}

static struct error *map_copy(struct injection *injection, struct mapping *mapping)
{
	const struct plan *plan = mapping->plan;
	const struct segment *segments = plan->file->image->segments;
	uint64_t code_size = plan->promotion->code_size;
	struct range relays = promotion_relay_room(plan->promotion, 0);
	uint64_t marks_start = plan->promotion->code_limit, marks_size = relays.start - marks_start;
	bool is_large = code_size >= HUGE_PAGE / 4 && !marks_size;
	uint64_t size = is_large ? (relays.end / HUGE_PAGE + 1) * HUGE_PAGE : relays.end;
	struct range object = { mapping->bias + segments[0].memory.start,
				mapping->bias + arrlast(segments).memory.end };
	int64_t address = map_near(injection, object, size);
	if (address < 0)
		return error_from_errno("cannot map a copy near it");
	mapping->copy = (struct range){ address, address + size };
	TRY(promotion_check_patches(plan->promotion, address - mapping->bias));
	if (is_large)
		INJECT(injection, SYS_madvise, address, size, MADV_HUGEPAGE);
	/* An old size of 0 asks for a second mapping of the same pages. */
	if (marks_size && INJECT(injection, SYS_mremap, ARENA_ADDRESS + plan->marks, 0, marks_size,
				 MREMAP_MAYMOVE | MREMAP_FIXED, address + marks_start) < 0)
		return error_from_errno("cannot map its marks");
	return write_copy(injection->task->process->space, mapping)
		       ? NULL
		       : error_from_errno("cannot write its copy");
}

/* Apart from uprobes, which must stay. */
static bool is_unchanged(const uint8_t *text, const uint8_t *original, size_t size)
{
	if (!memcmp(text, original, size))
		return true;
	for (size_t i = 0; i < size; i++)
		if (text[i] != original[i] && text[i] != BREAKPOINT)
			return false;
	return true;
}

static struct range code_range(const struct segment *segment)
{
	return (struct range){ segment->memory.start, segment->memory.start + segment->file_size };
}

/* Only the pages that change stop being shared with the file. */
static bool write_changes(const struct space *space, uint64_t address, const uint8_t *text,
			  const uint8_t *original, size_t size)
{
	size_t start = 0;
	for (size_t at = 0, next; at < size; at = next) {
		next = ((address + at) & PAGE_MASK) + PAGE_SIZE - address;
		if (next > size)
			next = size;
		if (memcmp(text + at, original + at, next - at) != 0)
			continue;
		if (!space_write(space, address + start, text + start, at - start))
			return false;
		start = next;
	}
	return space_write(space, address + start, text + start, size - start);
}

/* Uprobes sit in the functions that are not promoted. */
static void keep_probes(const struct plan *plan, struct range range, const uint8_t *current,
			uint8_t *text)
{
	FOR_EACH(vaddr, plan->probes.vaddrs)
		if (range_holds(range, *vaddr))
			text[*vaddr - range.start] = current[*vaddr - range.start];
}

static void keep_edits(const struct space *space, uint64_t address, size_t size,
		       const uint8_t *current, uint8_t *text)
{
	FOR_EACH(edit, space->edits)
		if (edit->start >= address && edit->end <= address + size)
			memcpy(text + (edit->start - address), current + (edit->start - address),
			       edit->end - edit->start);
}

bool copy_write_relays(const struct space *space, struct mapping *mapping, struct relays *relays)
{
	bool is_written = !relays->has_failed;
	for (int lane = 0; lane < RELAY_LANES; lane++) {
		is_written &= space_write(space, mapping->bias + relays_lane_start(relays, lane),
					  relays->lanes[lane], arrlenu(relays->lanes[lane]));
		mapping->relay_bytes[lane] = relays->taken[lane] + arrlenu(relays->lanes[lane]);
	}
	relays_free(relays);
	return is_written;
}

/* Adds the patches to `text`, and writes the relays that they jump to. */
static bool add_patches(const struct space *space, struct mapping *mapping, struct range range,
			uint8_t *text)
{
	struct relays relays = promotion_patch(mapping->plan->promotion,
					       mapping->copy.start - mapping->bias, range, text);
	return copy_write_relays(space, mapping, &relays);
}

enum patching {
	PATCH_FIRST, /* It does nothing unless the code is as in the file. */
	PATCH_AGAIN,
	PATCH_UNDO,
};

/* A failure to write has an `os_error`, and may leave some of the patches in place. */
static struct error *patch_text(const struct space *space, struct mapping *mapping,
				enum patching patching)
{
	const struct image *image = mapping->plan->file->image;
	bool checks_code = patching == PATCH_FIRST;
	arrfree(mapping->witnesses);
	FOR_EACH(segment, image->segments) {
		struct range range = code_range(segment);
		size_t size = segment->file_size;
		const uint8_t *original = image_bytes(image, range.start, size);
		if (!segment->executable || !original)
			continue;
		AUTO(free) uint8_t *current = xmalloc(size);
		if (!space_read(space, mapping->bias + range.start, current, size) ||
		    (checks_code && !is_unchanged(current, original, size)))
			return error_new("its code in memory is not that of the file");
		AUTO(free) uint8_t *text = memcpy(xmalloc(size), original, size);
		keep_probes(mapping->plan, range, current, text);
		keep_edits(space, mapping->bias + range.start, size, current, text);
		errno = EFAULT; /* A short write sets none. */
		if ((patching != PATCH_UNDO && !add_patches(space, mapping, range, text)) ||
		    !write_changes(space, mapping->bias + range.start, text, current, size))
			return error_from_errno("cannot patch its code");
		witnesses_add(mapping, mapping->bias + range.start, text, original, size);
		checks_code = false;
	}
	return NULL;
}

/* Takes the error over. A process that has died meanwhile needs no patches. */
static void warn_of_patches(const struct space *space, const struct mapping *mapping,
			    struct error *error)
{
	if (error && space_word(space, space->runtime))
		observations_warn(space->observed, "%s may have been left half patched: %s",
				  mapping->plan->file->image->path, error->message);
	error_free(error);
}

void copy_renew(const struct space *space, struct mapping *mapping)
{
	const struct promotion *promotion = mapping->plan->promotion;
	struct error *refusal =
		promotion_check_patches(promotion, mapping->copy.start - mapping->bias);
	if (refusal) {
		observations_warn(space->observed, "%s keeps its earlier patches: %s",
				  mapping->plan->file->image->path, refusal->message);
		mapping->version = promotion->version;
		error_free(refusal);
		return;
	}
	warn_of_patches(space, mapping,
			write_copy(space, mapping) ? patch_text(space, mapping, PATCH_AGAIN)
						   : error_from_errno("cannot write its copy"));
}

void copy_disconnect(const struct space *space, struct mapping *mapping)
{
	warn_of_patches(space, mapping, patch_text(space, mapping, PATCH_UNDO));
}

static struct error *patch_or_undo(const struct space *space, struct mapping *mapping)
{
	struct error *error = patch_text(space, mapping, PATCH_FIRST);
	if (error && error->os_error)
		copy_disconnect(space, mapping);
	return error;
}

static void unmap_copy(struct injection *injection, struct mapping *mapping)
{
	AUTO(error_free) struct error *error = mapping->copy.end ? injection_open(injection) : NULL;
	if (mapping->copy.end && !error)
		INJECT(injection, SYS_munmap, mapping->copy.start,
		       mapping->copy.end - mapping->copy.start);
	mapping->copy = (struct range){ 0 };
}

bool copy_is_waiting(const struct space *space, const struct plan *plan, uint64_t bias)
{
	const struct mapping *closed = &space->closed;
	return closed->copy.end && closed->plan == plan && closed->bias == bias &&
	       closed->version == plan->promotion->version &&
	       closed->written_size == plan->promotion->code_size;
}

static struct error *provide_copy(struct injection *injection, struct mapping *mapping)
{
	struct space *space = injection->task->process->space;
	if (!copy_is_waiting(space, mapping->plan, mapping->bias)) {
		unmap_copy(injection, &space->closed);
		return map_copy(injection, mapping);
	}
	mapping->copy = space->closed.copy;
	mapping->version = space->closed.version;
	mapping->written_size = space->closed.written_size;
	space->closed.copy = (struct range){ 0 };
	return NULL;
}

struct error *copy_install(struct injection *injection, struct mapping *mapping)
{
	struct error *error = provide_copy(injection, mapping);
	if (!error)
		error = patch_or_undo(injection->task->process->space, mapping);
	if (error)
		unmap_copy(injection, mapping);
	return error;
}

void copy_retire(struct injection *injection, const struct mapping *mapping)
{
	struct mapping *closed = &injection->task->process->space->closed;
	unmap_copy(injection, closed);
	*closed = *mapping;
	closed->witnesses = NULL;
	if (closed->copy.end - closed->copy.start > LARGEST_KEPT)
		unmap_copy(injection, closed);
}

uint64_t copy_skip_relay(const struct space *space, const struct mapping *mapping, uint64_t ip)
{
	uint8_t bytes[JUMP_SIZE];
	struct insn jump;
	bool is_relay =
		mapping->copy.end &&
		range_holds(promotion_relay_room(mapping->plan->promotion, mapping->copy.start),
			    ip) &&
		space_read(space, ip, bytes, sizeof(bytes)) &&
		insn_decode(bytes, sizeof(bytes), ip, &jump);
	return is_relay && range_holds(mapping->copy, jump.target) ? jump.target : ip;
}

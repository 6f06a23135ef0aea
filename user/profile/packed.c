#include "profile/packed.h"

#include "base/packing.h"
#include "base/parallel.h"
#include "profile/shared_counts.h"

#include <string.h>

enum {
	KIND_MASK = 7,	/* For the kind of a point or a landmark, or the end of a block. */
	MOVES = 1 << 3, /* The place has another file or scope than the last. */
	FIRST_FLAG = 1 << 4,
	SECOND_FLAG = 1 << 5,
	THIRD_FLAG = 1 << 6,
	MOST_NUMBERS = 7, /* Of one item. */
};

/* The room for the bytes has been made beforehand. */
struct packer {
	uint8_t *at;
	uint32_t **files;
	struct place place;
	uint64_t vaddr;
};

static uint32_t file_number(uint32_t **files, uint32_t file)
{
	for (size_t i = arrlenu(*files); i-- > 0;)
		if ((*files)[i] == file)
			return i;
	arrput(*files, file);
	return arrlenu(*files) - 1;
}

/* Every item starts with these. */
static inline void pack_flags_and_place(struct packer *packer, unsigned int flags,
					struct place place)
{
	bool moves = place.file != packer->place.file || place.scope != packer->place.scope;
	*packer->at++ = flags | (moves ? MOVES : 0);
	if (moves) {
		pack_number(&packer->at, file_number(packer->files, place.file));
		pack_index(&packer->at, place.scope);
	}
	pack_near(&packer->at, place.line, packer->place.line);
	packer->place = place;
}

static inline void pack_address(struct packer *packer, uint64_t vaddr)
{
	pack_near(&packer->at, vaddr, packer->vaddr);
	packer->vaddr = vaddr;
}

/* Each part can be read alone. */
static inline struct packer begin_part(const struct proc *proc, size_t item_count, uint8_t **bytes,
				       uint32_t **files)
{
	return (struct packer){ pack_begin(bytes, MOST_NUMBERS * (item_count + 1)),
				files,
				{ NO_INDEX, proc->line, NO_INDEX },
				proc->vaddr };
}

static void pack_points(const struct proc *proc, uint8_t **bytes, uint32_t **files)
{
	struct packer packer = begin_part(proc, arrlenu(proc->points), bytes, files);
	pack_number(&packer.at, arrlenu(proc->points));
	FOR_EACH(point, proc->points) {
		pack_flags_and_place(&packer,
				     point->kind | (point->exceptional ? FIRST_FLAG : 0) |
					     (point->is_switch ? SECOND_FLAG : 0),
				     point->place);
		pack_address(&packer, point->vaddr);
		if (point->kind == POINT_ARM)
			pack_near(&packer.at, point->target, point->vaddr);
	}
	pack_end(*bytes, packer.at);
}

static void pack_rows(const struct proc *proc, uint8_t **bytes, uint32_t **files)
{
	struct packer packer = begin_part(proc, arrlenu(proc->rows), bytes, files);
	uint32_t point = 0;
	pack_number(&packer.at, arrlenu(proc->rows));
	FOR_EACH(row, proc->rows) {
		pack_flags_and_place(&packer, 0, row->place);
		pack_address(&packer, row->vaddr);
		pack_near(&packer.at, row->point, point);
		point = row->point;
	}
	pack_end(*bytes, packer.at);
}

static void pack_condition(uint8_t **at, struct condition condition)
{
	pack_number(at, condition_flags(condition));
	pack_near(at, condition.constant, 0);
	pack_near(at, condition.added, 0);
}

static void pack_evidence(const struct proc *proc, uint8_t **bytes, uint32_t **files)
{
	const struct evidence *evidence = &proc->evidence;
	struct packer packer = begin_part(
		proc, arrlenu(evidence->blocks) + arrlenu(evidence->landmarks), bytes, files);
	uint32_t point = 0;
	pack_number(&packer.at, arrlenu(evidence->blocks));
	pack_number(&packer.at, arrlenu(evidence->landmarks));
	FOR_EACH(block, evidence->blocks) {
		*packer.at++ = block->end | (block->is_landing_pad ? FIRST_FLAG : 0) |
			       (block->is_label ? SECOND_FLAG : 0) |
			       (block->begins_handler ? THIRD_FLAG : 0);
		pack_near(&packer.at, block->point, point);
		pack_index(&packer.at, block->next);
		pack_number(&packer.at, block->landmark_count);
		if (block->end == BLOCK_BRANCHES)
			pack_condition(&packer.at, block->condition);
		point = block->point;
	}
	FOR_EACH(landmark, evidence->landmarks) {
		pack_flags_and_place(&packer, landmark->kind, landmark->place);
		pack_number(&packer.at, landmark->offset);
		pack_number(&packer.at, landmark->column);
	}
	pack_end(*bytes, packer.at);
}

static size_t packed_size(const struct packed_code *packed)
{
	return sizeof(*packed) + packed->file_count * sizeof(uint32_t) + packed->size;
}

static bool is_plain(const struct proc *proc)
{
	FOR_EACH(point, proc->points)
		if (point->kind == POINT_MARKER || point->unmeasured)
			return false;
	return true;
}

void proc_pack(struct proc *proc)
{
	AUTO(arrfree) uint8_t *bytes = NULL;
	AUTO(arrfree) uint32_t *files = NULL;
	struct packed_code head = { .point_count = arrlenu(proc->points) };
	if (!is_plain(proc))
		return;
	pack_rows(proc, &bytes, &files);
	head.row_file_count = arrlenu(files);
	head.points_start = arrlenu(bytes);
	pack_points(proc, &bytes, &files);
	head.evidence_start = arrlenu(bytes);
	pack_evidence(proc, &bytes, &files);
	head.size = arrlenu(bytes);
	head.file_count = arrlenu(files);
	proc->packed = xmalloc(packed_size(&head));
	*proc->packed = head;
	for (uint32_t i = 0; i < head.file_count; i++)
		proc->packed->files[i] = files[i];
	memcpy(proc->packed->files + head.file_count, bytes, head.size);
	proc_view_release(proc);
}

struct unpacker {
	const uint8_t *at;
	const uint32_t *files;
	struct place place;
	uint64_t vaddr;
};

static struct unpacker unpacker_at(const struct proc *proc, uint32_t start)
{
	const struct packed_code *packed = proc->packed;
	return (struct unpacker){ (const uint8_t *)(packed->files + packed->file_count) + start,
				  packed->files,
				  { NO_INDEX, proc->line, NO_INDEX },
				  proc->vaddr };
}

/* Returns the flags. */
static inline unsigned int unpack_place(struct unpacker *unpacker)
{
	unsigned int flags = *unpacker->at++;
	if (flags & MOVES) {
		unpacker->place.file = unpacker->files[unpack_number(&unpacker->at)];
		unpacker->place.scope = unpack_index(&unpacker->at);
	}
	unpacker->place.line = unpack_near(&unpacker->at, unpacker->place.line);
	return flags;
}

static void unpack_points(struct proc *proc)
{
	struct unpacker from = unpacker_at(proc, proc->packed->points_start);
	size_t count = unpack_number(&from.at);
	arrsetlen(proc->points, count);
	FOR_EACH(point, proc->points) {
		unsigned int flags = unpack_place(&from);
		from.vaddr = unpack_near(&from.at, from.vaddr);
		*point = (struct point){ .kind = flags & KIND_MASK,
					 .exceptional = flags & FIRST_FLAG,
					 .is_switch = flags & SECOND_FLAG,
					 .vaddr = from.vaddr,
					 .place = from.place };
		if (point->kind == POINT_ARM)
			point->target = unpack_near(&from.at, point->vaddr);
	}
}

static void unpack_rows(struct proc *proc)
{
	struct unpacker from = unpacker_at(proc, 0);
	size_t count = unpack_number(&from.at);
	uint32_t point = 0;
	arrsetlen(proc->rows, count);
	FOR_EACH(row, proc->rows) {
		unpack_place(&from);
		from.vaddr = unpack_near(&from.at, from.vaddr);
		point = unpack_near(&from.at, point);
		*row = (struct row){ from.vaddr, point, from.place };
	}
}

static struct condition unpack_condition(struct unpacker *from)
{
	struct condition condition = condition_with_flags(unpack_number(&from->at));
	condition.constant = (int32_t)unpack_near(&from->at, 0);
	condition.added = (int32_t)unpack_near(&from->at, 0);
	return condition;
}

static void unpack_evidence(struct proc *proc)
{
	struct unpacker from = unpacker_at(proc, proc->packed->evidence_start);
	size_t block_count = unpack_number(&from.at), landmark_count = unpack_number(&from.at);
	struct code_block last = { 0 };
	arrsetlen(proc->evidence.blocks, block_count);
	arrsetlen(proc->evidence.landmarks, landmark_count);
	FOR_EACH(block, proc->evidence.blocks) {
		unsigned int flags = *from.at++;
		last.end = flags & KIND_MASK;
		last.is_landing_pad = flags & FIRST_FLAG;
		last.is_label = flags & SECOND_FLAG;
		last.begins_handler = flags & THIRD_FLAG;
		last.point = unpack_near(&from.at, last.point);
		last.next = unpack_index(&from.at);
		last.first_landmark += last.landmark_count;
		last.landmark_count = unpack_number(&from.at);
		*block = last;
		if (block->end == BLOCK_BRANCHES)
			block->condition = unpack_condition(&from);
	}
	FOR_EACH(landmark, proc->evidence.landmarks) {
		landmark->kind = unpack_place(&from) & KIND_MASK;
		landmark->place = from.place;
		landmark->offset = unpack_number(&from.at);
		landmark->column = unpack_number(&from.at);
	}
}

static void unpack_parts(struct proc *proc, unsigned int parts)
{
	if (parts & PART_POINTS)
		unpack_points(proc);
	if (parts & PART_ROWS)
		unpack_rows(proc);
	if (parts & PART_EVIDENCE)
		unpack_evidence(proc);
}

void proc_unpack(struct proc *proc)
{
	if (!proc->packed)
		return;
	unpack_parts(proc, PART_POINTS | PART_ROWS | PART_EVIDENCE);
	free(TAKE(proc->packed));
}

static void unpack_item(void *proc)
{
	proc_unpack(proc);
}

void profile_unpack_procs(struct profile *profile)
{
	PARALLEL_EACH(profile->procs, unpack_item);
}

void profile_unpack(struct profile *profile)
{
	profile_unpack_procs(profile);
	profile_unshare(profile);
}

const struct proc *proc_view(const struct proc *proc, unsigned int parts, struct proc *room)
{
	if (!proc->packed)
		return proc;
	struct proc view = *proc;
	view.viewed = proc;
	view.points = room->points;
	view.rows = room->rows;
	view.evidence.blocks = room->evidence.blocks;
	view.evidence.landmarks = room->evidence.landmarks;
	*room = view;
	unpack_parts(room, parts);
	return room;
}

void proc_view_release(struct proc *room)
{
	arrfree(room->points);
	arrfree(room->rows);
	arrfree(room->evidence.blocks);
	arrfree(room->evidence.landmarks);
}

struct packed_code *packed_copy(const struct packed_code *packed)
{
	return packed ? memcpy(xmalloc(packed_size(packed)), packed, packed_size(packed)) : NULL;
}

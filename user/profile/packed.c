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
};

struct packer {
	uint8_t *bytes;
	uint32_t *files;
	struct place place;
	uint64_t vaddr;
};

static uint32_t file_number(struct packer *packer, uint32_t file)
{
	for (size_t i = arrlenu(packer->files); i-- > 0;)
		if (packer->files[i] == file)
			return i;
	arrput(packer->files, file);
	return arrlenu(packer->files) - 1;
}

/* Every item starts with these. */
static void pack_flags_and_place(struct packer *packer, unsigned int flags, struct place place)
{
	bool moves = place.file != packer->place.file || place.scope != packer->place.scope;
	pack_number(&packer->bytes, flags | (moves ? MOVES : 0));
	if (moves) {
		pack_number(&packer->bytes, file_number(packer, place.file));
		pack_index(&packer->bytes, place.scope);
	}
	pack_near(&packer->bytes, place.line, packer->place.line);
	packer->place = place;
}

static void pack_address(struct packer *packer, uint64_t vaddr)
{
	pack_near(&packer->bytes, vaddr, packer->vaddr);
	packer->vaddr = vaddr;
}

/* Each part can be read alone. Returns where it starts. */
static uint32_t begin_part(struct packer *packer, const struct proc *proc, size_t count)
{
	uint32_t start = arrlenu(packer->bytes);
	packer->place = (struct place){ NO_INDEX, proc->line, NO_INDEX };
	packer->vaddr = proc->vaddr;
	pack_number(&packer->bytes, count);
	return start;
}

static void pack_points(struct packer *packer, const struct point *points)
{
	FOR_EACH(point, points) {
		pack_flags_and_place(packer,
				     point->kind | (point->exceptional ? FIRST_FLAG : 0) |
					     (point->is_switch ? SECOND_FLAG : 0),
				     point->place);
		pack_address(packer, point->vaddr);
		if (point->kind == POINT_ARM)
			pack_near(&packer->bytes, point->target, point->vaddr);
	}
}

static void pack_rows(struct packer *packer, const struct row *rows)
{
	FOR_EACH(row, rows) {
		pack_flags_and_place(packer, 0, row->place);
		pack_address(packer, row->vaddr);
		pack_near(&packer->bytes, row->point, row == rows ? 0 : row[-1].point);
	}
}

static void pack_evidence(struct packer *packer, const struct evidence *evidence)
{
	pack_number(&packer->bytes, arrlenu(evidence->landmarks));
	FOR_EACH(block, evidence->blocks) {
		pack_number(&packer->bytes, block->end | (block->is_landing_pad ? FIRST_FLAG : 0) |
						    (block->is_label ? SECOND_FLAG : 0));
		pack_near(&packer->bytes, block->point,
			  block == evidence->blocks ? 0 : block[-1].point);
		pack_index(&packer->bytes, block->next);
		pack_number(&packer->bytes, block->landmark_count);
	}
	FOR_EACH(landmark, evidence->landmarks) {
		pack_flags_and_place(packer, landmark->kind, landmark->place);
		pack_number(&packer->bytes, landmark->offset);
		pack_number(&packer->bytes, landmark->column);
	}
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
	struct packer packer = { 0 };
	struct packed_code head = { .point_count = arrlenu(proc->points) };
	if (!is_plain(proc))
		return;
	arrsetcap(packer.bytes, sizeof(struct point) * head.point_count);
	begin_part(&packer, proc, arrlenu(proc->rows));
	pack_rows(&packer, proc->rows);
	head.row_file_count = arrlenu(packer.files);
	head.points_start = begin_part(&packer, proc, arrlenu(proc->points));
	pack_points(&packer, proc->points);
	head.evidence_start = begin_part(&packer, proc, arrlenu(proc->evidence.blocks));
	pack_evidence(&packer, &proc->evidence);
	head.size = arrlenu(packer.bytes);
	head.file_count = arrlenu(packer.files);
	proc->packed = xmalloc(packed_size(&head));
	*proc->packed = head;
	for (uint32_t i = 0; i < head.file_count; i++)
		proc->packed->files[i] = packer.files[i];
	memcpy(proc->packed->files + head.file_count, packer.bytes, head.size);
	arrfree(packer.bytes);
	arrfree(packer.files);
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
	unsigned int flags = unpack_number(&unpacker->at);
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

static void unpack_evidence(struct proc *proc)
{
	struct unpacker from = unpacker_at(proc, proc->packed->evidence_start);
	size_t block_count = unpack_number(&from.at), landmark_count = unpack_number(&from.at);
	struct code_block last = { 0 };
	arrsetlen(proc->evidence.blocks, block_count);
	arrsetlen(proc->evidence.landmarks, landmark_count);
	FOR_EACH(block, proc->evidence.blocks) {
		unsigned int flags = unpack_number(&from.at);
		last.end = flags & KIND_MASK;
		last.is_landing_pad = flags & FIRST_FLAG;
		last.is_label = flags & SECOND_FLAG;
		last.point = unpack_near(&from.at, last.point);
		last.next = unpack_index(&from.at);
		last.first_landmark += last.landmark_count;
		last.landmark_count = unpack_number(&from.at);
		*block = last;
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

/* The extension's section of evidence: each procedure's blocks, landmarks and tables. */
#include "profile/extension_reader.h"
#include "profile/format.h"

static void read_landmarks(struct reader *reader, const struct proc *proc, struct place *last)
{
	struct place place = *last;
	uint32_t offset = 0;
	FOR_COUNTED(reader) {
		unsigned flags = cursor_num(reader->in, UINT32_MAX),
			 kind = flags & LANDMARK_KIND_MASK;
		if (kind > LANDMARK_VECTOR)
			cursor_fail(reader->in, "a landmark is of an unknown kind");
		offset += cursor_num(reader->in, UINT32_MAX);
		if (flags & LANDMARK_MOVES) {
			place.file = read_file(reader);
			place.scope = read_optional_index(reader, arrlenu(proc->scopes));
		}
		place.line += cursor_signed(reader->in);
		uint16_t column = cursor_num(reader->in, UINT16_MAX);
		arrput(reader->landmarks,
		       ((struct landmark){
			       { place.file, place.line, place.scope }, offset, column, kind }));
	}
	*last = place;
}

static void read_block(struct reader *reader, struct proc *proc, uint32_t point, struct place *last)
{
	struct evidence *evidence = &proc->evidence;
	unsigned flags = cursor_num(reader->in, UINT32_MAX);
	struct code_block block = { .point = point,
				    .next = NO_INDEX,
				    .first_landmark = arrlenu(reader->landmarks),
				    .end = flags & BLOCK_END_MASK,
				    .is_landing_pad = flags & BLOCK_LANDING_PAD,
				    .is_label = flags & BLOCK_LABEL };
	if (block.end > BLOCK_JUMPS_TO_LABEL)
		cursor_fail(reader->in, "a block ends in an unknown way");
	if (block.end == BLOCK_GOES_ON || block.end == BLOCK_CALLS)
		block.next = arrlenu(evidence->blocks) + cursor_signed(reader->in);
	read_landmarks(reader, proc, last);
	block.landmark_count = arrlenu(reader->landmarks) - block.first_landmark;
	arrput(evidence->blocks, block);
}

static void read_blocks(struct reader *reader, struct proc *proc)
{
	struct place last = NO_PLACE;
	arrclear(reader->landmarks);
	for (uint32_t i = 0; i < arrlenu(proc->points) && !reader->in->problem; i++)
		if (proc->points[i].kind == POINT_BLOCK)
			read_block(reader, proc, i, &last);
	arrappend(proc->evidence.landmarks, reader->landmarks);
	FOR_EACH(block, proc->evidence.blocks)
		if ((block->end == BLOCK_GOES_ON || block->end == BLOCK_CALLS) &&
		    block->next >= arrlenu(proc->evidence.blocks))
			cursor_fail(reader->in, "a block leads to no block");
}

static void read_tables(struct reader *reader, struct evidence *evidence)
{
	struct table_entry entry = { 0 };
	FOR_COUNTED(reader) {
		entry.block += cursor_num(reader->in, arrlenu(evidence->blocks) - entry.block);
		entry.target = read_optional_index(reader, arrlenu(evidence->blocks));
		arrput(evidence->table_entries, entry);
	}
}

void read_evidence(struct reader *reader)
{
	uint32_t index, earliest = 0;
	while (cursor_left(reader->in) &&
	       read_index(reader, arrlenu(reader->profile->procs), &index)) {
		struct proc *proc = &reader->profile->procs[index];
		if (index < earliest)
			return cursor_fail(reader->in, "the evidence is out of order");
		earliest = index + 1;
		unsigned flags = cursor_num(reader->in, UINT32_MAX);
		proc->is_artificial = flags & EVIDENCE_ARTIFICIAL;
		proc->evidence.marks_statements = flags & EVIDENCE_MARKS_STATEMENTS;
		proc->evidence.is_whole_object = flags & EVIDENCE_WHOLE_OBJECT;
		proc->evidence.is_unoptimised = flags & EVIDENCE_UNOPTIMISED;
		FOR_COUNTED(reader)
			arrput(proc->evidence.aliases, read_name(reader));
		FOR_EACH(scope, proc->scopes) {
			uint32_t number = cursor_num(reader->in, 2 * UINT16_MAX + 1);
			scope->call_column = number / 2;
			scope->is_artificial = number % 2;
		}
		read_blocks(reader, proc);
		read_tables(reader, &proc->evidence);
	}
}

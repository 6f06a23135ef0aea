/* The extension's sections of evidence: blocks, landmarks, tables, conditions and comparisons. */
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

static struct condition read_condition(struct cursor *in)
{
	struct condition condition = condition_with_flags(cursor_num(in, UINT32_MAX));
	if (condition.relation > RELATION_UNKNOWN)
		cursor_fail(in, "a jump has a condition of an unknown kind");
	if (relation_has_constant(condition.relation)) {
		condition.constant = (int32_t)cursor_signed(in);
		condition.added = (int32_t)cursor_signed(in);
	}
	return condition;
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
				    .is_label = flags & BLOCK_LABEL,
				    .begins_handler = flags & BLOCK_BEGINS_HANDLER,
				    .condition.relation = RELATION_UNKNOWN };
	if (block.end > BLOCK_JUMPS_TO_LABEL)
		cursor_fail(reader->in, "a block ends in an unknown way");
	if (flags & BLOCK_CONDITION)
		block.condition = read_condition(reader->in);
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

void read_comparisons(struct reader *reader)
{
	struct profile *profile = reader->profile;
	uint32_t index;
	while (cursor_left(reader->in) && read_index(reader, arrlenu(profile->procs), &index)) {
		struct comparison comparison = { .block = cursor_num(reader->in, UINT32_MAX) };
		comparison.offset = cursor_num(reader->in, UINT32_MAX);
		comparison.relation = cursor_num(reader->in, RELATION_IN_ASKED_BIN);
		if (comparison.relation > RELATION_BELOW_CONSTANT &&
		    !comparison_is_bin(&comparison))
			return cursor_fail(reader->in,
					   "a comparison has a relation that only a jump may have");
		comparison.constant = (int32_t)cursor_signed(reader->in);
		for (int i = 0; profile->coverage == COVERAGE_STATIC && i < 2; i++)
			comparison.counts[i] = cursor_num(reader->in, COUNT_MAX);
		arrput(profile->procs[index].comparisons, comparison);
	}
}

void read_outcomes(struct reader *reader)
{
	struct profile *profile = reader->profile;
	size_t owners = profile->coverage == COVERAGE_DYNAMIC ? arrlenu(profile->contexts) : 0;
	uint32_t index, outcome;
	while (cursor_left(reader->in) && read_index(reader, owners, &index)) {
		struct context *context = &profile->contexts[index];
		const struct proc *proc = &profile->procs[context->proc];
		if (!read_index(reader, 2 * arrlenu(proc->comparisons), &outcome))
			return;
		struct count count = { outcome_point(proc, 0, false) + outcome,
				       cursor_num(reader->in, COUNT_MAX) };
		if (!count.value ||
		    (arrlenu(context->counts) && arrlast(context->counts).point >= count.point))
			return cursor_fail(reader->in, "an outcome is empty or out of order");
		arrput(context->counts, count);
	}
}

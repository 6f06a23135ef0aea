/* The sections are built in memory first, since the strings that they name come before them. */
#include "profile/extension.h"
#include "profile/format.h"
#include "profile/limits.h"
#include "profile/packed.h"
#include "profile/shared_counts.h"

#include <string.h>

/* The latest entry for a text in the list of strings. */
struct string_entry {
	const char *key; /* Compared as a pointer: a profile holds each text once. */
	uint32_t number;
	uint32_t uses;
};

struct writer {
	const struct profile *profile;
	struct encoder *out; /* The section in progress. */
	const char **strings;
	struct string_entry *entries;
	uint64_t vaddr; /* Addresses and lines are written as the change from the last. */
	uint32_t line;
	struct proc *room; /* For a packed one. */
};

/* NO_INDEX becomes 0. */
static void put_index(struct writer *writer, uint32_t index)
{
	put_num(writer->out, (uint32_t)(index + 1));
}

/* A long string is listed again after many uses, which keeps the names within their limit. */
static uint32_t use_string(struct writer *writer, const char *text)
{
	struct string_entry entry = hmgets(writer->entries, text);
	if (!entry.number || (entry.uses == TEXT_PER_BYTE && strlen(text) > TEXT_PER_BYTE)) {
		arrput(writer->strings, text);
		entry = (struct string_entry){ text, arrlenu(writer->strings), 0 };
	}
	entry.uses++;
	hmputs(writer->entries, entry);
	return entry.number;
}

static void put_name(struct writer *writer, const char *text)
{
	put_num(writer->out, text ? use_string(writer, text) : 0);
}

/* Points, rows and landmarks are many, so room is made for all the numbers of one at once. */
static inline uint8_t *begin_item(struct writer *writer)
{
	enum {
		MOST_NUMBERS = 8
	};
	return encoder_begin(writer->out, (size_t)MOST_NUMBERS * LONGEST_NUM);
}

static inline uint8_t *encode_index(uint8_t *at, uint32_t index)
{
	return encode_number(at, (uint32_t)(index + 1));
}

static inline uint8_t *encode_address(struct writer *writer, uint8_t *at, uint64_t vaddr)
{
	uint64_t change = vaddr - writer->vaddr;
	writer->vaddr = vaddr;
	return encode_signed(at, change);
}

static inline uint8_t *encode_place(struct writer *writer, uint8_t *at, struct place place)
{
	uint64_t change = (uint64_t)place.line - writer->line;
	writer->line = place.line;
	return encode_index(encode_signed(encode_index(at, place.file), change), place.scope);
}

static void put_address(struct writer *writer, uint64_t vaddr)
{
	encoder_end_at(writer->out, encode_address(writer, begin_item(writer), vaddr));
}

static void put_place(struct writer *writer, struct place place)
{
	encoder_end_at(writer->out, encode_place(writer, begin_item(writer), place));
}

static void put_strings(struct writer *writer)
{
	put_num(writer->out, arrlenu(writer->strings));
	FOR_EACH(text, writer->strings)
		put_string(writer->out, *text);
}

static void put_run(struct writer *writer)
{
	const struct profile *profile = writer->profile;
	put_num(writer->out, profile->coverage);
	put_num(writer->out, profile->max_stack_bytes);
	put_num(writer->out, profile->ticks_per_second);
	put_num(writer->out, arrlenu(profile->warnings));
	FOR_EACH(warning, profile->warnings)
		put_name(writer, *warning);
}

static void put_objects(struct writer *writer)
{
	put_num(writer->out, arrlenu(writer->profile->objects));
	FOR_EACH(object, writer->profile->objects) {
		put_name(writer, object->path);
		put_name(writer, object->build_id);
	}
}

static void put_files(struct writer *writer)
{
	put_num(writer->out, arrlenu(writer->profile->files));
	FOR_EACH(file, writer->profile->files) {
		put_name(writer, file->path);
		put_signed(writer->out, file->built_at);
		put_name(writer, file->md5);
	}
}

static void put_scopes(struct writer *writer, const struct proc *proc)
{
	put_num(writer->out, arrlenu(proc->scopes));
	FOR_EACH(scope, proc->scopes) {
		put_name(writer, scope->name);
		put_index(writer, scope->file);
		put_num(writer->out, scope->line);
		put_place(writer, scope->call);
	}
}

static void put_points(struct writer *writer, const struct proc *proc)
{
	put_num(writer->out, arrlenu(proc->points));
	FOR_EACH(point, proc->points) {
		uint8_t *at =
			encode_number(begin_item(writer),
				      point->kind | (point->unmeasured ? POINT_UNMEASURED : 0) |
					      (point->exceptional ? POINT_EXCEPTIONAL : 0) |
					      (point->is_switch ? POINT_SWITCH : 0));
		at = encode_address(writer, at, point->vaddr);
		if (point->kind == POINT_ARM)
			at = encode_signed(at, point->target - point->vaddr);
		if (point->kind == POINT_MARKER)
			at = encode_number(at, point->name ? use_string(writer, point->name) : 0);
		encoder_end_at(writer->out, encode_place(writer, at, point->place));
	}
}

static void put_rows(struct writer *writer, const struct proc *proc)
{
	uint32_t point = 0;
	put_num(writer->out, arrlenu(proc->rows));
	FOR_EACH(row, proc->rows) {
		uint8_t *at = encode_signed(begin_item(writer), (uint64_t)row->point - point);
		at = encode_address(writer, at, row->vaddr);
		encoder_end_at(writer->out, encode_place(writer, at, row->place));
		point = row->point;
	}
}

static void put_sites(struct writer *writer, const struct proc *proc)
{
	FOR_EACH(site, proc->sites) {
		put_num(writer->out, site->kind);
		put_index(writer, site->callee);
		put_address(writer, site->vaddr);
		put_place(writer, site->place);
	}
}

static void put_procs(struct writer *writer)
{
	FOR_EACH(proc, writer->profile->procs) {
		put_num(writer->out, (proc->unmeasured ? PROC_UNMEASURED : 0) |
					     (proc->mercury.module ? PROC_FROM_MERCURY : 0));
		put_index(writer, proc->object);
		put_index(writer, proc->file);
		put_address(writer, proc->vaddr);
		put_num(writer->out, proc->frame_size);
		put_scopes(writer, proc);
		const struct proc *whole = proc_view(proc, PART_POINTS | PART_ROWS, writer->room);
		put_points(writer, whole);
		put_rows(writer, whole);
		put_sites(writer, proc);
	}
}

static void put_reached(struct writer *writer)
{
	if (writer->profile->coverage != COVERAGE_ONCE)
		return;
	FOR_EACH(proc, writer->profile->procs) {
		put_byte(writer->out, proc->calls > 0);
		if (proc->packed)
			put_zeros(writer->out, proc->packed->point_count);
		FOR_EACH(point, proc->points)
			put_byte(writer->out, point->count > 0);
	}
}

static void put_cuts_of(struct writer *writer, size_t owner, const struct cut *cuts)
{
	FOR_EACH(cut, cuts) {
		put_num(writer->out, owner);
		put_num(writer->out, cut->point);
		put_address(writer, cut->vaddr);
		put_signed(writer->out, cut->count);
	}
}

static void put_cuts(struct writer *writer)
{
	const struct profile *profile = writer->profile;
	if (profile->coverage == COVERAGE_DYNAMIC)
		FOR_EACH(context, profile->contexts)
			put_cuts_of(writer, context - profile->contexts, context->cuts);
	else
		FOR_EACH(proc, profile->procs)
			put_cuts_of(writer, proc - profile->procs, proc->cuts);
}

static void put_labels(struct writer *writer)
{
	const struct profile *profile = writer->profile;
	if (!arrlenu(profile->labels))
		return;
	put_num(writer->out, arrlenu(profile->labels));
	FOR_EACH(label, profile->labels)
		put_name(writer, *label);
	FOR_EACH(context, profile->contexts)
		if (context->parent == ROOT_CONTEXT)
			put_index(writer, context->label);
}

static void put_tests(struct writer *writer)
{
	const struct profile *profile = writer->profile;
	if (!profile->tests)
		return;
	put_num(writer->out, arrlenu(profile->tests) - 1);
	for (const struct test *test = profile->tests + 1; test <= &arrlast(profile->tests);
	     test++) {
		put_num(writer->out, test->role | (test->is_merged ? TEST_MERGED : 0));
		put_num(writer->out, test->parent);
		put_name(writer, test->name);
		put_name(writer, test->framework);
		put_name(writer, test->symbol);
		put_name(writer, test->pattern);
	}
	FOR_EACH(context, profile->contexts)
		if (context->parent == ROOT_CONTEXT)
			put_num(writer->out, context->test);
}

static void put_costs(struct writer *writer, bool untraced)
{
	FOR_EACH(context, writer->profile->contexts) {
		FOR_EACH(cost, context->costs) {
			if (cost->is_untraced != untraced)
				continue;
			put_num(writer->out, context - writer->profile->contexts);
			put_num(writer->out, cost->event);
			put_address(writer, cost->vaddr);
			put_num(writer->out, cost->value);
		}
	}
}

static void put_events(struct writer *writer)
{
	const struct profile *profile = writer->profile;
	if (!arrlenu(profile->events))
		return;
	put_num(writer->out, arrlenu(profile->events));
	FOR_EACH(event, profile->events) {
		put_name(writer, event->name);
		put_num(writer->out, event->period);
		put_num(writer->out, event->instrumentation);
	}
	put_costs(writer, false);
}

static void put_untraced(struct writer *writer)
{
	put_costs(writer, true);
}

static void put_depths(struct writer *writer)
{
	if (!writer->profile->max_stack_bytes)
		return;
	FOR_EACH(context, writer->profile->contexts)
		put_num(writer->out, context->stack_bytes);
}

static void put_crashes(struct writer *writer)
{
	FOR_EACH(crash, writer->profile->crashes) {
		put_num(writer->out, crash->signal);
		put_num(writer->out, crash->context);
		put_address(writer, crash->vaddr);
		put_place(writer, crash->place);
	}
}

static void put_landmark(struct writer *writer, const struct landmark *landmark,
			 struct landmark *last)
{
	bool moves = landmark->place.file != last->place.file ||
		     landmark->place.scope != last->place.scope;
	uint8_t *at =
		encode_number(begin_item(writer), landmark->kind | (moves ? LANDMARK_MOVES : 0));
	at = encode_number(at, landmark->offset - last->offset);
	if (moves)
		at = encode_index(encode_index(at, landmark->place.file), landmark->place.scope);
	at = encode_signed(at, (uint64_t)landmark->place.line - last->place.line);
	encoder_end_at(writer->out, encode_number(at, landmark->column));
	*last = *landmark;
}

static void put_condition(struct encoder *out, struct condition condition)
{
	put_num(out, condition_flags(condition));
	if (!relation_has_constant(condition.relation))
		return;
	put_signed(out, condition.constant);
	put_signed(out, condition.added);
}

static void put_blocks(struct writer *writer, const struct evidence *evidence)
{
	struct landmark last = { .place = NO_PLACE };
	FOR_EACH(block, evidence->blocks) {
		bool has_condition = block->end == BLOCK_BRANCHES &&
				     block->condition.relation != RELATION_UNKNOWN;
		put_num(writer->out, block->end | (block->is_landing_pad ? BLOCK_LANDING_PAD : 0) |
					     (block->is_label ? BLOCK_LABEL : 0) |
					     (block->begins_handler ? BLOCK_BEGINS_HANDLER : 0) |
					     (has_condition ? BLOCK_CONDITION : 0));
		if (has_condition)
			put_condition(writer->out, block->condition);
		if (block->end == BLOCK_GOES_ON || block->end == BLOCK_CALLS)
			put_signed(writer->out, (uint64_t)block->next - (block - evidence->blocks));
		put_num(writer->out, block->landmark_count);
		last.offset = 0;
		for (uint32_t i = 0; i < block->landmark_count; i++)
			put_landmark(writer, &evidence->landmarks[block->first_landmark + i],
				     &last);
	}
}

static void put_evidence(struct writer *writer)
{
	FOR_EACH(proc, writer->profile->procs) {
		const struct evidence *evidence =
			&proc_view(proc, PART_EVIDENCE, writer->room)->evidence;
		if (!arrlenu(evidence->blocks))
			continue;
		put_num(writer->out, proc - writer->profile->procs);
		put_num(writer->out,
			(proc->is_artificial ? EVIDENCE_ARTIFICIAL : 0) |
				(evidence->is_whole_object ? EVIDENCE_WHOLE_OBJECT : 0) |
				(evidence->is_unoptimised ? EVIDENCE_UNOPTIMISED : 0) |
				(evidence->marks_statements ? EVIDENCE_MARKS_STATEMENTS : 0));
		put_num(writer->out, arrlenu(evidence->aliases));
		FOR_EACH(alias, evidence->aliases)
			put_name(writer, *alias);
		FOR_EACH(scope, proc->scopes)
			put_num(writer->out, 2 * scope->call_column + scope->is_artificial);
		put_blocks(writer, evidence);
		put_num(writer->out, arrlenu(evidence->table_entries));
		FOR_EACH(entry, evidence->table_entries) {
			put_num(writer->out,
				entry->block -
					(entry > evidence->table_entries ? entry[-1].block : 0));
			put_index(writer, entry->target);
		}
	}
}

static void put_dropped(struct writer *writer)
{
	FOR_EACH(function, writer->profile->dropped) {
		put_name(writer, function->name);
		put_num(writer->out, function->file);
		put_num(writer->out, function->line);
	}
}

static void put_comparisons(struct writer *writer)
{
	FOR_EACH(proc, writer->profile->procs) {
		FOR_EACH(comparison, proc->comparisons) {
			put_num(writer->out, proc - writer->profile->procs);
			put_num(writer->out, comparison->block);
			put_num(writer->out, comparison->offset);
			put_num(writer->out, comparison->relation);
			put_signed(writer->out, comparison->constant);
			for (int i = 0; writer->profile->coverage == COVERAGE_STATIC && i < 2; i++)
				put_num(writer->out, comparison->counts[i]);
		}
	}
}

static void put_outcomes(struct writer *writer)
{
	const struct profile *profile = writer->profile;
	FOR_EACH(context, profile->contexts) {
		const struct proc *proc = &profile->procs[context->proc];
		FOR_EACH(count, proc->comparisons ? context_counts(profile, context) : NULL) {
			if (!is_outcome(proc, count->point))
				continue;
			put_num(writer->out, context - profile->contexts);
			put_num(writer->out, count->point - outcome_point(proc, 0, false));
			put_num(writer->out, count->value);
		}
	}
}

static void put_named(struct writer *writer)
{
	FOR_EACH(object, writer->profile->objects)
		if (object->is_named)
			put_num(writer->out, object - writer->profile->objects);
}

static void put_backends(struct writer *writer)
{
	FOR_EACH(backend, writer->profile->backends)
		put_name(writer, *backend);
}

static void (*const section_writers[SECTION_LIMIT])(struct writer *) = {
	[SECTION_STRINGS] = put_strings,   [SECTION_RUN] = put_run,
	[SECTION_OBJECTS] = put_objects,   [SECTION_FILES] = put_files,
	[SECTION_PROCS] = put_procs,	   [SECTION_REACHED] = put_reached,
	[SECTION_CUTS] = put_cuts,	   [SECTION_LABELS] = put_labels,
	[SECTION_EVENTS] = put_events,	   [SECTION_CRASHES] = put_crashes,
	[SECTION_UNTRACED] = put_untraced, [SECTION_DEPTHS] = put_depths,
	[SECTION_EVIDENCE] = put_evidence, [SECTION_DROPPED] = put_dropped,
	[SECTION_NAMED] = put_named,	   [SECTION_BACKENDS] = put_backends,
	[SECTION_TESTS] = put_tests,	   [SECTION_COMPARISONS] = put_comparisons,
	[SECTION_OUTCOMES] = put_outcomes,
};

void extension_make(const struct profile *profile, struct encoder *sections)
{
	struct proc room = { 0 };
	struct writer writer = { .profile = profile };
	for (int id = SECTION_LIMIT - 1; id >= SECTION_STRINGS; id--) {
		writer = (struct writer){ profile, &sections[id], writer.strings, writer.entries,
					  .room = &room };
		if (section_writers[id])
			section_writers[id](&writer);
	}
	proc_view_release(&room);
	arrfree(writer.strings);
	hmfree(writer.entries);
}

static void put_sections(struct encoder *sections, struct encoder *encoder)
{
	for (int id = SECTION_STRINGS; id < SECTION_LIMIT; id++) {
		if (sections[id].used) {
			put_num(encoder, id);
			put_num(encoder, sections[id].used);
			encoder_write(encoder, sections[id].buffer, sections[id].used);
		}
		encoder_release(&sections[id]);
	}
}

void extension_write(struct encoder *sections, struct encoder *encoder)
{
	uint64_t offset = encoder->flushed + encoder->used;
	put_bytes(encoder, EXTENSION_MAGIC, sizeof(EXTENSION_MAGIC) - 1);
	put_num(encoder, EXTENSION_VERSION);
	put_sections(sections, encoder);
	put_fixed(encoder, offset);
	encoder_flush(encoder);
	put_fixed(encoder, encoder->checksum);
	put_bytes(encoder, FOOTER_MAGIC, sizeof(FOOTER_MAGIC) - 1);
	encoder_flush(encoder);
}

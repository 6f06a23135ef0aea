/*
 * Within a copy, a line counts as its busiest instruction. Code that is inlined into a line only
 * says that it ran. In optimised code, a line of which a copy has nothing is open, unless the
 * statements around it prove that it ran.
 */
#include "statements/rust.h"

#include <sys/param.h>

struct rust_counter {
	const struct rust_catalog *rust;
	const struct proc *proc;
	struct count_options options;
	struct proc_counts *counts;
	struct sighting *sightings;
	bool always_returned;
};

static uint32_t file_of_copy(const struct proc *proc, uint32_t scope)
{
	return scope == NO_INDEX ? proc->file : proc->scopes[scope].file;
}

/* Testing an arm's pattern is the work of its `match`, and not the arm's. */
static uint32_t line_that_runs(const struct rust_source *source, uint32_t line, uint32_t column)
{
	uint32_t token = rust_token_at(source, line, column);
	uint32_t index = token == NO_INDEX ? NO_INDEX : source->token_decisions[token];
	return index != NO_INDEX && source->decisions[index].kind == RUST_MATCH &&
			       source->decisions[index].outcomes &&
			       source->decisions[index].outcomes[0].line <= line
		       ? source->tokens[source->decisions[index].token].line
		       : line;
}

/* All that an optimiser leaves of a line that ran may be a failed check's panic, or a rare drop. */
static bool is_telling(const struct rust_counter *counter, const struct rust_source *source,
		       const struct sighting *sighting)
{
	struct rust_line line = rust_line_at(source, sighting->place.line);
	return sighting->count || !rust_is_optimised(counter->rust, counter->proc) ||
	       (line.role != RUST_LAST_BRACE && (!sighting->stops || line.panics));
}

static void add_sightings(struct rust_counter *counter, struct sighting sighting, uint32_t column)
{
	const struct proc *proc = counter->proc;
	for (;;) {
		struct place place = sighting.place;
		const struct rust_file *file = rust_file_of(counter->rust, place.file);
		if (file && place.line &&
		    rust_file_of(counter->rust, file_of_copy(proc, place.scope))) {
			sighting.place.file = file - counter->rust->files;
			sighting.place.line = line_that_runs(file->source, place.line, column);
			if (is_telling(counter, file->source, &sighting))
				arrput(counter->sightings, sighting);
		}
		if (place.scope == NO_INDEX)
			return;
		sighting.place = proc->scopes[place.scope].call;
		sighting.is_inlined = true;
		sighting.is_call = false;
		column = proc->scopes[place.scope].call_column;
	}
}

static void find_sightings(struct rust_counter *counter, const struct code_block *block)
{
	const struct proc *proc = counter->proc;
	const struct point *point = &proc->points[block->point];
	if (point->exceptional && !counter->options.keep_exceptional)
		return;
	for (uint32_t i = 0; i < block->landmark_count; i++) {
		const struct landmark *landmark =
			&proc->evidence.landmarks[block->first_landmark + i];
		uint64_t vaddr = point->vaddr + landmark->offset;
		struct sighting sighting = { landmark->place,
					     { block->point, false, .vaddr = vaddr },
					     block_count_at(proc, NULL, block->point, vaddr),
					     .doubt = point->unmeasured ? DOUBT_UNMEASURED
									: DOUBT_NONE,
					     .is_call = landmark->kind == LANDMARK_CALL &&
							block->end != BLOCK_STOPS &&
							!point->exceptional,
					     .is_exceptional = point->exceptional,
					     .stops = block->end == BLOCK_STOPS };
		add_sightings(counter, sighting, landmark->column);
	}
}

static int compare_places(const struct place *a, const struct place *b)
{
	return COMPARE(a->scope + 1, b->scope + 1) ?: COMPARE(a->file, b->file) ?: COMPARE(a->line, b->line);
}

/* The one that gives a line its count comes first: its own busiest, or else the rarest that ran. */
static int compare_sightings(const void *left, const void *right)
{
	const struct sighting *a = left, *b = right;
	return compare_places(&a->place, &b->place) ?: COMPARE(!a->count, !b->count)
	    ?: COMPARE(a->is_inlined, b->is_inlined)
	    ?: (a->is_inlined ? COMPARE(a->count, b->count) : COMPARE(b->count, a->count))
	    ?: COMPARE(a->term.vaddr, b->term.vaddr);
}

/* An optimiser may do a line's sums ahead of time, but never makes its calls. */
static bool may_be_hoisted(const struct rust_counter *counter, const struct sighting *first,
			   const struct sighting *end)
{
	bool has_call = false;
	for (const struct sighting *sighting = first; sighting < end; sighting++) {
		if (sighting->is_call && sighting->count)
			return false;
		has_call |= sighting->is_call;
	}
	return has_call && first->count && rust_is_optimised(counter->rust, counter->proc) &&
	       !rust_line_at(counter->rust->files[first->place.file].source, first->place.line)
			.decides;
}

static void keep_one_for_each_line(struct rust_counter *counter)
{
	ARRAY_SORT(counter->sightings, compare_sightings);
	struct sighting *sightings = counter->sightings;
	size_t kept = 0;
	for (size_t first = 0, end = 0; first < arrlenu(sightings); first = end) {
		struct sighting line = sightings[first];
		for (; end < arrlenu(sightings) &&
		       !compare_places(&line.place, &sightings[end].place);
		     end++) {
			line.doubt = MAX(line.doubt, sightings[end].doubt);
			line.is_exceptional &= sightings[end].is_exceptional;
		}
		if (!line.doubt && may_be_hoisted(counter, &sightings[first], &sightings[end])) {
			line.doubt = DOUBT_NO_CODE;
			line.count = 0;
		}
		sightings[kept++] = line;
	}
	arrtruncate(counter->sightings, kept);
}

static void add_counted(struct rust_counter *counter, struct item item, struct sighting sighting)
{
	item.doubt = sighting.doubt;
	item.is_exceptional = sighting.is_exceptional;
	uint32_t index = counts_add_item(counter->counts, item);
	if (sighting.count)
		counts_add_share(counter->counts, index,
				 weights_add(&counter->counts->weights, &sighting.term, 1));
	else if (sighting.doubt == DOUBT_NO_CODE)
		counts_add_doubt(counter->counts, index,
				 weights_add(&counter->counts->weights, &sighting.term, 1));
}

/* An inlined copy is entered as often as its first line runs, or failing that, its rarest. */
static struct sighting find_entry(const struct rust_counter *counter, struct copy_lines lines)
{
	const struct proc *proc = counter->proc;
	if (lines.scope == NO_INDEX && (proc->calls || proc->unmeasured))
		return (struct sighting){ .term.point = CALLS_POINT,
					  .count = proc->calls,
					  .doubt = proc->unmeasured ? DOUBT_UNMEASURED
								    : DOUBT_NONE };
	struct sighting entry = { 0 };
	for (const struct sighting *line = lines.first; line < lines.end; line++) {
		if (line->count ? !entry.count || (!lines.first->count && line->count < entry.count)
				: !entry.count && line->doubt > entry.doubt)
			entry = *line;
	}
	if (entry.count)
		entry.doubt = DOUBT_NONE;
	return entry;
}

/* What the compiler writes lies at a heading, an attribute or a macro's name. */
static bool is_users(const struct rust_counter *counter, struct place place, bool has_function)
{
	const struct proc *proc = counter->proc;
	enum rust_role role =
		rust_line_at(counter->rust->files[place.file].source, place.line).role;
	if (role == RUST_CODE || role == RUST_OUTSIDE)
		return has_function ||
		       place.line != (place.scope == NO_INDEX ? proc->line
							      : proc->scopes[place.scope].line);
	return has_function && role == RUST_LAST_BRACE;
}

/* A call that a copy lacks was not made there. */
static bool may_have_run_unseen(const struct rust_file *file, uint32_t number)
{
	struct rust_line line = file->source->lines[number];
	unsigned flags = file->lines[number];
	if (line.role == RUST_LAST_BRACE)
		return flags & RUST_HAS_CODE;
	if (line.role != RUST_CODE || flags & RUST_HAS_CALL)
		return false;
	return flags & RUST_HAS_CODE ||
	       (line.is_sure && line.statement == number && !(flags & RUST_STATEMENT_HAS_CODE));
}

static void add_unseen_lines(struct rust_counter *counter, struct copy_lines lines,
			     struct place heading, uint32_t function, struct sighting entry)
{
	const struct rust_file *file = &counter->rust->files[heading.file];
	const struct sighting *seen = lines.first;
	uint32_t weight = weights_add(&counter->counts->weights, &entry.term, 1);
	for (struct place place = heading;
	     ++place.line <= file->source->functions[function].last;) {
		while (seen < lines.end && compare_places(&seen->place, &place) < 0)
			seen++;
		if ((seen < lines.end && !compare_places(&seen->place, &place)) ||
		    file->source->lines[place.line].function != function ||
		    !may_have_run_unseen(file, place.line))
			continue;
		struct item item = { ITEM_LINE, .place = place };
		item.doubt = entry.doubt ?: entry.count ? DOUBT_NO_CODE : DOUBT_NONE;
		uint32_t index = counts_add_item(counter->counts, item);
		if (item.doubt)
			counts_add_doubt(counter->counts, index, weight);
	}
}

static bool is_listed(const struct rust_counter *counter, struct copy_lines lines,
		      struct place place)
{
	const struct rust_file *file = &counter->rust->files[place.file];
	if (rust_is_optimised(counter->rust, counter->proc))
		return file->lines[place.line] & RUST_HAS_CODE ||
		       may_have_run_unseen(file, place.line);
	for (const struct sighting *line = lines.first; line < lines.end; line++)
		if (!compare_places(&line->place, &place))
			return true;
	return false;
}

/* Such a line is also among the unseen ones, or has a count of 0; the copy's items add up. */
static void add_proven_lines(struct rust_counter *counter, struct copy_lines lines,
			     struct place place, uint32_t index, const struct sighting *entry)
{
	const struct rust_file *file = &counter->rust->files[place.file];
	AUTO(arrfree)
	struct rust_proof *proofs = rust_prove_lines(file->source, place.file, index, lines, entry,
						     counter->always_returned);
	FOR_EACH(proof, proofs) {
		place.line = proof->line;
		if (!is_listed(counter, lines, place))
			continue;
		uint32_t item = counts_add_item(
			counter->counts, (struct item){ ITEM_LINE, DOUBT_NO_CODE, .place = place });
		uint32_t weight = weights_add(&counter->counts->weights, &proof->term, 1);
		counts_add_doubt(counter->counts, item, weight);
		if (proof->is_bound)
			counts_add_share(counter->counts, item, weight);
	}
}

/* An optimiser merges a macro's expansions, so that the one that ran may have lost its position. */
static struct sighting doubt_if_in_macro(const struct rust_counter *counter, struct sighting line,
					 struct sighting entry)
{
	const struct rust_source *source = counter->rust->files[line.place.file].source;
	if (!line.count && !line.doubt && entry.count &&
	    rust_is_optimised(counter->rust, counter->proc) &&
	    rust_line_at(source, line.place.line).role == RUST_OUTSIDE) {
		line.doubt = DOUBT_NO_CODE;
		line.term = entry.term;
	}
	return line;
}

static void count_copy(struct rust_counter *counter, const struct rust_file *file,
		       struct copy_lines lines)
{
	uint32_t index = rust_function_of(counter->rust, counter->proc, lines.scope);
	struct sighting entry = find_entry(counter, lines);
	for (const struct sighting *line = lines.first; line < lines.end; line++)
		if (is_users(counter, line->place, index != NO_INDEX))
			add_counted(counter, (struct item){ ITEM_LINE, .place = line->place },
				    doubt_if_in_macro(counter, *line, entry));
	if (index == NO_INDEX)
		return;
	const struct rust_function *function = &file->source->functions[index];
	struct place heading = { file - counter->rust->files, function->name_line, lines.scope };
	add_counted(counter,
		    (struct item){ ITEM_ENTRY, .place = heading, .name = file->symbols[index] },
		    entry);
	if (!function->name)
		return;
	if (file->source->lines[heading.line].role == RUST_HEADING)
		add_counted(counter, (struct item){ ITEM_LINE, .place = heading }, entry);
	if (rust_is_optimised(counter->rust, counter->proc))
		add_unseen_lines(counter, lines, heading, index, entry);
	add_proven_lines(counter, lines, heading, index, &entry);
}

/* Otherwise a panic or an exit may have come between any two statements. */
static bool has_always_returned(const struct rust_catalog *rust, const struct proc *proc)
{
	uint64_t returns = 0;
	FOR_EACH(block, proc->evidence.blocks) {
		uint64_t count = block_count_at(proc, NULL, block->point, BLOCK_END);
		if (proc->points[block->point].unmeasured || (block->is_landing_pad && count))
			return false;
		if (block->end == BLOCK_RETURNS)
			returns = count_add(returns, count);
	}
	return returns == proc->calls && rust->catalog->profile->coverage != COVERAGE_ONCE;
}

void rust_count(const struct rust_catalog *rust, struct copies *copies,
		struct count_options options, struct proc_counts *counts)
{
	const struct proc *proc = copies->proc;
	bool has_rust = false;
	FOR_EACH(copy, copies->all)
		has_rust |= rust_file_of(rust, file_of_copy(proc, copy->scope)) != NULL;
	if (!has_rust || !proc->evidence.blocks)
		return;
	struct rust_counter counter = { rust,	proc, options,
					counts, NULL, has_always_returned(rust, proc) };
	FOR_EACH(block, proc->evidence.blocks)
		find_sightings(&counter, block);
	keep_one_for_each_line(&counter);
	struct copy_lines lines = { .end = counter.sightings };
	FOR_EACH(copy, copies->all) {
		lines = (struct copy_lines){ copy->scope, lines.end, lines.end };
		while ((size_t)(lines.end - counter.sightings) < arrlenu(counter.sightings) &&
		       lines.end->place.scope == copy->scope)
			lines.end++;
		const struct rust_file *file = rust_file_of(rust, file_of_copy(proc, copy->scope));
		copy->match.is_generated |= file != NULL;
		if (file && !copy_is_outside(proc, copy->scope))
			count_copy(&counter, file, lines);
	}
	if (!options.machine_branches)
		rust_count_arms(rust, proc, counts);
	arrfree(counter.sightings);
}

/*
 * Rows are chained by copy, and the copies are settled from the last to the first. A scope comes
 * after the one that calls it, so by then each caller knows which of its call lines have run.
 */
#include "statements/rows.h"

#include "base/search.h"
#include "profile/packed.h"

#include <string.h>

/* A row, the call line of an inlined scope, or all of those on one line. */
struct sighting {
	uint32_t file;
	uint32_t line;
	struct term term;
	uint64_t count;
	uint32_t next; /* In the same copy. */
	uint32_t arm_count;
	bool is_call;
	bool is_unmeasured;
	bool is_exceptional;
};

struct row_copy {
	uint32_t head; /* Its last sighting. */
	uint32_t sighting_count;
	uint32_t first_line;
	uint32_t line_count;
	struct sighting entry;
};

struct row_counter {
	struct catalog *catalog;
	const struct proc *proc;
	const struct copies *copies;
	struct count_options options;
	struct proc_counts *counts;
	struct sighting *sightings;
	const struct sighting **sorted;
	struct sighting *lines; /* Each copy's are by file, and then by line. */
	struct row_copy *row_copies;
};

static inline void add_sighting(struct row_counter *counter, struct place place,
				struct sighting sighting)
{
	if (!place.line || place.file == NO_INDEX)
		return;
	struct row_copy *copy = &counter->row_copies[place.scope + 1];
	struct sighting *added = arraddnptr(counter->sightings, 1);
	*added = sighting;
	added->file = place.file;
	added->line = place.line;
	added->next = copy->head;
	copy->head = added - counter->sightings;
	copy->sighting_count++;
}

static int compare_places(const void *left, const void *right)
{
	const struct sighting *a = left, *b = right;
	return COMPARE(a->file, b->file) ?: COMPARE(a->line, b->line);
}

static int compare_sightings(const void *left, const void *right)
{
	const struct sighting *a = *(const struct sighting *const *)left,
			      *b = *(const struct sighting *const *)right;
	return compare_places(a, b) ?: COMPARE(a->is_call, b->is_call) ?: COMPARE(a->term.vaddr, b->term.vaddr) ?: COMPARE(b, a);
}

/* A line's own rows say how often it ran; an inlined call on it only says that it did. */
static void combine(struct sighting *line, const struct sighting *sighting)
{
	if (sighting->is_call ? !line->count : sighting->count > line->count) {
		line->count = sighting->count;
		line->term = sighting->term;
	}
	line->is_unmeasured |= sighting->is_unmeasured;
	line->is_exceptional &= sighting->is_exceptional;
}

/* The first row of the opening line tells the entries. Failing that, the rarest line that ran. */
static struct sighting find_entry(const struct sighting **sorted, uint32_t file)
{
	const struct sighting *opening = sorted[0], *rarest = sorted[0];
	bool is_unmeasured = false, is_exceptional = true;
	FOR_EACH(item, sorted) {
		const struct sighting *sighting = *item;
		if (opening->file != file && sighting->file == file)
			opening = sighting;
		if (sighting->count && (!rarest->count || sighting->count < rarest->count))
			rarest = sighting;
		is_unmeasured |= sighting->is_unmeasured;
		is_exceptional &= sighting->is_exceptional;
	}
	struct sighting entry = opening->count ? *opening : *rarest;
	entry.is_unmeasured = is_unmeasured && !entry.count;
	entry.is_exceptional = is_exceptional;
	entry.is_call = true;
	return entry;
}

static void settle_copy(struct row_counter *counter, uint32_t scope)
{
	const struct proc *proc = counter->proc;
	struct row_copy *copy = &counter->row_copies[scope + 1];
	arrsetlen(counter->sorted, copy->sighting_count);
	for (uint32_t at = copy->head, i = copy->sighting_count; i--;
	     at = counter->sightings[at].next)
		counter->sorted[i] = &counter->sightings[at];
	ARRAY_SORT(counter->sorted, compare_sightings);
	copy->first_line = arrlenu(counter->lines);
	FOR_EACH(sighting, counter->sorted) {
		if (copy->line_count && !compare_places(*sighting, &arrlast(counter->lines))) {
			combine(&arrlast(counter->lines), *sighting);
		} else {
			arrput(counter->lines, **sighting);
			copy->line_count++;
		}
	}
	if (!copy->line_count)
		return;
	copy->entry = find_entry(counter->sorted,
				 scope == NO_INDEX ? proc->file : proc->scopes[scope].file);
	if (scope != NO_INDEX)
		add_sighting(counter, proc->scopes[scope].call, copy->entry);
}

static inline void add_counted(struct row_counter *counter, struct item item,
			       struct sighting sighting)
{
	uint32_t index = counts_add_item(counter->counts, item);
	counter->counts->items[index].doubt =
		sighting.is_unmeasured ? DOUBT_UNMEASURED : item.doubt;
	counter->counts->items[index].is_exceptional = sighting.is_exceptional;
	if (sighting.count)
		counts_add_share(counter->counts, index,
				 weights_add(&counter->counts->weights, &sighting.term, 1));
}

/* The compiler's code does run what the user wrote outside functions, such as an initialiser. */
static bool is_initialiser(const struct row_counter *counter, const struct sighting *line)
{
	const struct catalog_file *file = catalog_file(counter->catalog, line->file);
	return line->count && file->syntax && !catalog_holder(file, line->line);
}

/* The code of a library's inlined function may keep the position of the statement before it. */
static bool is_borrowed(const struct row_counter *counter, uint32_t scope,
			const struct sighting *line)
{
	const struct proc *proc = counter->proc;
	const struct catalog_file *file = catalog_file(counter->catalog, line->file);
	uint32_t home = scope == NO_INDEX ? proc->file : proc->scopes[scope].file;
	return home != NO_INDEX && file != catalog_file(counter->catalog, home) && file->syntax &&
	       catalog_holder(file, line->line);
}

static bool wants_line(const struct row_counter *counter, uint32_t scope,
		       const struct sighting *line)
{
	const struct proc *proc = counter->proc;
	struct match match = counter->copies->all[scope + 1].match;
	if (match.is_implicit &&
	    line->line == (scope == NO_INDEX ? proc->line : proc->scopes[scope].line))
		return false;
	if (match.function)
		return counter->options.keep_exceptional && line->is_exceptional &&
		       !function_has_line(
			       match.function->source,
			       catalog_line_at(counter->catalog, match.function,
					       (struct place){ line->file, line->line, NO_INDEX }));
	return match.is_generated ? is_initialiser(counter, line)
				  : !is_borrowed(counter, scope, line);
}

/* A member that is `= default` has no body in the source, and may be inlined without a trace. */
static bool may_have_vanished(const struct row_counter *counter, const struct row_copy *copy)
{
	if (copy->line_count != 1)
		return false;
	const struct catalog_file *file =
		catalog_file(counter->catalog, counter->lines[copy->first_line].file);
	const struct built_file *built =
		file ? catalog_build(counter->catalog, counter->proc)->by_index[file->original]
		     : NULL;
	return built && built->is_optimised && file->syntax && file->syntax->is_cplusplus;
}

static void add_lines(struct row_counter *counter, uint32_t scope)
{
	const struct row_copy *copy = &counter->row_copies[scope + 1];
	struct match match = counter->copies->all[scope + 1].match;
	for (uint32_t i = 0; i < copy->line_count; i++) {
		const struct sighting *line = &counter->lines[copy->first_line + i];
		if (wants_line(counter, scope, line))
			add_counted(counter,
				    (struct item){ .kind = ITEM_LINE,
						   .doubt = !line->count && !match.function &&
									    may_have_vanished(
										    counter, copy)
								    ? DOUBT_NO_TRACE
								    : DOUBT_NONE,
						   .place = { line->file, line->line, scope } },
				    *line);
	}
	if (scope == NO_INDEX || match.function || match.is_generated || !copy->line_count)
		return;
	const struct scope *inlined = &counter->proc->scopes[scope];
	if (inlined->file != NO_INDEX && !scope_is_split_part(counter->proc, inlined))
		add_counted(counter,
			    (struct item){ .kind = ITEM_ENTRY,
					   .place = { inlined->file, inlined->line, scope },
					   .name = inlined->name },
			    copy->entry);
}

/* The copy's last line in that file at or before the place, else its first one there, or NULL. */
static struct sighting *line_near(const struct row_counter *counter, struct place place)
{
	const struct row_copy *copy = &counter->row_copies[place.scope + 1];
	if (!copy->line_count)
		return NULL;
	struct sighting *lines = &counter->lines[copy->first_line];
	struct sighting key = { .file = place.file, .line = place.line };
	size_t after = count_up_to(lines, copy->line_count, sizeof(*lines), &key, compare_places);
	if (after && lines[after - 1].file == place.file)
		return &lines[after - 1];
	return after < copy->line_count && lines[after].file == place.file ? &lines[after] : NULL;
}

/* A branch on a line that starts no statement belongs to the statement before it. */
static struct sighting *find_statement(const struct row_counter *counter, struct place *place)
{
	struct sighting *line = place->line ? line_near(counter, *place) : NULL;
	while (!line && place->scope != NO_INDEX) {
		*place = counter->proc->scopes[place->scope].call;
		line = line_near(counter, *place);
	}
	return line;
}

static bool is_listed(const struct row_counter *counter, const struct known_function *function,
		      const struct sighting *line)
{
	uint32_t number = catalog_line_at(counter->catalog, function,
					  (struct place){ line->file, line->line, NO_INDEX });
	const struct statement_line *lines = function->source->lines;
	for (size_t i = function_lines_up_to(function->source, number);
	     i-- > 0 && lines[i].line == number;)
		if (catalog_lists(counter->catalog, function, &lines[i]))
			return true;
	return false;
}

/* Where the source is known, only a listed line has a count. This is the nearest one before. */
static struct sighting *listed_near(const struct row_counter *counter, uint32_t scope,
				    struct sighting *line)
{
	const struct known_function *function = counter->copies->all[scope + 1].match.function;
	const struct row_copy *copy = &counter->row_copies[scope + 1];
	if (!function)
		return line;
	struct sighting *first = &counter->lines[copy->first_line];
	for (size_t i = line - first + 1; i-- > 0;)
		if (is_listed(counter, function, &first[i]))
			return &first[i];
	for (struct sighting *later = line + 1; later < first + copy->line_count; later++)
		if (is_listed(counter, function, later))
			return later;
	return line;
}

static bool wants_arms(const struct row_counter *counter, uint32_t scope)
{
	struct match match = counter->copies->all[scope + 1].match;
	return counter->options.machine_branches ||
	       (!match.function && !match.is_generated && !match.is_defaulted);
}

/* An implicit member is in no total, unless its jumps are shown at its class's heading. */
static void count_line_of_jump(struct row_counter *counter, uint32_t scope,
			       const struct sighting *line)
{
	struct item item = { .kind = ITEM_LINE, .place = { line->file, line->line, scope } };
	if (counter->copies->all[scope + 1].match.is_implicit && is_initialiser(counter, line) &&
	    !wants_line(counter, scope, line))
		add_counted(counter, item, *line);
}

/* Code that has no lines shows its branches at its heading. */
static void add_arm(struct row_counter *counter, const struct point *arm, struct sighting *heading)
{
	const struct proc *proc = counter->proc;
	struct place place = arm->place;
	struct sighting *line = counter->lines ? find_statement(counter, &place) : heading;
	const struct catalog_file *file =
		arm->place.line ? catalog_file(counter->catalog, arm->place.file) : NULL;
	if (!line || !wants_arms(counter, arm->place.scope) || !wants_arms(counter, place.scope) ||
	    (counter->lines && file && !file->is_selected))
		return;
	if (line != heading && !line->is_exceptional)
		line = listed_near(counter, place.scope, line);
	/* A clean-up on an ordinary line must not shift the order of that line's branches. */
	if (arm->exceptional && !line->is_exceptional && !counter->options.keep_exceptional)
		return;
	if (line != heading && !line->arm_count)
		count_line_of_jump(counter, place.scope, line);
	/* Several procedures may have one heading, and their arms are not copies of each other. */
	uint64_t owner = line == heading ? proc_index(counter->catalog->profile, proc) : 0;
	struct item item = { .kind = ITEM_ARM,
			     .starts_group = arm == proc->points || arm[-1].kind != POINT_ARM,
			     .place = { line->file, line->line, place.scope },
			     .arm = owner << 32 | line->arm_count++ };
	add_counted(counter, item,
		    (struct sighting){ .term.point = arm - proc->points,
				       .count = arm->count,
				       .is_unmeasured = arm->unmeasured,
				       .is_exceptional = arm->exceptional });
}

static void count_all(struct row_counter *counter)
{
	const struct proc *proc = counter->proc;
	arrsetcap(counter->sightings, arrlenu(proc->rows) + arrlenu(proc->scopes));
	arrsetcap(counter->row_copies, arrlenu(counter->copies->all));
	FOR_EACH(copy, counter->copies->all)
		arrput(counter->row_copies, ((struct row_copy){ .head = NO_INDEX }));
	FOR_EACH(row, proc->rows) {
		const struct point *block = &proc->points[row->point];
		add_sighting(counter, row->place,
			     (struct sighting){
				     .term = { row->point, .vaddr = row->vaddr },
				     .count = block_count_at(proc, NULL, row->point, row->vaddr),
				     .is_unmeasured = block->unmeasured,
				     .is_exceptional = block->exceptional });
	}
	for (uint32_t i = arrlenu(counter->row_copies); i-- > 0;)
		settle_copy(counter, i - 1);
	struct sighting heading = { proc->file,
				    proc->line,
				    { .point = CALLS_POINT },
				    proc->calls,
				    .is_unmeasured = proc->unmeasured };
	struct match body = counter->copies->all[0].match;
	if (!counter->lines && !body.function && !body.is_generated)
		add_counted(counter,
			    (struct item){ .kind = ITEM_HEADING,
					   .place = { proc->file, proc->line, NO_INDEX } },
			    heading);
	for (uint32_t i = 0; i < arrlenu(counter->row_copies); i++)
		add_lines(counter, i - 1);
	FOR_EACH(point, proc->points)
		if (point->kind == POINT_ARM && !point->is_outside)
			add_arm(counter, point, &heading);
}

static bool is_needed(const struct catalog *catalog, const struct copies *copies,
		      struct count_options options)
{
	FOR_EACH(copy, copies->all) {
		const struct catalog_file *file = catalog_file(
			catalog, copy->scope == NO_INDEX ? copies->proc->file
							 : copies->proc->scopes[copy->scope].file);
		if ((!copy->match.function || options.machine_branches ||
		     options.keep_exceptional) &&
		    (!file || file->is_selected || copy->scope == NO_INDEX))
			return true;
	}
	return false;
}

void rows_count(struct catalog *catalog, const struct copies *copies, struct count_options options,
		struct proc_counts *counts)
{
	struct row_counter counter = { catalog, copies->proc, copies, options, .counts = counts };
	if (is_needed(catalog, copies, options))
		count_all(&counter);
	arrfree(counter.sightings);
	arrfree(counter.sorted);
	arrfree(counter.lines);
	arrfree(counter.row_copies);
}

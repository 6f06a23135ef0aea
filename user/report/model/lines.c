/*
 * Rows are chained by copy, and the copies are settled from the last to the first. A scope comes
 * after the one that calls it, so by then each caller knows which of its call lines have run.
 */
#include "report/model/lines.h"

#include "base/search.h"

#include <string.h>

/* A row, or the call line of an inlined scope. */
struct evidence {
	struct copy_line line;
	uint32_t next; /* In the same copy. */
	uint64_t vaddr;
	bool is_call;
};

struct line_scratch {
	struct evidence *all;
	uint32_t *heads; /* For each copy. */
	struct evidence *sorted;
};

static int compare_to_point(const void *key, const void *count)
{
	return COMPARE(*(const uint32_t *)key, ((const struct count *)count)->point);
}

uint64_t point_count_in(const struct proc *proc, const struct context *context, uint32_t point)
{
	if (!context)
		return proc->points[point].count;
	if (!context->counts)
		return 0;
	const struct count *found = bsearch(&point, context->counts, arrlenu(context->counts),
					    sizeof(*found), compare_to_point);
	return found ? found->value : 0;
}

/* The cuts of earlier points are not after the key. */
static int compare_cut_to_point(const void *cut, const void *point)
{
	return ((const struct cut *)cut)->point >= *(const uint32_t *)point;
}

static size_t first_cut_of(const struct cut *cuts, uint32_t point)
{
	return COUNT_UP_TO(cuts, &point, compare_cut_to_point);
}

uint64_t row_count_in(const struct proc *proc, const struct context *context, const struct row *row)
{
	if (proc->points[row->point].unmeasured)
		return 0;
	const struct cut *cuts = context ? context->cuts : proc->cuts;
	uint64_t count = point_count_in(proc, context, row->point);
	for (size_t i = first_cut_of(cuts, row->point);
	     i < arrlenu(cuts) && cuts[i].point == row->point && cuts[i].vaddr <= row->vaddr; i++)
		count -= (uint64_t)cuts[i].count;
	return count > COUNT_MAX ? 0 : count;
}

static void add_evidence(struct line_scratch *scratch, struct place place, struct evidence evidence)
{
	if (!place.line || place.file == NO_INDEX)
		return;
	uint32_t *head = &scratch->heads[copy_index(place.scope)];
	evidence.line.file = place.file;
	evidence.line.line = place.line;
	evidence.next = *head;
	*head = arrlenu(scratch->all);
	arrput(scratch->all, evidence);
}

static int compare_places(uint32_t file, uint32_t line, const struct copy_line *other)
{
	return COMPARE(file, other->file) ?: COMPARE(line, other->line);
}

static int compare_evidence(const void *left, const void *right)
{
	const struct evidence *a = left, *b = right;
	return compare_places(a->line.file, a->line.line, &b->line)
	    ?: COMPARE(a->is_call, b->is_call) ?: COMPARE(a->vaddr, b->vaddr);
}

/* A line's own rows say how often it ran; an inlined call on it only says that it did. */
static void combine(struct copy_line *line, const struct evidence *evidence)
{
	if (evidence->is_call ? !line->count : evidence->line.count > line->count)
		line->count = evidence->line.count;
	line->unmeasured |= evidence->line.unmeasured;
	line->exceptional &= evidence->line.exceptional;
}

/* The first row of the opening line tells the entries. Failing that, the rarest line that ran. */
static void count_entries(struct copy *copy, const struct evidence *sorted, uint32_t file)
{
	const struct evidence *opening = sorted;
	uint64_t rarest = 0;
	copy->exceptional = arrlenu(sorted) > 0;
	FOR_EACH(evidence, sorted) {
		if (opening->line.file != file && evidence->line.file == file)
			opening = evidence;
		if (evidence->line.count && (!rarest || evidence->line.count < rarest))
			rarest = evidence->line.count;
		copy->unmeasured |= evidence->line.unmeasured;
		copy->exceptional &= evidence->line.exceptional;
	}
	copy->entries = rarest && opening->line.count ? opening->line.count : rarest;
	copy->unmeasured &= !rarest;
}

static struct copy settle_copy(struct proc_lines *result, uint32_t index, uint32_t file)
{
	struct line_scratch *scratch = result->scratch;
	arrclear(scratch->sorted);
	for (uint32_t at = scratch->heads[index]; at != NO_INDEX; at = scratch->all[at].next)
		arrput(scratch->sorted, scratch->all[at]);
	ARRAY_SORT(scratch->sorted, compare_evidence);

	struct copy copy = { .first_line = arrlenu(result->lines) };
	FOR_EACH(evidence, scratch->sorted) {
		const struct copy_line *line = &evidence->line;
		if (copy.line_count &&
		    !compare_places(line->file, line->line, &arrlast(result->lines))) {
			combine(&arrlast(result->lines), evidence);
		} else {
			arrput(result->lines, *line);
			copy.line_count++;
		}
	}
	count_entries(&copy, scratch->sorted, file);
	return copy;
}

static void gather_rows(struct line_scratch *scratch, const struct proc *proc,
			const struct context *context)
{
	arrclear(scratch->all);
	arrsetlen(scratch->heads, arrlenu(proc->scopes) + 1);
	memset(scratch->heads, 0xff, arrlenu(scratch->heads) * sizeof(*scratch->heads));
	FOR_EACH(row, proc->rows) {
		const struct point *block = &proc->points[row->point];
		struct copy_line line = { .count = row_count_in(proc, context, row),
					  .unmeasured = block->unmeasured,
					  .exceptional = block->exceptional };
		add_evidence(scratch, row->place,
			     (struct evidence){ .line = line, .vaddr = row->vaddr });
	}
}

void proc_lines_count(struct proc_lines *result, const struct proc *proc,
		      const struct context *context)
{
	if (!result->scratch)
		result->scratch = xcalloc(1, sizeof(*result->scratch));
	gather_rows(result->scratch, proc, context);
	arrclear(result->lines);
	arrsetlen(result->copies, arrlenu(proc->scopes) + 1);
	for (uint32_t i = arrlenu(proc->scopes); i-- > 0;) {
		const struct scope *scope = &proc->scopes[i];
		struct copy copy = settle_copy(result, copy_index(i), scope->file);
		result->copies[copy_index(i)] = copy;
		struct copy_line call = { .count = copy.entries,
					  .unmeasured = copy.unmeasured,
					  .exceptional = copy.exceptional };
		if (copy.line_count)
			add_evidence(result->scratch, scope->call,
				     (struct evidence){ .line = call, .is_call = true });
	}
	result->copies[0] = settle_copy(result, 0, proc->file);
}

void proc_lines_release(struct proc_lines *lines)
{
	if (lines->scratch) {
		arrfree(lines->scratch->all);
		arrfree(lines->scratch->heads);
		arrfree(lines->scratch->sorted);
	}
	free(lines->scratch);
	arrfree(lines->copies);
	arrfree(lines->lines);
}

static int compare_line_to_place(const void *line, const void *key)
{
	const struct place *place = key;
	return -compare_places(place->file, place->line, line);
}

const struct copy_line *proc_lines_near(const struct proc_lines *lines, struct place place)
{
	const struct copy *copy = &lines->copies[copy_index(place.scope)];
	if (!copy->line_count)
		return NULL;
	size_t first = copy->first_line, end = first + copy->line_count;
	size_t after = first + count_up_to(&lines->lines[first], copy->line_count,
					   sizeof(*lines->lines), &place, compare_line_to_place);
	if (after > first && lines->lines[after - 1].file == place.file)
		return &lines->lines[after - 1];
	return after < end && lines->lines[after].file == place.file ? &lines->lines[after] : NULL;
}

bool proc_is_split_part(const struct proc *proc)
{
	return strstr(proc->name, ".part.");
}

bool scope_is_split_part(const struct proc *proc, const struct scope *scope)
{
	const struct scope *outer =
		scope->call.scope == NO_INDEX ? NULL : &proc->scopes[scope->call.scope];
	return scope->call.line == scope->line &&
	       scope->line == (outer ? outer->line : proc->line) &&
	       (outer ? outer->name == scope->name : proc->name == scope->name);
}

/*
 * Code that the base reached and that is still there has lost its coverage if the head missed it,
 * or has nothing of its file or function. What either profile did not measure is not compared.
 */
#include "report/model/shifts.h"

#include "base/demangle.h"
#include "base/text.h"

#include <string.h>
#include <sys/param.h>

struct pairing {
	struct shift **shifts;
	const struct tally_file *base, *head; /* Either may be empty. */
	const struct file_change *change;
	const char *name;
	bool *is_paired;    /* For each of the head's lines. */
	bool *has_vanished; /* For each of the base's functions. */
};

static void add(const struct pairing *pairing, struct shift shift)
{
	shift.file = pairing->name;
	arrput(*pairing->shifts, shift);
}

static bool is_measured(const struct tally_line *line)
{
	return tally_line_is_known(line) && !line->is_heading;
}

/* Arms are paired by their order, unless an edit has changed their number. */
static void compare_branches(const struct pairing *pairing, const struct tally_line *base,
			     const struct tally_line *head)
{
	struct ratio before = tally_line_branches(base), after = tally_line_branches(head);
	uint32_t lost = 0, gained = 0;
	if (arrlenu(base->branches) == arrlenu(head->branches)) {
		for (size_t i = 0; i < arrlenu(base->branches); i++) {
			const struct tally_branch *old = &base->branches[i],
						  *new = &head->branches[i];
			lost += old->count && !new->count && !new->unmeasured;
			gained += !old->count && !old->unmeasured && new->count;
		}
	} else if (before.reached > after.reached + after.unmeasured &&
		   after.reached < after.total) {
		lost = MIN(before.reached, after.total) - after.reached;
	}
	struct shift shift = {
		.subject = SHIFT_BRANCH, .line = head->number, .before = before, .after = after
	};
	shift.kind = SHIFT_LOST, shift.arms = lost;
	if (lost)
		add(pairing, shift);
	shift.kind = SHIFT_GAINED, shift.arms = gained;
	if (gained)
		add(pairing, shift);
}

static bool is_in_vanished_code(const struct pairing *pairing, uint32_t line)
{
	bool has_vanished = !pairing->head->lines;
	FOR_EACH(function, pairing->base->functions)
		if (function->line <= line && pairing->head->lines)
			has_vanished = pairing->has_vanished[function - pairing->base->functions];
	return has_vanished;
}

static void compare_line(const struct pairing *pairing, const struct tally_line *base)
{
	uint32_t number = change_follow(pairing->change, base->number);
	const struct tally_line *head = number ? tally_line_at(pairing->head, number) : NULL;
	struct shift shift = { .kind = SHIFT_LOST, .subject = SHIFT_LINE, .line = number };
	if (head)
		pairing->is_paired[head - pairing->head->lines] = true;
	if (!number || !is_measured(base) || (head && !is_measured(head)))
		return;
	if (!head) {
		shift.order = base - pairing->base->lines;
		if (base->count && !change_touches(pairing->change, number, number) &&
		    is_in_vanished_code(pairing, base->number))
			add(pairing, shift);
		return;
	}
	shift.kind = head->count ? SHIFT_GAINED : SHIFT_LOST;
	shift.order = head - pairing->head->lines;
	if (!base->count != !head->count)
		add(pairing, shift);
	compare_branches(pairing, base, head);
}

/* Rust's symbols hold a hash that changes from one commit to the next. */
static bool have_same_name(const struct tally_function *a, const struct tally_function *b)
{
	AUTO(free) char *first = demangle(a->name);
	AUTO(free) char *second = demangle(b->name);
	return strcmp(first, second) == 0;
}

/* *is_occupied says whether the head has any function on the line. */
static const struct tally_function *counterpart(const struct pairing *pairing,
						const struct tally_function *base, uint32_t line,
						bool *is_occupied)
{
	const struct tally_function *moved = NULL, *renamed = NULL;
	FOR_EACH(head, pairing->head->functions) {
		bool is_namesake = symbol_compare(base->name, head->name) == 0;
		*is_occupied |= head->line == line;
		if (is_namesake && head->line == line)
			return head;
		if (is_namesake)
			moved = head;
		else if (line && head->line == line && !renamed && have_same_name(base, head))
			renamed = head;
	}
	return renamed ?: moved;
}

static void compare_function(const struct pairing *pairing, const struct tally_function *base)
{
	uint32_t line = change_follow(pairing->change, base->line);
	bool is_occupied = false;
	const struct tally_function *head = counterpart(pairing, base, line, &is_occupied);
	bool has_vanished =
		!head && line && !is_occupied && !change_touches(pairing->change, line, line);
	pairing->has_vanished[base - pairing->base->functions] = has_vanished;
	bool is_reached = head && head->calls;
	if ((head ? !head->unmeasured : has_vanished) && !base->unmeasured &&
	    (base->calls > 0) != is_reached)
		add(pairing, (struct shift){ .kind = is_reached ? SHIFT_GAINED : SHIFT_LOST,
					     .subject = SHIFT_FUNCTION,
					     .line = head ? head->line : line,
					     .function = base->name });
}

/* Code that the base lacked, but that no edit brought, has gained if it is reached. */
static void add_unpaired(const struct pairing *pairing, const struct file_change *change)
{
	FOR_EACH(line, pairing->head->lines) {
		uint32_t order = line - pairing->head->lines;
		bool is_new = change_touches(change, line->number, line->number);
		if (pairing->is_paired[order] || !is_measured(line) || (!is_new && !line->count))
			continue;
		enum shift_kind kind = line->count ? SHIFT_NEW_REACHED : SHIFT_NEW_MISSED;
		add(pairing, (struct shift){ .kind = is_new ? kind : SHIFT_GAINED,
					     .subject = SHIFT_LINE,
					     .line = line->number,
					     .order = order });
	}
}

static void compare_files(struct pairing pairing, struct changes *changes)
{
	AUTO(free) bool *is_paired = xcalloc(arrlenu(pairing.head->lines), sizeof(bool));
	AUTO(free) bool *has_vanished = xcalloc(arrlenu(pairing.base->functions), sizeof(bool));
	pairing.is_paired = is_paired;
	pairing.has_vanished = has_vanished;
	pairing.name = pairing.head->source.name ?: pairing.base->source.name;
	FOR_EACH(function, pairing.base->functions)
		compare_function(&pairing, function);
	FOR_EACH(line, pairing.base->lines)
		compare_line(&pairing, line);
	if (pairing.head->lines)
		add_unpaired(&pairing,
			     changes ? changes_to(changes, pairing.head->source.path) : NULL);
}

static int compare_shifts(const void *left, const void *right)
{
	const struct shift *a = left, *b = right;
	return COMPARE(a->kind, b->kind) ?: COMPARE(a->subject, b->subject) ?: strcmp(a->file, b->file)
	    ?: COMPARE(a->line, b->line) ?: text_compare(a->function, b->function);
}

struct shift *shifts_find(const struct tally *base, const struct tally *head,
			  struct changes *changes)
{
	static const struct tally_file nothing;
	struct shift *shifts = NULL;
	struct {
		char *key; /* A real path. */
		const struct tally_file *value;
	} *unpaired = NULL;
	sh_new_strdup(unpaired);
	FOR_EACH(file, head->files) {
		AUTO(free) char *real = path_real(file->source.path);
		shput(unpaired, real, file);
	}
	FOR_EACH(file, base->files) {
		const struct file_change *change =
			changes ? changes_from(changes, file->source.path) : NULL;
		if (change && !change->path)
			continue;
		AUTO(free) char *real = path_real(change ? change->path : file->source.path);
		const struct tally_file *now = shget(unpaired, real) ?: &nothing;
		shput(unpaired, real, NULL);
		compare_files(
			(struct pairing){
				.shifts = &shifts, .base = file, .head = now, .change = change },
			changes);
	}
	for (size_t i = 0; i < shlenu(unpaired); i++)
		if (unpaired[i].value)
			compare_files((struct pairing){ .shifts = &shifts,
							.base = &nothing,
							.head = unpaired[i].value },
				      changes);
	shfree(unpaired);
	ARRAY_SORT(shifts, compare_shifts);
	return shifts;
}

/*
 * An optimiser deletes a statement's code, or leaves it only on a way that was not taken. So does a
 * macro, whose code lies in its definition. It ran all the same if a later one of its block did, or
 * one within it; and so did the statement after one that ran and has no way out.
 */
#include "statements/rust.h"

/* What shows that a step ran. */
struct witnesses {
	const struct sighting *any;
	const struct sighting *within; /* It may have run many times for each run of the step. */
	const struct sighting *bound;  /* It ran no more often than the step. */
};

/* What is inlined into a line may have a loop of its own. */
static const struct sighting *better_of(const struct sighting *a, const struct sighting *b)
{
	if (!a || !b)
		return a ?: b;
	if (a->is_inlined != b->is_inlined)
		return a->is_inlined ? b : a;
	return (a->count < b->count) != a->is_inlined ? b : a;
}

static void prove_backwards(const struct rust_step *steps, struct witnesses *witnesses)
{
	for (size_t i = arrlenu(steps); i-- > 0;) {
		struct witnesses *own = &witnesses[i];
		if (!steps[i].repeats)
			own->bound = better_of(own->bound, own->within);
		if (steps[i].before == NO_INDEX)
			continue;
		struct witnesses *before = &witnesses[steps[i].before];
		const struct sighting **given =
			steps[i].is_first ? &before->within : &before->bound;
		*given = better_of(*given, own->bound);
		before->any = before->any ?: own->any;
	}
}

static void prove_forwards(const struct rust_step *steps, struct witnesses *witnesses)
{
	FOR_EACH(step, steps) {
		if (step->is_first || steps[step->before].may_leave)
			continue;
		struct witnesses *own = &witnesses[step - steps];
		own->any = own->any ?: witnesses[step->before].any;
		own->bound = better_of(own->bound, witnesses[step->before].bound);
	}
}

struct rust_proof *rust_prove_lines(const struct rust_source *source, uint32_t file,
				    uint32_t function, struct copy_lines lines,
				    const struct sighting *entry, bool always_returned)
{
	const struct rust_function *own = &source->functions[function];
	if (!own->steps || !entry->count)
		return NULL;
	AUTO(free) struct witnesses *witnesses = xcalloc(arrlenu(own->steps), sizeof(*witnesses));
	AUTO(free) bool *is_known = xcalloc(own->last - own->first + 1, sizeof(bool));
	for (const struct sighting *seen = lines.first; seen < lines.end; seen++) {
		struct rust_line line = rust_line_at(source, seen->place.line);
		if (seen->place.file != file || line.function != function || !seen->count ||
		    line.step == NO_INDEX)
			continue;
		is_known[seen->place.line - own->first] = true;
		if (line.role != RUST_CODE)
			continue;
		witnesses[line.step].any = seen;
		witnesses[line.step].within = better_of(witnesses[line.step].within, seen);
	}
	prove_backwards(own->steps, witnesses);
	if (lines.scope == NO_INDEX)
		witnesses[0].any = witnesses[0].bound = entry;
	if (always_returned)
		prove_forwards(own->steps, witnesses);

	struct rust_proof *proofs = NULL;
	FOR_EACH(step, own->steps) {
		struct witnesses found = witnesses[step - own->steps];
		if (!step->line || !found.any || is_known[step->line - own->first] ||
		    source->lines[step->line].role != RUST_CODE)
			continue;
		is_known[step->line - own->first] = true;
		const struct sighting *bound = found.bound ?: found.within;
		arrput(proofs,
		       ((struct rust_proof){ step->line, (bound ?: found.any)->term, bound }));
	}
	return proofs;
}

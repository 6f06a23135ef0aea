#include "report/model/placer.h"

#include <sys/param.h>

/* How many branches a line has so far. */
struct branch_count {
	uint64_t key; /* The file, then the line. */
	uint32_t value;
};

static const struct position NOWHERE = { .file = NO_INDEX, .scope = NO_INDEX };

uint32_t placer_file(const struct placer *placer, uint32_t source_file)
{
	return source_file == NO_INDEX ? NO_INDEX : placer->files[source_file];
}

uint32_t placer_home(const struct placer *placer, const struct proc *proc)
{
	if (proc->file == NO_INDEX && proc->object != NO_INDEX)
		return placer->objects[proc->object];
	return placer_file(placer, proc->file);
}

static struct position place_marker(const struct placer *placer, const struct proc *proc,
				    struct place place)
{
	if (place.line && place.file != NO_INDEX)
		return (struct position){ placer_file(placer, place.file), place.line, place.scope,
					  0 };
	return (struct position){ placer_home(placer, proc), proc->line, place.scope, 0 };
}

static uint32_t *branch_count(struct placer *placer, uint32_t file, uint32_t line)
{
	uint64_t key = (uint64_t)file << 32 | line;
	if (hmgeti(placer->branch_counts, key) < 0)
		hmput(placer->branch_counts, key, 0);
	return &hmgetp(placer->branch_counts, key)->value;
}

/* Code that has no lines shows its branches at its heading, after those of any other code there. */
static struct position place_arm_at_heading(struct placer *placer, const struct proc *proc,
					    const struct point *arm)
{
	uint32_t file = placer_home(placer, proc);
	if (arm->exceptional && !placer->keep_exceptional)
		return NOWHERE;
	uint32_t order = (*branch_count(placer, file, proc->line))++;
	return (struct position){ file, proc->line, arm->place.scope, order };
}

/* A branch on a line that starts no statement belongs to the statement before it. */
static const struct copy_line *find_statement(const struct proc_lines *counted,
					      const struct proc *proc, struct place *place)
{
	const struct copy_line *line = place->line ? proc_lines_near(counted, *place) : NULL;
	while (!line && place->scope != NO_INDEX) {
		*place = proc->scopes[place->scope].call;
		line = proc_lines_near(counted, *place);
	}
	return line;
}

/* `seen` has the arms so far of each line of the procedure. */
static struct position place_arm(struct placer *placer, const struct proc *proc,
				 const struct point *arm, uint32_t *seen)
{
	struct place place = arm->place;
	const struct copy_line *line = find_statement(&placer->counted, proc, &place);
	if (!line || (arm->place.line && placer_file(placer, arm->place.file) == NO_INDEX))
		return NOWHERE;
	/* A clean-up on an ordinary line must not shift the order of that line's branches. */
	if (arm->exceptional && !line->exceptional && !placer->keep_exceptional)
		return NOWHERE;
	struct position position = { placer_file(placer, line->file), line->line, place.scope,
				     seen[line - placer->counted.lines]++ };
	uint32_t *count = branch_count(placer, position.file, position.line);
	*count = MAX(*count, position.order + 1);
	return position;
}

void placer_place(struct placer *placer, const struct proc *proc)
{
	proc_lines_count(&placer->counted, proc, NULL);
	size_t line_count = arrlenu(placer->counted.lines);
	AUTO(free) uint32_t *seen = xcalloc(line_count, sizeof(*seen));
	arrclear(placer->points);
	FOR_EACH(point, proc->points) {
		struct position position = NOWHERE;
		if (point->kind == POINT_MARKER)
			position = place_marker(placer, proc, point->place);
		else if (point->kind == POINT_ARM)
			position = line_count ? place_arm(placer, proc, point, seen)
					      : place_arm_at_heading(placer, proc, point);
		arrput(placer->points, position);
	}
}

void placer_release(struct placer *placer)
{
	arrfree(placer->files);
	arrfree(placer->objects);
	proc_lines_release(&placer->counted);
	arrfree(placer->points);
	hmfree(placer->branch_counts);
}

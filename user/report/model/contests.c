#include "report/model/contests.h"

#include "report/model/lines.h"

struct standing {
	uint32_t line; /* The row's, in proc_lines; or NO_INDEX. */
	bool has_run;
	bool was_beaten; /* In some context, its line ran more often. */
};

static struct standing *standings_new(const struct proc *proc, const struct proc_lines *counted)
{
	struct standing *standings = NULL;
	FOR_EACH(row, proc->rows) {
		const struct copy_line *line =
			row->place.line ? proc_lines_near(counted, row->place) : NULL;
		arrput(standings,
		       (struct standing){ .line = line ? (uint32_t)(line - counted->lines)
						       : NO_INDEX });
	}
	return standings;
}

static void judge_context(struct standing **standings, const struct proc *proc,
			  const struct context *context, struct proc_lines *counted)
{
	proc_lines_count(counted, proc, context);
	if (!*standings)
		*standings = standings_new(proc, counted);
	FOR_EACH(standing, *standings) {
		if (standing->line == NO_INDEX)
			continue;
		uint64_t count = row_count_in(proc, context, &proc->rows[standing - *standings]);
		standing->has_run |= count > 0;
		standing->was_beaten |= count < counted->lines[standing->line].count;
	}
}

static struct contest *list_contests(const struct standing *standings)
{
	struct {
		uint32_t key;	/* The line. */
		uint32_t value; /* Its contest; NO_INDEX if one of its rows was never beaten. */
	} *lines = NULL;
	FOR_EACH(standing, standings)
		if (!standing->was_beaten)
			hmput(lines, standing->line, NO_INDEX);
	struct contest *contests = NULL;
	FOR_EACH(standing, standings) {
		if (!standing->has_run)
			continue;
		if (hmgeti(lines, standing->line) < 0) {
			hmput(lines, standing->line, arrlenu(contests));
			arrput(contests, (struct contest){ .line = standing->line });
		}
		uint32_t contest = hmget(lines, standing->line);
		if (contest < arrlenu(contests))
			arrput(contests[contest].rows, standing - standings);
	}
	hmfree(lines);
	return contests;
}

struct contest **contests_new(const struct profile *profile)
{
	AUTO(free)
	struct standing **standings = xcalloc(arrlenu(profile->procs), sizeof(struct standing *));
	struct proc_lines counted = { 0 };
	FOR_EACH(context, profile->contexts)
		if (arrlenu(context->counts) || arrlenu(context->cuts))
			judge_context(&standings[context->proc], &profile->procs[context->proc],
				      context, &counted);
	proc_lines_release(&counted);
	struct contest **contests = NULL;
	for (size_t i = 0; i < arrlenu(profile->procs); i++) {
		arrput(contests, list_contests(standings[i]));
		arrfree(standings[i]);
	}
	return contests;
}

void contests_free(struct contest **contests)
{
	FOR_EACH(of_proc, contests) {
		FOR_EACH(contest, *of_proc)
			arrfree(contest->rows);
		arrfree(*of_proc);
	}
	arrfree(contests);
}

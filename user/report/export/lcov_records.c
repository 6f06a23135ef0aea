/*
 * lcov 1.16 cannot be told where a function ends, so lcov 2 takes it to reach to the next one. It
 * then stops unless each function starts on a listed line, and has run exactly if one of its lines
 * has. Functions that start on one line are judged together, so one that would break the rule, as
 * an unused lambda amid lines that ran does, is listed with the function before it.
 */
#include "report/export/lcov_records.h"

#include "base/search.h"
#include "base/text.h"

#include <string.h>

/* lcov 1.16 cuts a name at its first comma. lcov 2 wants one place for each name. */
static void add_functions(struct lcov_records *records, const struct tally_file *file)
{
	struct {
		char *key;
		size_t value;
	} *uses = NULL;
	sh_new_arena(uses);
	FOR_EACH(function, file->functions) {
		if (!function->line || function->unmeasured || !*function->name)
			continue;
		AUTO(free) char *name = text_printable(function->name);
		for (char *comma = strchr(name, ','); comma; comma = strchr(comma, ','))
			*comma = ';';
		size_t earlier = shget(uses, name);
		shput(uses, name, earlier + 1);
		struct lcov_function record = { earlier ? xasprintf("%s.%zu", name, earlier)
							: xstrdup(name),
						function->line, function->calls, 0, function };
		arrput(records->functions, record);
	}
	shfree(uses);
}

/* The functions from `first` that start on its line; returns their end. */
static size_t group_end(const struct lcov_function *functions, size_t first)
{
	size_t end = first;
	while (end < arrlenu(functions) &&
	       functions[end].line_number == functions[first].line_number)
		end++;
	return end;
}

static size_t add_lines_before(struct lcov_records *records, const struct tally_file *file,
			       size_t next, uint64_t end)
{
	for (; next < arrlenu(file->lines) && file->lines[next].number < end; next++) {
		const struct tally_line *line = &file->lines[next];
		if (tally_line_is_known(line))
			arrput(records->lines, ((struct lcov_line){ .number = line->number,
								    .count = line->count }));
	}
	return next;
}

/* A function moves down to its first line. Its heading is listed only if it has none to show. */
static void start_on_line(struct lcov_records *records, size_t first, size_t end, size_t first_line)
{
	struct lcov_function *busiest = &records->functions[first];
	for (size_t i = first; i < end; i++)
		if (records->functions[i].count > busiest->count)
			busiest = &records->functions[i];
	bool has_lines = first_line < arrlenu(records->lines), has_run = false;
	for (size_t i = first_line; i < arrlenu(records->lines); i++)
		has_run |= records->lines[i].count > 0;
	if (!has_lines || (busiest->count && !has_run &&
			   records->lines[first_line].number != busiest->line_number)) {
		struct lcov_line heading = { busiest->line_number, busiest->count, 0,
					     busiest->tallied };
		arrins(records->lines, first_line, heading);
	}
	for (size_t i = first; i < end; i++)
		records->functions[i].line_number = records->lines[first_line].number;
}

static void add_lines(struct lcov_records *records, const struct tally_file *file)
{
	const struct lcov_function *functions = records->functions;
	size_t next = add_lines_before(records, file, 0,
				       functions ? functions[0].line_number : UINT64_MAX);
	for (size_t first = 0, end; first < arrlenu(functions); first = end) {
		end = group_end(functions, first);
		size_t first_line = arrlenu(records->lines);
		next = add_lines_before(records, file, next,
					end < arrlenu(functions) ? functions[end].line_number
								 : UINT64_MAX);
		start_on_line(records, first, end, first_line);
	}
}

/* From the last to the first. What disagrees even with all before it cannot be listed. */
static void join_disagreeing(struct lcov_records *records)
{
	struct lcov_function *functions = records->functions;
	size_t line = arrlenu(records->lines), end = arrlenu(functions);
	bool is_called = false, has_run = false;
	for (size_t i = end; i-- > 0;) {
		is_called |= functions[i].count > 0;
		for (; line && records->lines[line - 1].number >= functions[i].line_number; line--)
			has_run |= records->lines[line - 1].count > 0;
		if (is_called != has_run ||
		    (i && functions[i - 1].line_number == functions[i].line_number))
			continue;
		while (end > i)
			functions[--end].line_number = functions[i].line_number;
		is_called = has_run = false;
	}
	for (size_t i = 0; i < end; i++)
		free(functions[i].name);
	if (end)
		arrdeln(records->functions, 0, end);
}

/*
 * lcov 2 rejects a line that ran if none of its branches did. Where the arms that it took are open,
 * one record stands for them all, so that the arms which it missed can be listed. Where a call
 * before them threw, none is listed.
 */
static void add_line_branches(struct lcov_records *records, uint32_t index,
			      const struct tally_line *line)
{
	struct ratio ratio = tally_line_branches(line);
	bool needs_hit = line->count && !ratio.reached;
	if (needs_hit && !(line->is_deduced && ratio.total && ratio.unmeasured))
		return;
	FOR_EACH(branch, line->branches)
		if (!branch->is_open)
			arrput(records->branches,
			       ((struct lcov_branch){ index, branch->group, branch - line->branches,
						      line->count ? branch->count : 0,
						      .share = 0 }));
	if (needs_hit)
		arrput(records->branches,
		       ((struct lcov_branch){ index, arrlast(line->branches).group + 1,
					      arrlenu(line->branches), line->count,
					      .counts_as_line = true }));
}

static void add_branches(struct lcov_records *records, const struct tally_file *file)
{
	FOR_EACH(record, records->lines)
		if (!record->heading_of)
			add_line_branches(records, record - records->lines,
					  tally_line_at(file, record->number));
}

struct lcov_records lcov_records_of(const struct tally_file *file)
{
	struct lcov_records records = { 0 };
	if (!tally_file_has_known_lines(file))
		return records;
	add_functions(&records, file);
	add_lines(&records, file);
	join_disagreeing(&records);
	add_branches(&records, file);
	return records;
}

struct lcov_records lcov_records_shared(const struct lcov_records *records)
{
	struct lcov_records shared = { 0 };
	AUTO(arrfree) uint64_t *starts = NULL;
	FOR_EACH(function, records->functions) {
		if (function->share) {
			arrput(shared.functions, *function);
			arrput(starts, function->line_number);
		}
	}
	ARRAY_SORT(starts, compare_leading_address);
	const struct lcov_branch *branch = records->branches, *end = branch + arrlenu(branch);
	FOR_EACH(line, records->lines) {
		bool is_kept =
			line->share ||
			(starts && bsearch(&(uint64_t){ line->number }, starts, arrlenu(starts),
					   sizeof(*starts), compare_leading_address));
		if (is_kept)
			arrput(shared.lines, *line);
		for (; branch != end && branch->line == line - records->lines; branch++) {
			if (!is_kept)
				continue;
			arrput(shared.branches, *branch);
			arrlast(shared.branches).line = arrlenu(shared.lines) - 1;
		}
	}
	return shared;
}

void lcov_records_release(struct lcov_records *records)
{
	FOR_EACH(function, records->functions)
		free(function->name);
	arrfree(records->functions);
	arrfree(records->branches);
	arrfree(records->lines);
}

#include "report/model/settle.h"

#include "base/demangle.h"
#include "base/text.h"

#include <string.h>
#include <sys/param.h>

static void sort_lines(struct tally_line *lines)
{
	size_t count = arrlenu(lines);
	AUTO(free) uint64_t *keys = xmalloc(count * sizeof(*keys));
	AUTO(free) uint32_t *places = xmalloc(count * sizeof(*places));
	for (size_t i = 0; i < count; i++)
		keys[i] = (uint64_t)lines[i].number << 32 | i;
	numbers_sort(keys, count);
	for (size_t i = 0; i < count; i++)
		places[(uint32_t)keys[i]] = i;
	array_permute(lines, sizeof(*lines), places, count);
}

/* Line 0 sorts last, so that a known line survives. */
static int compare_function_names(const void *left, const void *right)
{
	const struct tally_function *a = left, *b = right;
	return symbol_compare(a->name, b->name) ?: COMPARE(a->line - 1, b->line - 1) ?: strcmp(a->name, b->name);
}

static int compare_function_lines(const void *left, const void *right)
{
	const struct tally_function *a = left, *b = right;
	return COMPARE(a->line, b->line) ?: strcmp(a->name, b->name);
}

static int compare_markers(const void *left, const void *right)
{
	const struct tally_marker *a = left, *b = right;
	return COMPARE(a->line, b->line) ?: text_compare(a->name, b->name);
}

/* A `once` profile says only that something ran, in however many copies. */
static uint64_t final_count(bool is_once, uint64_t count, bool *unmeasured)
{
	*unmeasured &= !count;
	return is_once ? count > 0 : count;
}

/*
 * `arms` are the true and the false of one test. On a line that ran once, no copy took another.
 * Beside copies that tell the arms, one that does not has taken each as often as its rarer way.
 */
static void settle_unnamed(struct tally_branch arms[2], bool ran_once)
{
	if (ran_once && !arms[0].count && !arms[1].count)
		arms[0].doubt = arms[1].doubt = DOUBT_NONE;
	bool is_told = arms[0].count || arms[0].doubt || arms[1].count || arms[1].doubt;
	for (struct tally_branch *arm = arms; arm < arms + 2; arm++) {
		if (is_told) {
			arm->count = count_add(arm->count, arms[1].unnamed_count);
			arm->doubt = MAX(arm->doubt, DOUBT_NO_JUMP);
		} else {
			arm->count = arm->unnamed_count;
			arm->kind = BRANCH_UNNAMED;
		}
	}
}

/* Compilers may disagree on which way of a macro's test comes first, so each may have taken the
 * same.
 */
static void settle_in_macro(struct tally_branch arms[2])
{
	if (!arms[0].count || !arms[1].count || arms[0].taken_by & arms[1].taken_by)
		return;
	arms[1].count = 0;
	arms[0].doubt = arms[1].doubt = DOUBT_BUILDS_DIFFER;
}

/* What is left of a line must not hide what is open of a decision, or what one build has missed. */
static void find_open_arms(struct tally_line *line)
{
	bool may_look_complete = line->is_deduced, has_open_arm = false, is_missed_by_one = false;
	FOR_EACH(branch, line->branches) {
		branch->is_open = branch->unmeasured;
		has_open_arm |= branch->unmeasured;
		is_missed_by_one |= branch->unmeasured && line->ran_in & ~branch->doubted_in;
		may_look_complete &= branch->count || branch->unmeasured;
	}
	if (!has_open_arm || !may_look_complete)
		return;
	AUTO(free) bool *is_group_open = xcalloc(arrlenu(line->branches), sizeof(*is_group_open));
	FOR_EACH(branch, line->branches)
		is_group_open[branch->group] |= branch->unmeasured;
	FOR_EACH(branch, line->branches)
		branch->is_open = is_missed_by_one || is_group_open[branch->group];
}

static void settle_lines(bool is_once, bool keep_exceptional, struct tally_file *file)
{
	FOR_EACH(line, file->lines) {
		line->unmeasured = line->doubt;
		line->count = final_count(is_once, line->count, &line->unmeasured);
		/* The compiler may move a test ahead of its statement, which then did not run. */
		bool is_missed = tally_line_is_missed(line);
		FOR_EACH(branch, line->branches) {
			bool is_first =
				branch == line->branches || branch[-1].group != branch->group;
			if (is_first && branch->unnamed_count)
				settle_unnamed(branch,
					       !is_once && line->count == 1 && !line->doubt);
			if (is_first && branch->kind == BRANCH_IN_MACRO)
				settle_in_macro(branch);
			branch->unmeasured = branch->doubt;
			branch->count = final_count(is_once, is_missed ? 0 : branch->count,
						    &branch->unmeasured);
		}
		while (!keep_exceptional && !line->exceptional && arrlenu(line->branches) &&
		       arrlast(line->branches).exceptional)
			arrtruncate(line->branches, arrlenu(line->branches) - 1);
		find_open_arms(line);
	}
	sort_lines(file->lines);
}

/* Mercury's procedures may differ only in module, type, arity or mode. */
static void qualify_namesakes(struct tally_function *functions)
{
	ARRAY_SORT(functions, compare_function_names);
	for (size_t first = 0, end = 0; first < arrlenu(functions); first = end) {
		while (end < arrlenu(functions) &&
		       strcmp(functions[first].name, functions[end].name) == 0)
			end++;
		for (size_t i = first; i < end && end - first > 1; i++) {
			const struct mercury_label *label = functions[i].mercury;
			if (!label)
				continue;
			AUTO(free) char *name = functions[i].name;
			functions[i].name =
				xasprintf("%s.%s%s%s/%u%s-%u", label->module, label->type ?: "",
					  label->type ? "." : "", name, label->arity,
					  label->kind == 1 ? "f" : "", label->mode);
		}
	}
}

static bool are_one_function(const struct tally_function *a, const struct tally_function *b)
{
	return symbol_compare(a->name, b->name) == 0 && (a->line == b->line || !b->line);
}

/* Clones and variants of a function become one. */
static void join_namesakes(struct tally_function *functions)
{
	size_t kept = 0;
	ARRAY_SORT(functions, compare_function_names);
	FOR_EACH(function, functions) {
		if (!kept || !are_one_function(&functions[kept - 1], function)) {
			functions[kept++] = *function;
			continue;
		}
		functions[kept - 1].calls = count_add(functions[kept - 1].calls, function->calls);
		functions[kept - 1].unmeasured |= function->unmeasured;
		free(function->name);
	}
	arrtruncate(functions, kept);
}

/* Two sides of an #if may each define a function. The later ones are named like its clones. */
static void number_twins(struct tally_function *functions)
{
	for (size_t i = arrlenu(functions); i-- > 1;) {
		if (symbol_compare(functions[i - 1].name, functions[i].name) != 0)
			continue;
		AUTO(free) char *name = functions[i].name;
		functions[i].name = xasprintf("%s.%u", name, functions[i].line);
	}
}

/*
 * It is open with its heading. A call that left no trace does not say which instantiation it was.
 */
static bool may_have_vanished(const struct tally_file *file, const struct tally_function *function)
{
	const struct tally_line *heading = tally_line_at(file, function->line);
	return heading && (heading->unmeasured || heading->doubt == DOUBT_NO_TRACE);
}

static void settle_functions(bool is_once, struct tally_file *file)
{
	qualify_namesakes(file->functions);
	join_namesakes(file->functions);
	number_twins(file->functions);
	FOR_EACH(function, file->functions) {
		function->unmeasured |= may_have_vanished(file, function);
		function->calls = final_count(is_once, function->calls, &function->unmeasured);
	}
	ARRAY_SORT(file->functions, compare_function_lines);
}

static void settle_markers(bool is_once, struct tally_marker *markers)
{
	size_t kept = 0;
	ARRAY_SORT(markers, compare_markers);
	FOR_EACH(marker, markers) {
		if (!kept || compare_markers(&markers[kept - 1], marker) != 0) {
			markers[kept++] = *marker;
			continue;
		}
		markers[kept - 1].count = count_add(markers[kept - 1].count, marker->count);
		markers[kept - 1].unmeasured |= marker->unmeasured;
	}
	arrtruncate(markers, kept);
	FOR_EACH(marker, markers)
		marker->count = final_count(is_once, marker->count, &marker->unmeasured);
}

void tally_file_settle(struct tally_file *file, enum coverage coverage,
		       const struct source_options *options)
{
	bool is_once = coverage == COVERAGE_ONCE;
	settle_lines(is_once, options->keep_exceptional, file);
	settle_functions(is_once, file);
	settle_markers(is_once, file->markers);
}

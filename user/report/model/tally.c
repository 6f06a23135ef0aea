/* Filters a gathered tally and adds it up. */
#include "report/model/tally.h"

#include "base/parallel.h"
#include "base/suggest.h"
#include "base/text.h"
#include "report/model/excluded.h"
#include "report/model/gather.h"
#include "report/model/settle.h"
#include "source/exclusions.h"

#include <string.h>
#include <sys/stat.h>

void ratio_count(struct ratio *ratio, uint64_t count, bool unmeasured)
{
	ratio->reached += count > 0;
	ratio->total += !unmeasured;
	ratio->unmeasured += unmeasured;
}

void ratio_add(struct ratio *sum, struct ratio ratio)
{
	sum->reached += ratio.reached;
	sum->total += ratio.total;
	sum->unmeasured += ratio.unmeasured;
}

static int compare_to_branch(const void *key, const void *branch)
{
	return COMPARE(*(const uint64_t *)key, ((const struct tally_branch *)branch)->key);
}

struct tally_branch *tally_line_branch(const struct tally_line *line, uint64_t key)
{
	if (!line->branches)
		return NULL;
	return bsearch(&key, line->branches, arrlenu(line->branches), sizeof(*line->branches),
		       compare_to_branch);
}

struct brief tally_branch_name(const struct tally_branch *branch)
{
	static const struct brief names[] = { [BRANCH_JUMP] = { "" },
					      [BRANCH_TRUE] = { "true" },
					      [BRANCH_FALSE] = { "false" },
					      [BRANCH_DEFAULT] = { "default" },
					      [BRANCH_IN_MACRO] = { "in the macro" },
					      [BRANCH_UNNAMED] = { "one way" } };
	struct brief name = names[branch->kind];
	if (branch->kind == BRANCH_CASE)
		snprintf(name.text, sizeof(name.text), "case at line %u", branch->label_line);
	return name;
}

struct ratio tally_line_branches(const struct tally_line *line)
{
	struct ratio ratio = { 0 };
	FOR_EACH(branch, line->branches)
		ratio_count(&ratio, branch->is_open ? 0 : branch->count, branch->is_open);
	return ratio;
}

bool tally_line_is_missed(const struct tally_line *line)
{
	return !line->count && !line->unmeasured && !line->is_heading;
}

bool tally_line_is_known(const struct tally_line *line)
{
	return line->number && !line->unmeasured;
}

bool tally_file_has_known_lines(const struct tally_file *file)
{
	FOR_EACH(line, file->lines)
		if (file->built && tally_line_is_known(line))
			return true;
	return false;
}

char *totals_list_unmeasured(const struct totals *totals)
{
	const struct {
		uint64_t count;
		const char *one, *many;
	} kinds[] = {
		{ totals->lines.unmeasured, "line", "lines" },
		{ totals->branches.unmeasured, "branch", "branches" },
		{ totals->functions.unmeasured, "function", "functions" },
		{ totals->markers.unmeasured, "marker", "markers" },
	};
	char *list = xstrdup("");
	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		if (!kinds[i].count)
			continue;
		AUTO(free) char *before = list;
		list = xasprintf("%s%s%s %s", before, *before ? ", " : "",
				 text_grouped(kinds[i].count).text,
				 kinds[i].count == 1 ? kinds[i].one : kinds[i].many);
	}
	return list;
}

static struct totals total_file(const struct tally_file *file)
{
	struct totals totals = { 0 };
	FOR_EACH(line, file->lines) {
		if (!line->is_heading)
			ratio_count(&totals.lines, line->count, line->unmeasured);
		ratio_add(&totals.branches, tally_line_branches(line));
	}
	FOR_EACH(function, file->functions)
		ratio_count(&totals.functions, function->calls, function->unmeasured);
	FOR_EACH(marker, file->markers)
		ratio_count(&totals.markers, marker->count, marker->unmeasured);
	return totals;
}

static void tally_file_release(struct tally_file *file)
{
	FOR_EACH(line, file->lines)
		arrfree(line->branches);
	FOR_EACH(function, file->functions)
		free(function->name);
	arrfree(file->lines);
	arrfree(file->functions);
	arrfree(file->markers);
	free(file->source.path);
}

void tally_total(struct tally *tally)
{
	size_t kept = 0;
	tally->totals = (struct totals){ 0 };
	FOR_EACH(file, tally->files) {
		if (!arrlenu(file->lines) && !arrlenu(file->functions) && !arrlenu(file->markers)) {
			tally_file_release(file);
			continue;
		}
		file->totals = total_file(file);
		ratio_add(&tally->totals.lines, file->totals.lines);
		ratio_add(&tally->totals.branches, file->totals.branches);
		ratio_add(&tally->totals.functions, file->totals.functions);
		ratio_add(&tally->totals.markers, file->totals.markers);
		tally->files[kept++] = *file;
	}
	arrtruncate(tally->files, kept);
}

static void filter_lines(struct tally_file *file, tally_filter *filter, void *state)
{
	size_t kept = 0;
	FOR_EACH(line, file->lines) {
		unsigned dropped = filter(line->number, state);
		if (dropped & (EXCLUDE_LINE | EXCLUDE_BRANCHES))
			arrfree(line->branches);
		if (!(dropped & EXCLUDE_LINE))
			file->lines[kept++] = *line;
	}
	arrtruncate(file->lines, kept);
}

void tally_file_filter(struct tally_file *file, tally_filter *filter, void *state)
{
	filter_lines(file, filter, state);
	size_t kept = 0;
	FOR_EACH(function, file->functions) {
		if (filter(function->line, state) & EXCLUDE_LINE)
			free(function->name);
		else
			file->functions[kept++] = *function;
	}
	arrtruncate(file->functions, kept);
	kept = 0;
	FOR_EACH(marker, file->markers)
		if (!(filter(marker->line, state) & EXCLUDE_LINE))
			file->markers[kept++] = *marker;
	arrtruncate(file->markers, kept);
}

/*
 * A handler's statements are the programmer's own, although only an exception leads to them. What
 * the compiler adds is on lines with nothing but braces, and in the tests of the `catch` line.
 */
static void drop_clean_ups(struct tally_file *file, struct source_text *source)
{
	size_t kept = 0;
	FOR_EACH(line, file->lines) {
		const char *text =
			line->exceptional && source ? source_line(source, line->number) : NULL;
		bool is_clean_up = text && !source_line_has_words(text);
		if (line->exceptional && (!text || is_clean_up || strstr(text, "catch")))
			arrfree(line->branches);
		if (!is_clean_up)
			file->lines[kept++] = *line;
	}
	arrtruncate(file->lines, kept);
}

/* The commands warn of a source that cannot be read. */
static void apply_source(struct tally_file *file, const struct source_options *options)
{
	bool has_clean_ups = false;
	FOR_EACH(line, file->lines)
		has_clean_ups |= line->exceptional;
	if (!has_clean_ups || options->keep_exceptional)
		return;
	AUTO(source_close) struct source_text *source = NULL;
	error_free(source_open_from(options->overlay, file->source.path, &source));
	drop_clean_ups(file, source);
}

/* The project's files come first, and each folder's files stay together. */
static int compare_names(const void *left, const void *right)
{
	const char *a = ((const struct tally_file *)left)->source.name;
	const char *b = ((const struct tally_file *)right)->source.name;
	size_t a_folder = basename(a) - a, b_folder = basename(b) - b;
	return COMPARE(*a == '/', *b == '/') ?: strncmp(a, b, a_folder < b_folder ? a_folder : b_folder)
	    ?: COMPARE(a_folder, b_folder) ?: strcmp(a, b);
}

void tally_sort(struct tally *tally)
{
	ARRAY_SORT(tally->files, compare_names);
}

struct settling {
	struct tally *tally;
	const struct profile *profile;
	const struct source_options *options;
};

static void settle_file(void *state, size_t index)
{
	const struct settling *settling = state;
	tally_file_settle(&settling->tally->files[index], settling->profile->coverage,
			  settling->options);
}

struct tally *tally_new(const struct profile *profile, const struct source_options *options)
{
	struct tally *tally = xcalloc(1, sizeof(*tally));
	tally_gather(tally, profile, options);
	parallel_for(arrlenu(tally->files), settle_file,
		     &(struct settling){ tally, profile, options });
	FOR_EACH(file, tally->files) {
		if (file->built)
			apply_source(file, options);
		tally_file_exclude(file, profile, options);
	}
	tally_total(tally);
	tally_sort(tally);
	return tally;
}

void tally_free(struct tally *tally)
{
	if (!tally)
		return;
	FOR_EACH(file, tally->files)
		tally_file_release(file);
	arrfree(tally->files);
	FOR_EACH(counts, tally->procs)
		proc_counts_release(counts);
	arrfree(tally->procs);
	catalog_free(tally->catalog);
	free(tally);
}

static int compare_to_line(const void *number, const void *line)
{
	return COMPARE(*(const uint32_t *)number, ((const struct tally_line *)line)->number);
}

const struct tally_line *tally_line_at(const struct tally_file *file, uint32_t number)
{
	if (!file->lines)
		return NULL;
	return bsearch(&number, file->lines, arrlenu(file->lines), sizeof(*file->lines),
		       compare_to_line);
}

static bool ends_with_path(const char *path, const char *tail)
{
	size_t length = strlen(path), tail_length = strlen(tail);
	return length > tail_length && path[length - tail_length - 1] == '/' &&
	       strcmp(path + length - tail_length, tail) == 0;
}

static bool is_same_file(const char *a, const char *b)
{
	struct stat first, second;
	return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

struct error *tally_find_file(const struct tally *tally, const char *name,
			      const struct tally_file **out)
{
	AUTO(arrfree) const struct tally_file **partial = NULL;
	struct suggestion suggestion = { .typed = basename(name) };
	const char *tail = name + (text_starts_with(name, "./") ? 2 : 0);
	FOR_EACH(file, tally->files) {
		*out = file;
		if (strcmp(file->source.name, tail) == 0 || strcmp(file->source.path, name) == 0)
			return NULL;
	}
	FOR_EACH(file, tally->files) {
		*out = file;
		if (is_same_file(file->source.path, name))
			return NULL;
		if (ends_with_path(file->source.path, tail))
			arrput(partial, file);
		suggestion_offer(&suggestion, basename(file->source.path));
	}
	if (arrlenu(partial) > 1)
		return error_new("%s could be %s or %s; give more of its path", name,
				 partial[0]->source.name, partial[1]->source.name);
	if (partial) {
		*out = partial[0];
		return NULL;
	}
	AUTO(free)
	char *remedy = suggestion_text(&suggestion, "", "`covtrace report` lists its sources");
	return error_new("the profile has no code from %s; %s", name, remedy);
}

struct error *tally_error_no_code(const struct tally_file *file, uint32_t number)
{
	uint32_t nearest = 0;
	FOR_EACH(line, file->lines)
		if (line->number &&
		    (!nearest || labs((long)line->number - number) <= labs((long)nearest - number)))
			nearest = line->number;
	if (!nearest)
		return error_new("the profile has no lines of %s; build with -g",
				 file->source.name);
	return error_new("%s:%u has no code in the profile; the nearest line that has is %u",
			 file->source.name, number, nearest);
}

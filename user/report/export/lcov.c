/*
 * What is unmeasured has no record: the format cannot say "unknown". Each test, or each of several
 * labels, takes its share of the counts; what remains goes under no name. Readers add the tests up,
 * and so get the figures of the whole.
 */
#include "report/export/formats.h"

#include "base/search.h"
#include "base/terminal.h"
#include "base/text.h"
#include "profile/merge.h"
#include "profile/select.h"
#include "report/export/lcov_records.h"
#include "suite/reach.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

/* Each takes as long as the whole, and as much room. */
enum {
	MOST_TESTS = 100
};

struct exported_file {
	const struct tally_file *tallied;
	struct lcov_records records;
	bool is_written;
};

/* The reader must be able to open the path, so its bytes stay unless they would break the line. */
static void write_heading(const char *test, const char *path, FILE *out)
{
	fputs("TN:", out);
	for (; *test; test++)
		fputc(isalnum((unsigned char)*test) ? *test : '_', out);
	fputs("\nSF:", out);
	for (; *path; path++)
		fprintf(out, (unsigned char)*path < 0x20 || *path == 0x7f ? "\\x%02x" : "%c",
			*path);
	fputc('\n', out);
}

static void write_functions(const struct lcov_records *records, FILE *out)
{
	struct ratio ratio = { 0 };
	FOR_EACH(function, records->functions)
		fprintf(out, "FN:%u,%s\n", function->line_number, function->name);
	FOR_EACH(function, records->functions) {
		fprintf(out, "FNDA:%" PRIu64 ",%s\n", function->share, function->name);
		ratio_count(&ratio, function->share, false);
	}
	fprintf(out, "FNF:%" PRIu64 "\nFNH:%" PRIu64 "\n", ratio.total, ratio.reached);
}

/* genhtml 2.5 fails when it adds one test's count to another's 0, so "-" stands for that too. */
static void write_branches(const struct lcov_records *records, FILE *out)
{
	struct ratio ratio = { 0 };
	FOR_EACH(branch, records->branches) {
		const struct lcov_line *line = &records->lines[branch->line];
		fprintf(out, "BRDA:%u,%u,%u,", line->number, branch->group, branch->index);
		if (branch->share || (line->share && !branch->count))
			fprintf(out, "%" PRIu64 "\n", branch->share);
		else
			fputs("-\n", out);
		ratio_count(&ratio, branch->share, false);
	}
	fprintf(out, "BRF:%" PRIu64 "\nBRH:%" PRIu64 "\n", ratio.total, ratio.reached);
}

static void write_lines(const struct lcov_records *records, FILE *out)
{
	struct ratio ratio = { 0 };
	FOR_EACH(line, records->lines) {
		fprintf(out, "DA:%u,%" PRIu64 "\n", line->number, line->share);
		ratio_count(&ratio, line->share, false);
	}
	fprintf(out, "LF:%" PRIu64 "\nLH:%" PRIu64 "\n", ratio.total, ratio.reached);
}

static void write_file(const struct view *view, struct exported_file *file, const char *test,
		       FILE *out)
{
	const struct source_location *source = &file->tallied->source;
	write_heading(test, view->options->root ? source->name : source->path, out);
	write_functions(&file->records, out);
	write_branches(&file->records, out);
	write_lines(&file->records, out);
	fputs("end_of_record\n", out);
	file->is_written = true;
}

/* For both, NULL is a test that takes all that is left. */
static uint64_t calls_in(const struct tally_file *test, const struct tally_function *function)
{
	if (!test)
		return UINT64_MAX;
	FOR_EACH(other, test->functions)
		if (other->line == function->line && strcmp(other->name, function->name) == 0)
			return other->calls;
	return 0;
}

static uint64_t count_in(const struct tally_file *test, uint32_t number, uint32_t branch)
{
	const struct tally_line *line = test ? tally_line_at(test, number) : NULL;
	if (!line)
		return test ? 0 : UINT64_MAX;
	if (branch == NO_INDEX)
		return line->count;
	return branch < arrlenu(line->branches) ? line->branches[branch].count : 0;
}

static bool take(uint64_t *left, uint64_t *share, uint64_t wanted)
{
	*share = MIN(*left, wanted);
	*left -= *share;
	return *share;
}

/* False if the test has no share in the file. */
static bool take_shares(struct lcov_records *records, const struct tally_file *test)
{
	bool has_share = false;
	FOR_EACH(line, records->lines)
		has_share |= take(&line->count, &line->share,
				  line->heading_of ? calls_in(test, line->heading_of)
						   : count_in(test, line->number, NO_INDEX));
	FOR_EACH(branch, records->branches)
		has_share |= take(&branch->count, &branch->share,
				  count_in(test, records->lines[branch->line].number,
					   branch->counts_as_line ? NO_INDEX : branch->index));
	FOR_EACH(function, records->functions)
		has_share |= take(&function->count, &function->share,
				  function->count ? calls_in(test, function->tallied) : 0);
	return has_share;
}

static struct error *write_test(const struct view *view, struct exported_file *files,
				const char *label, FILE *out)
{
	AUTO(merger_free) struct merger *merger = merger_new();
	merger_add(merger, view->profile);
	AUTO(profile_free) struct profile *part = merger_finish(merger);
	AUTO(free) char *glob = text_as_glob(label);
	AUTO(arrfree) const char **labels = NULL;
	arrput(labels, glob);
	TRY(profile_select(part, &(struct context_selection){ .labels = labels }, true));
	AUTO(tally_free) struct tally *tally = tally_new(part, view->options);
	FOR_EACH(file, files)
		FOR_EACH(test, tally->files)
			if (strcmp(test->source.path, file->tallied->source.path) == 0 &&
			    take_shares(&file->records, test))
				write_file(view, file, label, out);
	return NULL;
}

/* `counts` has a test's count for each slot. False if it has no share in the file. */
static bool take_slots(struct exported_file *file, const struct file_slots *slots,
		       const uint64_t *counts)
{
	const struct tally_file *tallied = file->tallied;
	struct lcov_records *records = &file->records;
	AUTO(arrfree) uint32_t *line_slots = NULL;
	bool has_share = false;
	FOR_EACH(line, records->lines) {
		uint32_t slot =
			line->heading_of
				? slots->first_function + (line->heading_of - tallied->functions)
				: slots->lines[tally_line_at(tallied, line->number) -
					       tallied->lines];
		arrput(line_slots, slot);
		has_share |= take(&line->count, &line->share, counts[slot]);
	}
	FOR_EACH(branch, records->branches) {
		uint32_t slot =
			line_slots[branch->line] + (branch->counts_as_line ? 0 : 1 + branch->index);
		take(&branch->count, &branch->share,
		     records->lines[branch->line].share ? counts[slot] : 0);
	}
	FOR_EACH(function, records->functions)
		has_share |= take(
			&function->count, &function->share,
			counts[slots->first_function + (function->tallied - tallied->functions)]);
	return has_share;
}

/* Thousands of tests cannot each list a whole file. The record with no name does that. */
static void write_shares(const struct view *view, struct exported_file *file, const char *test,
			 FILE *out)
{
	struct exported_file shared = { file->tallied, lcov_records_shared(&file->records), false };
	write_file(view, &shared, test, out);
	arrfree(shared.records.lines);
	arrfree(shared.records.branches);
	arrfree(shared.records.functions);
}

static bool reaches_file(const struct slot_count *own, const struct file_slots *slots)
{
	struct slot_count before = { slots->first_marker - 1, 0 };
	size_t count = COUNT_UP_TO(own, &before, slot_count_compare);
	return count &&
	       own[count - 1].slot >= (slots->lines ? slots->lines[0] : slots->first_function);
}

static void write_cases(const struct view *view, struct exported_file *files, FILE *out)
{
	AUTO(suite_reach_free) struct suite_reach *reach = suite_reach_new(view);
	AUTO(free) uint64_t *counts = xcalloc(arrlenu(reach->routes.totals), sizeof(*counts));
	FOR_EACH(test, view->profile->tests) {
		const struct slot_count *own =
			test_is_named(test) ? reach->own[test - view->profile->tests] : NULL;
		FOR_EACH(count, own)
			counts[count->slot] = count->count;
		FOR_EACH(file, files) {
			const struct file_slots *slots =
				&reach->routes.files[file->tallied - view->tally->files];
			if (reaches_file(own, slots) && take_slots(file, slots, counts))
				write_shares(view, file, test->name, out);
		}
		FOR_EACH(count, own)
			counts[count->slot] = 0;
	}
}

/* The labels under which something ran. The caller frees the array. */
static const char **list_labels(const struct profile *profile, bool *has_unlabelled)
{
	const char **labels = NULL;
	AUTO(free) bool *is_used = xcalloc(arrlenu(profile->labels), sizeof(*is_used));
	FOR_EACH(context, profile->contexts) {
		if (context->parent == NO_INDEX || (!context->calls && !context->counts))
			continue;
		if (context->label == NO_INDEX)
			*has_unlabelled = true;
		else
			is_used[context->label] = true;
	}
	FOR_EACH(label, profile->labels)
		if (is_used[label - profile->labels])
			arrput(labels, *label);
	return labels;
}

static struct error *write_tests(const struct view *view, struct exported_file *files, FILE *out)
{
	bool has_unlabelled = false;
	AUTO(arrfree) const char **labels = list_labels(view->profile, &has_unlabelled);
	bool is_one_test = arrlenu(labels) == 1 && !has_unlabelled;
	if (view->profile->tests && arrlenu(labels) < 2 &&
	    view->profile->coverage == COVERAGE_DYNAMIC)
		write_cases(view, files, out);
	else if (arrlenu(labels) > MOST_TESTS)
		terminal_say(
			"warning: the labels are beyond the limit of %d, so lcov gets no tests' "
			"names; choose some with --label",
			MOST_TESTS);
	else if (!is_one_test && view->profile->coverage != COVERAGE_STATIC)
		FOR_EACH(label, labels)
			TRY(write_test(view, files, *label, out));
	FOR_EACH(file, files)
		if (take_shares(&file->records, NULL) || !file->is_written)
			write_file(view, file, is_one_test ? labels[0] : "", out);
	return NULL;
}

struct error *lcov_write(const struct view *view, FILE *out)
{
	AUTO(arrfree) struct exported_file *files = NULL;
	FOR_EACH(file, view->tally->files) {
		struct exported_file exported = { file, lcov_records_of(file), false };
		if (exported.records.lines)
			arrput(files, exported);
	}
	struct error *error = write_tests(view, files, out);
	FOR_EACH(file, files)
		lcov_records_release(&file->records);
	return error;
}

#include "report/model/excluded.h"

#include "base/demangle.h"
#include "frameworks/declared.h"
#include "source/exclusions.h"
#include "source/outline/outline.h"

struct excluder {
	const struct tally_file *file;
	const struct source_options *options;
	uint8_t *exclusions; /* For each line. */
	struct line_range {
		uint32_t first, last;
	} * functions;
};

static unsigned exclusion_at(const uint8_t *exclusions, uint32_t line)
{
	return line && line <= arrlenu(exclusions) ? exclusions[line - 1] : 0;
}

static unsigned filter_line(uint32_t line, void *state)
{
	const struct excluder *excluder = state;
	FOR_EACH(range, excluder->functions)
		if (range->first <= line && line <= range->last)
			return EXCLUDE_LINE;
	return exclusion_at(excluder->exclusions, line);
}

static bool is_named(const struct source_options *options, const char *function)
{
	FOR_EACH(glob, options->excluded_functions)
		if (function && symbol_matches(function, *glob))
			return true;
	return false;
}

static uint32_t line_before_next(const struct tally_file *file,
				 const struct tally_function *function)
{
	FOR_EACH(other, file->functions)
		if (other->line > function->line)
			return other->line - 1;
	return UINT32_MAX;
}

static struct outline *read_outline(const struct tally_file *file, const struct source_text *source)
{
	if (!source || !outline_knows_language(file->source.path))
		return xcalloc(1, sizeof(struct outline));
	AUTO(arrfree) uint32_t *lines = NULL;
	FOR_EACH(line, file->lines)
		arrput(lines, line->number);
	return outline_new(file->source.path, source, lines);
}

static void find_functions(struct excluder *excluder, const struct source_text *source)
{
	AUTO(outline_free) struct outline *outline = read_outline(excluder->file, source);
	FOR_EACH(function, outline->functions)
		if (is_named(excluder->options, function->name) ||
		    exclusion_at(excluder->exclusions, function->name_line) & EXCLUDE_FUNCTION)
			arrput(excluder->functions,
			       ((struct line_range){ function->first, function->last }));
	FOR_EACH(function, excluder->file->functions) {
		if (!function->line || !is_named(excluder->options, function->name))
			continue;
		const struct outline_function *found = outline_function_at(outline, function->line);
		bool is_heading = found && function->line <= found->name_line + 1;
		struct line_range range = { function->line, function->line };
		if (is_heading)
			range = (struct line_range){ found->first, found->last };
		else if (!found)
			range.last = line_before_next(excluder->file, function);
		arrput(excluder->functions, range);
	}
}

static void find_tests(struct excluder *excluder, const struct profile *profile,
		       const struct source_text *source)
{
	const char *path = excluder->file->source.path;
	AUTO(pieces_release)
	struct pieces pieces =
		pieces_read(path, (const char *)source->bytes, arrlenu(source->bytes));
	AUTO(arrfree) struct line_span *spans = declared_test_code(&pieces, path, profile);
	FOR_EACH(span, spans)
		arrput(excluder->functions, ((struct line_range){ span->first, span->last }));
}

/* The functions of a binary that has no lines. */
static void drop_unplaced(struct tally_file *file, const struct source_options *options)
{
	for (size_t i = arrlenu(file->functions); i-- > 0;) {
		if (!file->functions[i].line && is_named(options, file->functions[i].name)) {
			free(file->functions[i].name);
			arrdel(file->functions, i);
		}
	}
}

static bool names_exclusions(const struct source_options *options)
{
	return options->excluded_lines || options->excluded_branches ||
	       options->excluded_functions || options->exclude_tests;
}

void tally_file_exclude(struct tally_file *file, const struct profile *profile,
			const struct source_options *options)
{
	AUTO(source_close) struct source_text *source = NULL;
	if (file->is_plain && !names_exclusions(options))
		return;
	if (file->built)
		error_free(source_open_from(options->overlay, file->source.path, &source));
	AUTO(source_close) struct source_text *lines = source ? source_copy(source) : NULL;
	struct excluder excluder = { file, options,
				     lines ? source_exclusions(lines, options) : NULL, NULL };
	bool names_functions = options->excluded_functions;
	FOR_EACH(exclusion, excluder.exclusions)
		names_functions |= (*exclusion & EXCLUDE_FUNCTION) != 0;
	if (names_functions)
		find_functions(&excluder, source);
	if (options->exclude_tests && source)
		find_tests(&excluder, profile, source);
	if (excluder.exclusions || excluder.functions)
		tally_file_filter(file, filter_line, &excluder);
	drop_unplaced(file, options);
	arrfree(excluder.exclusions);
	arrfree(excluder.functions);
}

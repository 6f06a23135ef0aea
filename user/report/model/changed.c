/*
 * No data is not "no code". Each changed source is read for its statements, and one that the tally
 * lacks is added: as missed if nothing of its function ran or it was not compiled, and otherwise as
 * not measured, since an optimiser may have left no trace of it.
 */
#include "report/model/changed.h"

#include "base/text.h"
#include "report/model/excluded.h"
#include "source/exclusions.h"
#include "source/outline/outline.h"

#include <string.h>

struct judge {
	const struct profile *profile;
	struct tally_file *file;
	const struct file_change *change;
	struct outline *built;	 /* As the compiler saw the source. */
	struct outline *written; /* With the changed conditional groups, compiled or not. */
	uint32_t *kept;		 /* Lines that stand for a changed one. */
	struct tally_line *added;
};

struct source_options options_without_exclusions(const struct source_options *options)
{
	struct source_options plain = *options;
	plain.excluded_lines = plain.excluded_branches = plain.excluded_functions = NULL;
	plain.exclude_tests = false;
	plain.ignore_exclusion_markers = true;
	return plain;
}

static int compare_numbers(const void *a, const void *b)
{
	return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

static int compare_functions(const void *left, const void *right)
{
	const struct tally_function *a = left, *b = right;
	return COMPARE(a->line, b->line) ?: strcmp(a->name, b->name);
}

static bool is_directive(const char *line, const char *name)
{
	line += strspn(line, " \t");
	return *line == '#' && text_starts_with(line + 1 + strspn(line + 1, " \t"), name);
}

/* `#if 0` is a kind of comment. */
static void add_changed_lines(const struct judge *judge, const struct source_text *source,
			      uint32_t **lines)
{
	AUTO(source_close) struct source_text *text = source_copy(source);
	size_t depth = 0;
	const char *line;
	for (uint32_t number = 1; (line = source_line(text, number)); number++) {
		if (is_directive(line, depth ? "if" : "if 0"))
			depth++;
		else if (depth &&
			 (is_directive(line, "endif") || (depth == 1 && is_directive(line, "el"))))
			depth--;
		else if (!depth && !is_directive(line, "") && source_line_has_words(line) &&
			 change_touches(judge->change, number, number))
			arrput(*lines, number);
	}
	ARRAY_SORT(*lines, compare_numbers);
}

static void read_outlines(struct judge *judge, const struct source_text *source)
{
	const char *path = judge->file->source.path;
	AUTO(arrfree) uint32_t *lines = NULL;
	FOR_EACH(line, judge->file->lines)
		arrput(lines, line->number);
	judge->built = outline_new(path, source, lines);
	add_changed_lines(judge, source, &lines);
	judge->written = outline_new(path, source, lines);
	if (judge->built->is_parsed && !judge->written->is_parsed) {
		outline_free(judge->written);
		arrclear(lines);
		judge->written = outline_new(path, source, lines);
	}
}

static bool touches_code(const struct judge *judge)
{
	FOR_EACH(line, judge->written->lines)
		if (change_touches(judge->change, line->number, line->number))
			return true;
	return false;
}

/* Keeps what the tally has of the statement. False if that is nothing. */
static bool keep_statement(struct judge *judge, const struct outline_line *line)
{
	size_t count = arrlenu(judge->kept);
	const struct outline_line *lines = judge->written->lines, *end = lines + arrlenu(lines);
	const struct outline_line *other = outline_line_at(judge->written, line->statement) ?: line;
	for (; other < end && (other <= line || other->statement == line->statement); other++)
		if (other->statement == line->statement &&
		    tally_line_at(judge->file, other->number))
			arrput(judge->kept, other->number);
	return arrlenu(judge->kept) > count;
}

enum acquaintance {
	FUNCTION_UNKNOWN,
	FUNCTION_NEVER_RAN,
	FUNCTION_MAY_HAVE_RUN,
};

static enum acquaintance acquaintance_with(const struct tally_file *file,
					   const struct outline_function *function)
{
	enum acquaintance result = FUNCTION_UNKNOWN;
	FOR_EACH(line, file->lines) {
		if (line->number < function->first || line->number > function->last)
			continue;
		if (line->count || line->unmeasured)
			return FUNCTION_MAY_HAVE_RUN;
		result = FUNCTION_NEVER_RAN;
	}
	return result;
}

static void add_statement(struct judge *judge, const struct outline_line *line,
			  enum acquaintance acquaintance)
{
	if (!line->is_sure && acquaintance != FUNCTION_UNKNOWN &&
	    outline_line_at(judge->built, line->number))
		return;
	bool is_open = acquaintance == FUNCTION_MAY_HAVE_RUN &&
		       outline_line_at(judge->built, line->number);
	arrput(judge->added,
	       ((struct tally_line){ .number = line->statement, .unmeasured = is_open }));
	arrput(judge->kept, line->statement);
}

static void add_unknown(struct judge *judge)
{
	const struct outline_function *functions = judge->written->functions;
	AUTO(arrfree) enum acquaintance *acquaintances = NULL;
	FOR_EACH(function, functions)
		arrput(acquaintances, acquaintance_with(judge->file, function));
	FOR_EACH(line, judge->written->lines)
		if (change_touches(judge->change, line->number, line->number) &&
		    !tally_line_at(judge->file, line->number) && !keep_statement(judge, line))
			add_statement(judge, line, acquaintances[line->function]);
	FOR_EACH(function, functions)
		if (function->name && function->last > function->first &&
		    acquaintances[function - functions] == FUNCTION_UNKNOWN)
			arrput(judge->file->functions,
			       ((struct tally_function){ .name = xstrdup(function->name),
							 .line = function->name_line }));
	ARRAY_SORT(judge->added, compare_numbers);
	FOR_EACH(line, judge->added)
		if (line == judge->added || line[-1].number != line->number)
			arrput(judge->file->lines, *line);
	ARRAY_SORT(judge->file->lines, compare_numbers);
	ARRAY_SORT(judge->file->functions, compare_functions);
	ARRAY_SORT(judge->kept, compare_numbers);
}

static unsigned drop_unchanged(uint32_t line, void *state)
{
	const struct judge *judge = state;
	bool is_kept = judge->kept && bsearch(&line, judge->kept, arrlenu(judge->kept),
					      sizeof(line), compare_numbers);
	return is_kept || change_touches(judge->change, line, line) ? 0 : EXCLUDE_LINE;
}

static bool has_missed_addition(const struct judge *judge)
{
	FOR_EACH(line, judge->added)
		if (!line->unmeasured && tally_line_at(judge->file, line->number))
			return true;
	return false;
}

/* An edit since the build does no harm while the change has no statement in the file. */
static struct error *judge_change(struct judge *judge, const struct source_options *options)
{
	struct tally_file *file = judge->file;
	AUTO(source_close) struct source_text *source = NULL;
	TRY(source_open(file->source.path, &source));
	read_outlines(judge, source);
	if (!source_has_changed(source, file->built)) {
		add_unknown(judge);
		tally_file_exclude(file, judge->profile, options);
		return NULL;
	}
	if (touches_code(judge))
		return error_new("the profile is older than the change to %s; build, and record "
				 "again",
				 file->source.name);
	judge->change = NULL;
	return NULL;
}

static struct error *narrow_file(struct tally_file *file, const struct profile *profile,
				 struct changes *changes, const struct source_options *options,
				 char ***unknown)
{
	struct judge judge = { .profile = profile,
			       .file = file,
			       .change = changes_to(changes, file->source.path) };
	struct error *error = judge.change && judge.change->hunks && file->built
				      ? judge_change(&judge, options)
				      : NULL;
	tally_file_filter(file, drop_unchanged, &judge);
	if (has_missed_addition(&judge))
		arrput(*unknown, xstrdup(file->source.name));
	outline_free(judge.built);
	outline_free(judge.written);
	arrfree(judge.kept);
	arrfree(judge.added);
	return error;
}

struct error *tally_check_checkout(const struct tally *tally, const struct source_options *options,
				   const char *top)
{
	const char *example = NULL;
	FOR_EACH(file, tally->files) {
		AUTO(free) char *real = path_real(file->source.path);
		if (file->built && path_within(real, top) &&
		    (path_exists(real) || source_overlay_find(options->overlay, real)))
			return NULL;
		if (file->built && !example)
			example = file->source.path;
	}
	if (!example)
		return NULL;
	return error_new("no source of the profile, such as %s, is in %s; record this checkout, or "
			 "say where the sources are with --map-path OLD=NEW",
			 example, top);
}

/* A language that covtrace cannot read counts if the profile has sources in it. */
static bool is_source(const struct tally *tally, const char *path)
{
	const char *extension = strrchr(basename(path), '.');
	FOR_EACH(file, tally->files)
		if (extension && file->built &&
		    text_compare(strrchr(basename(file->source.path), '.'), extension) == 0)
			return true;
	return outline_knows_language(path);
}

/* The caller frees the result, which marks the changed files that the tally has. */
static bool *find_known(const struct tally *tally, struct changes *changes)
{
	bool *is_known = xcalloc(arrlenu(changes->files), sizeof(*is_known));
	FOR_EACH(file, tally->files) {
		const struct file_change *change = changes_to(changes, file->source.path);
		if (change)
			is_known[change - changes->files] = true;
	}
	return is_known;
}

static void add_unknown_files(struct tally *tally, struct changes *changes,
			      const struct source_options *options)
{
	static const struct source_file never_built = { .path = "" };
	AUTO(free) bool *is_known = find_known(tally, changes);
	AUTO(free) char *root = source_root(options);
	struct source_options by_name = *options;
	by_name.path_maps = NULL;
	FOR_EACH(change, changes->files) {
		if (is_known[change - changes->files] || !change->path || !change->hunks ||
		    !is_source(tally, change->path))
			continue;
		AUTO(free) char *real = realpath(change->path, NULL);
		if (text_compare(real, change->path) != 0)
			continue;
		struct tally_file file = { .source = source_path_of(real, root, &by_name),
					   .built = &never_built };
		if (file.source.selected)
			arrput(tally->files, file);
		else
			free(file.source.path);
	}
}

struct error *tally_keep_changed(struct tally *tally, struct changes *changes,
				 const struct source_options *options, char ***unknown)
{
	TRY(tally_check_checkout(tally, options, changes->top));
	add_unknown_files(tally, changes, options);
	FOR_EACH(file, tally->files)
		TRY(narrow_file(file, tally->catalog->profile, changes, options, unknown));
	tally_total(tally);
	tally_sort(tally);
	return NULL;
}

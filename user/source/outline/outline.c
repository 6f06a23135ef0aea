#include "source/outline/outline.h"

#include "base/text.h"
#include "source/rust/rust.h"
#include "source/syntax/reader.h"

#include <string.h>

bool outline_knows_language(const char *path)
{
	return rust_knows_language(path) || syntax_knows_language(path);
}

/* Without a call or an assignment, what only its type could give code is a plain declaration. */
static void add_listed(struct outline *outline, const struct source_function *function,
		       const struct statement_line *listed, struct source_text *lines)
{
	bool is_sure = line_listing(listed) == LIST_ALWAYS;
	if (function->nodes[listed->node].is_reachable && !line_insert(listed->line) &&
	    (is_sure || strpbrk(source_line(lines, listed->line) ?: "", "(=")))
		arrput(outline->lines,
		       ((struct outline_line){ listed->line, listed->line,
					       arrlenu(outline->functions) - 1, is_sure }));
}

/* A line that goes on with an expression belongs to the latest listed line of that expression. */
static void add_function(struct outline *outline, const struct source_function *function,
			 struct source_text *lines)
{
	struct outline_function added = { function->name ? xstrdup(function->name) : NULL,
					  function->start.line, function->name_line,
					  function->end.line };
	arrput(outline->functions, added);
	AUTO(free) size_t *latest = xcalloc(arrlenu(function->nodes), sizeof(*latest));
	size_t next = 0;
	for (size_t i = 0; i <= arrlenu(function->spans); i++) {
		const struct span *span = i < arrlenu(function->spans) ? &function->spans[i] : NULL;
		for (; next < arrlenu(function->lines) &&
		       (!span || function->lines[next].line <= span->position.line);
		     next++) {
			size_t count = arrlenu(outline->lines);
			add_listed(outline, function, &function->lines[next], lines);
			if (arrlenu(outline->lines) > count)
				latest[function->nodes[function->lines[next].node].first_sibling] =
					count + 1;
		}
		size_t owner = span && span->node != NO_INDEX
				       ? latest[function->nodes[span->node].first_sibling]
				       : 0;
		if (!owner || line_insert(span->position.line))
			continue;
		struct outline_line line = outline->lines[owner - 1];
		line.number = span->position.line;
		if (line.number != arrlast(outline->lines).number)
			arrput(outline->lines, line);
	}
}

/* The reader may leave out a function that has an #include in it, so each after the first body
 * goes.
 */
static void blank_late_includes(struct source_text *text)
{
	char *start = (char *)text->bytes;
	char *body = start ? strstr(start, ")\n{") ?: strstr(start, ")\r\n{") : NULL;
	char *other = start ? strstr(start, ") {") : NULL;
	if (!body || (other && other < body))
		body = other;
	for (char *at = body; at && (at = strchr(at + 1, '#'));)
		if (strchr("\n\t ", at[-1]) &&
		    text_starts_with(at + 1 + strspn(at + 1, " \t"), "include"))
			memset(at, ' ', strcspn(at, "\r\n"));
}

static bool read_syntax(struct outline *outline, const char *path, const struct source_text *source,
			const uint32_t *code_lines, struct source_text *lines)
{
	AUTO(syntax_reader_free) struct syntax_reader *reader = syntax_reader_new();
	uint32_t *build = NULL;
	FOR_EACH(line, code_lines)
		arrput(build, *line);
	syntax_reader_expect(reader, path, build);
	AUTO(source_close) struct source_text *text = source_copy(source);
	blank_late_includes(text);
	const struct source_overlay overlay[] = { { (char *)path, *text }, { 0 } };
	syntax_reader_overlay(reader, overlay);
	const struct syntax *syntax;
	AUTO(error_free) struct error *error = syntax_read(reader, path, &syntax);
	if (error)
		return false;
	FOR_EACH(function, syntax->functions)
		add_function(outline, function, lines);
	outline->is_parsed = true;
	return true;
}

static bool read_rust(struct outline *outline, const struct source_text *text)
{
	AUTO(rust_source_free) struct rust_source *source = NULL;
	error_free(rust_source_read(text, &source));
	if (!source)
		return false;
	AUTO(arrfree) uint32_t *indices = NULL;
	FOR_EACH(function, source->functions) {
		arrput(indices, arrlenu(outline->functions));
		if (function->name)
			arrput(outline->functions,
			       ((struct outline_function){ xstrdup(function->name), function->first,
							   function->name_line, function->last }));
	}
	FOR_EACH(line, source->lines)
		if (line->function != NO_INDEX && line->role != RUST_LAST_BRACE)
			arrput(outline->lines,
			       ((struct outline_line){ line - source->lines, line->statement,
						       indices[line->function], line->is_sure }));
	return true;
}

/* These start a comment or a directive in the other languages that compilers take. */
static void read_any_language(struct outline *outline, struct source_text *lines)
{
	source_split(lines);
	arrput(outline->functions,
	       ((struct outline_function){ NULL, 1, 1, arrlenu(lines->lines) }));
	FOR_EACH(line, lines->lines) {
		const char *text = *line + strspn(*line, " \t");
		uint32_t number = line - lines->lines + 1;
		if (source_line_has_words(text) && !strchr("#!;*%.", *text) &&
		    strncmp(text, "--", 2) != 0)
			arrput(outline->lines, ((struct outline_line){ number, number, 0, false }));
	}
}

/* Of a line's statements, a sure one that starts on it speaks for it. */
static int compare_lines(const void *left, const void *right)
{
	const struct outline_line *a = left, *b = right;
	return COMPARE(a->number, b->number) ?: COMPARE(b->statement, a->statement)
	    ?: COMPARE(b->is_sure, a->is_sure) ?: COMPARE(a->function, b->function);
}

struct outline *outline_new(const char *path, const struct source_text *source,
			    const uint32_t *code_lines)
{
	struct outline *outline = xcalloc(1, sizeof(*outline));
	AUTO(source_close) struct source_text *lines = source_copy(source);
	bool is_read = rust_knows_language(path)
			       ? read_rust(outline, source)
			       : syntax_knows_language(path) &&
					 read_syntax(outline, path, source, code_lines, lines);
	if (!is_read)
		read_any_language(outline, lines);
	ARRAY_SORT(outline->lines, compare_lines);
	size_t kept = 0;
	FOR_EACH(line, outline->lines)
		if (!kept || outline->lines[kept - 1].number != line->number)
			outline->lines[kept++] = *line;
	arrtruncate(outline->lines, kept);
	return outline;
}

void outline_free(struct outline *outline)
{
	if (!outline)
		return;
	FOR_EACH(function, outline->functions)
		free(function->name);
	arrfree(outline->functions);
	arrfree(outline->lines);
	free(outline);
}

static int compare_to_line(const void *number, const void *line)
{
	return COMPARE(*(const uint32_t *)number, ((const struct outline_line *)line)->number);
}

const struct outline_line *outline_line_at(const struct outline *outline, uint32_t number)
{
	if (!outline->lines)
		return NULL;
	return bsearch(&number, outline->lines, arrlenu(outline->lines), sizeof(*outline->lines),
		       compare_to_line);
}

const struct outline_function *outline_function_at(const struct outline *outline, uint32_t number)
{
	const struct outline_function *found = NULL;
	FOR_EACH(function, outline->functions)
		if (function->first <= number && number <= function->last &&
		    !(found && found->name_line == number))
			found = function;
	return found;
}

#include "source/rust/rust.h"

#include "base/search.h"

#include <string.h>

bool rust_knows_language(const char *path)
{
	const char *dot = strrchr(path, '.');
	return dot && strcmp(dot, ".rs") == 0;
}

struct error *rust_source_read(const struct source_text *text, struct rust_source **out)
{
	AUTO(rust_source_free) struct rust_source *source = xcalloc(1, sizeof(*source));
	source->text = source_copy(text);
	TRY(rust_tokens_read((const char *)source->text->bytes ?: "", &source->tokens));
	rust_find_items(source);
	rust_find_steps(source);
	rust_find_decisions(source);
	*out = TAKE(source);
	return NULL;
}

void rust_source_free(struct rust_source *source)
{
	if (!source)
		return;
	FOR_EACH(function, source->functions) {
		free(function->name);
		arrfree(function->steps);
	}
	FOR_EACH(decision, source->decisions)
		arrfree(decision->outcomes);
	arrfree(source->functions);
	arrfree(source->decisions);
	arrfree(source->lines);
	arrfree(source->tokens);
	free(source->token_decisions);
	source_close(source->text);
	free(source);
}

struct rust_line rust_line_at(const struct rust_source *source, uint32_t number)
{
	return number < arrlenu(source->lines)
		       ? source->lines[number]
		       : (struct rust_line){ .function = NO_INDEX, .step = NO_INDEX };
}

static int compare_positions(const void *left, const void *right)
{
	const struct rust_token *a = left, *b = right;
	return COMPARE(a->line, b->line) ?: COMPARE(a->column, b->column);
}

uint32_t rust_token_at(const struct rust_source *source, uint32_t line, uint32_t column)
{
	struct rust_token key = { .line = line, .column = column };
	size_t count = COUNT_UP_TO(source->tokens, &key, compare_positions);
	return count && source->tokens[count - 1].line == line ? count - 1 : NO_INDEX;
}

#include "exercise.h"

#include "source/outline/outline.h"
#include "source/syntax/reader.h"

#include <assert.h>
#include <string.h>

/* The solver follows all of these without a check of its own. */
static void check_node(const struct source_function *function, uint32_t index)
{
	const struct node *node = &function->nodes[index];
	size_t count = arrlenu(function->nodes);
	assert(node->first_sibling <= index && index <= node->last_sibling);
	assert(node->last_sibling < count && node->outcome + 1 < count);
	assert(node->post_dominator == NO_INDEX || node->post_dominator < count);
	assert(node->first_edge + node->edge_count <= arrlenu(function->successors));
	assert(node->first_call + node->call_count <= arrlenu(function->calls));
	assert(node->kind != NODE_TEST || node->edge_count == 2);
	assert(node->kind != NODE_ARM || !node->outcome || node->edge_count == 1);
	for (uint32_t i = 0; i < node_arm_count(node); i++)
		assert(node_arm(function, index, i) < count);
	size_t steps = 0;
	for (uint32_t at = index; at != NO_INDEX; at = function->nodes[at].post_dominator, steps++)
		assert(steps < count);
}

static void check_function(const struct source_function *function)
{
	size_t count = arrlenu(function->nodes);
	assert(count > HEADING_NODE);
	for (uint32_t i = 0; i < count; i++)
		check_node(function, i);
	FOR_EACH(successor, function->successors)
		assert(*successor < count);
	FOR_EACH(label, function->labels)
		assert(label->selector < count && label->arm < count);
	FOR_EACH(span, function->spans)
		assert(span->node == NO_INDEX || span->node < count);
	FOR_EACH(line, function->lines)
		assert(line->node < count &&
		       (line == function->lines || line[-1].line <= line->line));
}

static bool read_as(const char *path, const struct source_text *source)
{
	AUTO(syntax_reader_free) struct syntax_reader *reader = syntax_reader_new();
	const struct syntax *syntax;
	AUTO(error_free)
	struct error *error = syntax_read_text(reader, path, (const char *)source->bytes,
					       arrlenu(source->bytes), &syntax);
	FOR_EACH(function, syntax->functions)
		check_function(function);
	return !error;
}

bool exercise_source(const uint8_t *bytes, size_t size)
{
	AUTO(source_close) struct source_text *source = source_from_bytes(bytes, size);
	outline_free(outline_new("/absent/a.rs", source, NULL));
	bool is_c = read_as("/absent/a.c", source);
	return read_as("/absent/a.cpp", source) || is_c;
}

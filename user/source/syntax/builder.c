#include "source/syntax/builder.h"

#include <sys/param.h>

/* A token that has been looked at, and that no node owns. */
#define NOBODY (NO_INDEX - 1)
#define HASH_FACTOR UINT64_C(0x100000001b3)

uint32_t builder_add_node(struct builder *builder, enum node_kind kind)
{
	uint32_t index = arrlenu(builder->function->nodes);
	struct node node = { .kind = kind,
			     .first_sibling = index,
			     .last_sibling = index,
			     .in_handler = builder->in_handler,
			     .loop_depth = MIN(builder->loop_depth, UINT8_MAX) };
	arrput(builder->function->nodes, node);
	return index;
}

void builder_add_edge(struct builder *builder, uint32_t from, uint32_t to)
{
	if (from != to)
		arrput(builder->edges, ((struct flow_edge){ from, to }));
}

void builder_jump(struct builder *builder, uint32_t to)
{
	FOR_EACH(end, builder->ends)
		builder_add_edge(builder, *end, to);
	arrclear(builder->ends);
}

void builder_go_on(struct builder *builder, uint32_t to)
{
	builder_jump(builder, to);
	arrput(builder->ends, to);
}

static bool is_in_macro_node(const struct builder *builder, uint32_t token)
{
	if (builder->macro_node == NO_INDEX || !is_from_macro(builder->parser, token))
		return false;
	const struct node *node = &builder->function->nodes[builder->macro_node];
	return !node_decides(node) &&
	       !position_compare(node->position, token_position(&builder->parser->tokens[token]));
}

uint32_t builder_step(struct builder *builder, enum node_kind kind, uint32_t token)
{
	if (is_in_macro_node(builder, token)) {
		struct node *node = &builder->function->nodes[builder->macro_node];
		node->kind = NODE_STATEMENT;
		/* Flow enters it part of the way through, as at one of several cases. */
		FOR_EACH(end, builder->ends)
			node->is_opaque |= *end != builder->macro_node;
		if (arrlenu(builder->ends))
			builder_go_on(builder, builder->macro_node);
		return builder->macro_node;
	}
	uint32_t node = builder_add_node(builder, kind);
	builder->function->nodes[node].position = token_position(&builder->parser->tokens[token]);
	if (is_from_macro(builder->parser, token))
		builder->macro_node = node;
	builder_go_on(builder, node);
	return node;
}

void ends_join(uint32_t **ends, uint32_t **more)
{
	if (arrlenu(*more) > arrlenu(*ends)) {
		uint32_t *longer = *more;
		*more = *ends;
		*ends = longer;
	}
	FOR_EACH(end, *more)
		if (!arrlenu(*ends) || arrlast(*ends) != *end)
			arrput(*ends, *end);
	arrfree(*more);
}

void builder_own(struct builder *builder, struct extent extent, uint32_t node, enum token_role role)
{
	for (uint32_t at = extent.first; at < extent.end; at++)
		if (builder_owner(builder, at)->node == NO_INDEX)
			*builder_owner(builder, at) =
				(struct owner){ node == NO_INDEX ? NOBODY : node, role };
}

/* The greater is listed in more builds. */
static int compare_listings(const struct statement_line *a, const struct statement_line *b)
{
	return COMPARE(line_listing(a), line_listing(b)) ?: COMPARE(a->listing, b->listing);
}

/* However such a macro is defined, the statement is there. */
static bool names_type(const struct parser *parser, uint32_t at)
{
	enum {
		LONGEST_TYPE = 16
	};
	uint32_t next = at;
	while (is_from_macro(parser, next) && next - at < LONGEST_TYPE &&
	       word_at(parser, next) != ';')
		next = token_after(parser, next);
	while (next > at && word_at(parser, next) == '*')
		next++;
	return next > at && is_name_at(parser, next) && word_at(parser, next + 1) == '=' &&
	       !(parser->tokens[next].flags & TOKEN_ASSUMED);
}

void builder_list(struct builder *builder, uint32_t token, uint32_t node, enum listing listing)
{
	const struct token *listed = &builder->parser->tokens[token];
	bool is_dead_part = node == builder->macro_node && !arrlenu(builder->ends) &&
			    is_from_macro(builder->parser, token);
	bool is_assumed =
		listed->flags & TOKEN_ASSUMED && !names_type(builder->parser, token) &&
		!(builder->parser->tokens[builder->definition.body].flags & TOKEN_ASSUMED);
	/* A macro that throws has code however it is defined, and assertions vouch for each other.
	 */
	is_assumed &= listed->flags & TOKEN_OPTIONAL ||
		      (listing != LIST_IF_ASSERTING && listed->word != WORD_THROW);
	struct statement_line line = { listed->line, node, MIN(listing, builder->listing),
				       is_assumed, false };
	if (is_dead_part || (listing == LIST_IF_ASSERTING && builder->listing != LIST_ALWAYS))
		line.listing = LIST_IF_CODE;
	struct statement_line *lines = builder->function->lines;
	if (!lines || arrlast(lines).line != line.line || arrlast(lines).node != node) {
		arrput(builder->function->lines, line);
	} else if (compare_listings(&line, &arrlast(lines)) > 0) {
		line.is_remainder = arrlast(lines).is_remainder;
		arrlast(lines) = line;
	}
}

void builder_list_remainder(struct builder *builder, uint32_t token, uint32_t node)
{
	size_t known = arrlenu(builder->function->lines);
	builder_list(builder, token, node,
		     token_acts(builder->parser, token) ? LIST_ALWAYS : LIST_IF_CODE);
	struct statement_line *line = &arrlast(builder->function->lines);
	line->is_remainder = (line->is_remainder || arrlenu(builder->function->lines) > known) &&
			     called_word(builder->parser, token) == WORD_END;
}

/* Any name that is not called. */
static bool is_variable_at(const struct parser *parser, uint32_t at)
{
	return is_name_at(parser, at) && word_at(parser, at + 1) != '(';
}

static uint64_t fingerprint_of(const struct parser *parser, struct definition definition)
{
	uint64_t hash = 0;
	for (uint32_t at = definition.body; at < definition.end; at++)
		hash = hash * HASH_FACTOR +
		       (is_variable_at(parser, at) ? WORD_END : word_at(parser, at));
	return hash;
}

/* A declaration elsewhere may give defaults to a function that is defined outside its class. */
static void read_parameters(struct builder *builder)
{
	struct parser *parser = builder->parser;
	struct definition definition = builder->definition;
	uint32_t open = parser_skip_template(parser, definition.name + 1, definition.body);
	struct list_size size = { ANY_ARGUMENTS, 0 };
	if (word_at(parser, open) == '(' && word_at(parser, definition.name) != WORD_OPERATOR) {
		size = measure_list(parser, open);
		builder_find_parameters(builder, open);
	}
	builder->function->most_arguments = size.items;
	builder->function->fewest_arguments = definition.is_in_class ? size.without_default : 0;
}

void builder_begin(struct builder *builder, struct parser *parser, struct definition definition,
		   struct source_function *function)
{
	const struct token *tokens = parser->tokens;
	*function = (struct source_function){
		.name = parser->words->all[word_at(parser, definition.name)].text,
		.name_line = tokens[definition.name].line,
		.class_name = definition.class_name,
		.fingerprint = fingerprint_of(parser, definition),
		.start = token_position(&tokens[definition.start]),
		.body = token_position(&tokens[definition.body]),
		.end = token_position(&tokens[definition.end - 1]),
		.is_lambda = definition.is_lambda,
		.is_named_by_macro = is_from_macro(parser, definition.name),
		.is_always_emitted = definition.is_always_emitted,
		.is_opt_out = definition.is_opt_out,
		.is_static = definition.is_static,
		.is_member = definition.is_member,
		.is_in_namespace = definition.is_in_namespace,
		.is_of_class = definition.is_of_class,
		.is_virtual = definition.is_virtual,
		.is_constructor = definition.is_constructor,
		.is_called_unnamed = definition.is_constructor ||
				     word_at(parser, definition.name) == WORD_OPERATOR,
	};
	*builder = (struct builder){ parser,
				     function,
				     definition,
				     .targets.selector = NO_INDEX,
				     .macro_node = NO_INDEX,
				     .listing = LIST_ALWAYS };
	read_parameters(builder);
	arrsetlen(builder->owners, definition.end - definition.start);
	FOR_EACH(owner, builder->owners)
		*owner = (struct owner){ NO_INDEX, ROLE_OPERAND };
	while (arrlenu(function->nodes) < HEADING_NODE)
		builder_add_node(builder, NODE_WAYPOINT);
	arrput(builder->ends, START_NODE);
	builder_step(builder, NODE_STATEMENT, definition.name);
	builder_list(builder, definition.name, HEADING_NODE, LIST_ALWAYS);
}

static void resolve_gotos(struct builder *builder)
{
	hmdefault(builder->labels, NO_INDEX);
	FOR_EACH(word, builder->taken_labels)
		arrput(builder->gotos, ((struct named_node){ *word, COMPUTED_GOTO_NODE }));
	FOR_EACH(jump, builder->gotos) {
		uint32_t label = hmget(builder->labels, jump->key);
		if (label != NO_INDEX)
			builder_add_edge(builder, jump->value, label);
	}
}

/* A test keeps its two arms: a macro in a condition is an expression. */
static void add_early_exits(struct builder *builder)
{
	FOR_EACH(node, builder->leavers)
		if (!node_decides(&builder->function->nodes[*node]))
			builder_add_edge(builder, *node, EXIT_NODE);
}

static int compare_edges(const void *left, const void *right)
{
	const struct flow_edge *a = left, *b = right;
	return COMPARE(a->from, b->from) ?: COMPARE(a->to, b->to);
}

/* Arms are made in their order, so sorting keeps it. */
static void store_edges(struct builder *builder)
{
	struct source_function *function = builder->function;
	ARRAY_SORT(builder->edges, compare_edges);
	FOR_EACH(edge, builder->edges) {
		struct node *from = &function->nodes[edge->from];
		if (edge > builder->edges && !compare_edges(edge, edge - 1))
			continue;
		if (!from->edge_count++)
			from->first_edge = arrlenu(function->successors);
		arrput(function->successors, edge->to);
		struct node *to = &function->nodes[edge->to];
		to->is_join |= to->is_entered && !edge_goes_back(edge->from, edge->to);
		to->is_entered = true;
	}
}

static int compare_calls(const void *left, const void *right)
{
	const struct node_call *a = left, *b = right;
	return COMPARE(a->node, b->node);
}

static void store_calls(struct builder *builder)
{
	struct source_function *function = builder->function;
	ARRAY_SORT(builder->calls, compare_calls);
	FOR_EACH(call, builder->calls) {
		if (!function->nodes[call->node].call_count++)
			function->nodes[call->node].first_call = arrlenu(function->calls);
		arrput(function->calls, call->call);
	}
}

static void spell(struct builder *builder, uint32_t index, uint32_t token)
{
	struct node *node = &builder->function->nodes[index];
	uint32_t word = word_at(builder->parser, token);
	bool is_operand = builder->parser->words->all[word].is_number ||
			  is_variable_at(builder->parser, token);
	node->has_address |= word == WORD_ARROW || word == '[' ||
			     (word == '*' && !ends_operand(builder->parser, token - 1));
	node->spelling = node->spelling * HASH_FACTOR + word;
	node->pattern = node->pattern * HASH_FACTOR + (is_operand ? WORD_LITERAL : word);
}

/* Of the tokens of one macro, which share a position, the first that has a node counts. */
static void store_spans(struct builder *builder)
{
	struct span **spans = &builder->function->spans;
	FOR_EACH(owner, builder->owners) {
		uint32_t token = builder->definition.start + (owner - builder->owners);
		bool is_owned = owner->node < arrlenu(builder->function->nodes);
		struct span span = { token_position(&builder->parser->tokens[token]),
				     is_owned ? owner->node : NO_INDEX, owner->role };
		if (is_owned)
			spell(builder, owner->node, token);
		struct span *last = *spans ? &arrlast(*spans) : NULL;
		if (last && position_compare(last->position, span.position) >= 0 &&
		    line_insert(last->position.line) == line_insert(span.position.line)) {
			if (last->node == NO_INDEX)
				*last = (struct span){ last->position, span.node, span.role };
		} else if (!last || last->position.line != span.position.line ||
			   last->node != span.node || last->role != span.role ||
			   is_from_macro(builder->parser, token)) {
			arrput(*spans, span);
		}
	}
	if (builder->parser->has_inserts)
		ARRAY_SORT(*spans, span_compare);
}

static int compare_lines(const void *left, const void *right)
{
	const struct statement_line *a = left, *b = right;
	return COMPARE(a->line, b->line) ?: COMPARE(a->node, b->node) ?: compare_listings(b, a);
}

/* A line that ends one statement and holds another, as `b)) return;` does, is the second one's. */
static bool yields_line(const struct source_function *function, const struct statement_line *line)
{
	const struct statement_line *next = line + 1;
	return line->is_remainder && line < &arrlast(function->lines) && next->line == line->line &&
	       line_listing(next) == LIST_ALWAYS &&
	       next->node > function->nodes[line->node].last_sibling;
}

/* So is one that has a statement before the function's last brace, which comes first here. */
static bool brace_yields_line(const struct source_function *function,
			      const struct statement_line *line)
{
	for (const struct statement_line *next = line + 1;
	     next <= &arrlast(function->lines) && next->line == line->line; next++)
		if (line_listing(next) == LIST_ALWAYS && function->nodes[next->node].is_reachable)
			return true;
	return line_listing(line) != LIST_ALWAYS;
}

/* What cannot be reached has no code, unless the reader is wrong about it. */
static void store_lines(struct source_function *function, bool drops_unreachable)
{
	size_t kept = 0;
	ARRAY_SORT(function->lines, compare_lines);
	FOR_EACH(line, function->lines) {
		if (!function->nodes[line->node].is_reachable) {
			if (drops_unreachable)
				continue;
			line->listing = LIST_IF_CODE;
		}
		if (line->node == EXIT_NODE ? brace_yields_line(function, line)
					    : yields_line(function, line))
			continue;
		if (!kept || function->lines[kept - 1].line != line->line ||
		    function->lines[kept - 1].node != line->node)
			function->lines[kept++] = *line;
	}
	arrtruncate(function->lines, kept);
}

/*
 * A test has one more operand than connectives. All the jumps of a switch are taken to be its own.
 */
static void add_hidden_arms(struct builder *builder)
{
	for (uint32_t i = 0, count = arrlenu(builder->function->nodes); i < count; i++) {
		struct node *node = &builder->function->nodes[i];
		if (node->kind == NODE_SWITCH)
			node->hidden_test_count = 0;
		else if (node->kind == NODE_TEST && node->hidden_test_count)
			node->hidden_test_count = MIN(node->hidden_test_count + 1, UINT8_MAX);
		node->first_hidden_arm = arrlenu(builder->function->nodes);
		for (unsigned left = 2 * node->hidden_test_count; left > 0; left--)
			builder_add_node(builder, NODE_ARM);
	}
}

void builder_finish(struct builder *builder)
{
	resolve_gotos(builder);
	add_early_exits(builder);
	store_edges(builder);
	store_calls(builder);
	store_spans(builder);
	add_hidden_arms(builder);
	function_find_dominators(builder->function);
	function_find_runs(builder->function);
	store_lines(builder->function, builder->asks_if_compiling);
	arrfree(builder->owners);
	arrfree(builder->edges);
	arrfree(builder->calls);
	arrfree(builder->ends);
	hmfree(builder->labels);
	arrfree(builder->gotos);
	arrfree(builder->leavers);
	arrfree(builder->parameters);
	arrfree(builder->taken_labels);
}

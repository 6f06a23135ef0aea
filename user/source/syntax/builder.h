/*
 * Builds one function's graph. Flow is kept as a list of loose ends: the nodes from which control
 * passes to whatever node comes next. Where the list is empty, code is unreachable.
 */
#pragma once

#include "source/syntax/parser.h"

#include <sys/param.h>

struct flow_edge {
	uint32_t from;
	uint32_t to;
};

struct named_node {
	uint32_t key; /* A word. */
	uint32_t value;
};

struct node_call {
	uint32_t node;
	struct named_call call;
	uint32_t open; /* Its bracket. */
};

/* Who owns a token. */
struct owner {
	uint32_t node;
	enum token_role role;
};

/* The innermost loop or switch. */
struct jump_targets {
	uint32_t **breaks; /* Lists of loose ends; NULL outside any. */
	uint32_t **continues;
	uint32_t selector; /* The switch's node, or NO_INDEX. */
	bool *has_default;
	struct extent labels;		  /* Those before its statement. */
	const struct jump_targets *outer; /* Or NULL. */
};

struct builder {
	struct parser *parser;
	struct source_function *function;
	struct definition definition;
	struct owner *owners; /* For each token of the definition. */
	struct flow_edge *edges;
	struct node_call *calls;
	uint32_t *ends;
	uint32_t *parameters; /* Their words, or 0 for those that may change. */
	struct jump_targets targets;
	struct named_node *labels;
	struct extent labels_ahead; /* Those before the statement in progress. */
	struct named_node *gotos;   /* A plain list. */
	uint32_t *taken_labels;	    /* The words of those whose address is taken. */
	uint32_t *leavers;    /* Nodes that may return, by an unknown macro or by suspending. */
	uint32_t macro_node;  /* The last that a macro made, or NO_INDEX. */
	enum listing listing; /* The most that a line here gets. */
	bool in_handler;
	bool asks_if_compiling; /* What is then unreachable has code, but never runs. */
	unsigned loop_depth;
	uint32_t initialiser; /* The bracket of the constructor's last one, or 0. */
	struct extent result; /* What the `return` in progress gives; or nothing. */
	struct {
		struct extent extent;
		uint32_t node;
	} last_value; /* The last full expression that was no condition. */
	/* Of the condition in progress. */
	bool in_macro_test;
	bool in_constant; /* After `if constexpr`. */
	bool has_constant_test;
};

/* The loose ends of a condition. */
struct outcomes {
	uint32_t *if_true;
	uint32_t *if_false;
};

/* builder.c */
void builder_begin(struct builder *builder, struct parser *parser, struct definition definition,
		   struct source_function *function);
void builder_finish(struct builder *builder);
/* A node that nothing leads to yet. */
uint32_t builder_add_node(struct builder *builder, enum node_kind kind);
void builder_add_edge(struct builder *builder, uint32_t from, uint32_t to);
/* Leads the loose ends to a node, and leaves none. */
void builder_jump(struct builder *builder, uint32_t to);
/* The same, but the node is then the one loose end. */
void builder_go_on(struct builder *builder, uint32_t to);
/* Goes on to a new node that starts at a token, or stays in that of the token's macro. */
uint32_t builder_step(struct builder *builder, enum node_kind kind, uint32_t token);
/* Moves a list of loose ends onto another. */
void ends_join(uint32_t **ends, uint32_t **more);
/* Gives a node those of the tokens that have no owner yet. */
void builder_own(struct builder *builder, struct extent extent, uint32_t node,
		 enum token_role role);
/* Lists the token's line as a line of the node. */
void builder_list(struct builder *builder, uint32_t token, uint32_t node, enum listing listing);
/* The same for a token that is not on the node's first line. */
void builder_list_remainder(struct builder *builder, uint32_t token, uint32_t node);

static inline struct extent extent_from(uint32_t first, struct extent rest)
{
	return (struct extent){ MIN(first, rest.end), rest.end };
}

static inline struct node *builder_node(const struct builder *builder, uint32_t index)
{
	return &builder->function->nodes[index];
}

static inline struct owner *builder_owner(const struct builder *builder, uint32_t token)
{
	return &builder->owners[token - builder->definition.start];
}

/* dominators.c: sets which nodes are reachable, their last sources and both their dominators. */
void function_find_dominators(struct source_function *function);

/* runs.c: sets the runs of the nodes. */
void function_find_runs(struct source_function *function);

/* constants.c: notes the value, or the range of values, that leads to an arm of the switch. */
void build_case_label(struct builder *builder, uint32_t arm, struct extent value);

/* rounds.c */
struct loop_parts {
	struct extent start, test, step, body;
};

/* Of a `for`, each time that it starts; or 0 if that is not a known constant. */
uint32_t count_rounds(struct parser *parser, struct loop_parts loop);

/*
 * statements.c, loops.c and jumps.c. A rule takes what is left of a block, which starts with its
 * statement, and returns where that ends.
 */
void build_statements(struct builder *builder, struct extent extent);
uint32_t build_statement(struct builder *builder, struct extent rest);
uint32_t build_for(struct builder *builder, struct extent rest);
uint32_t build_while(struct builder *builder, struct extent rest);
uint32_t build_do(struct builder *builder, struct extent rest);
uint32_t build_opaque_loop(struct builder *builder, struct extent head, struct extent rest);
uint32_t build_switch(struct builder *builder, struct extent rest);
uint32_t build_jump(struct builder *builder, struct extent rest);
/* These two are for any number of labels, and of `catch` clauses. */
uint32_t build_labels(struct builder *builder, struct extent rest);
uint32_t build_handlers(struct builder *builder, struct extent rest);
/* A place to jump to. In a macro, that is the macro's own node. */
uint32_t build_waypoint(struct builder *builder, uint32_t token);
/* An expression or a declaration. */
void build_simple(struct builder *builder, uint32_t keyword, struct extent extent);
/* Any statement in the brackets at `open` that comes before the condition, which it returns. */
struct extent build_initialiser(struct builder *builder, uint32_t *keyword, uint32_t open);

/* expressions.c: each is for a full expression, which `keyword` introduces. */
/* Returns the node that ends it. */
uint32_t build_value(struct builder *builder, uint32_t keyword, struct extent extent,
		     enum listing listing);
/* Leaves no loose ends but those that it returns. */
struct outcomes build_condition(struct builder *builder, uint32_t keyword, struct extent extent);
/* One node, whatever decisions the tokens hold. */
uint32_t build_opaque(struct builder *builder, struct extent extent, enum listing listing);
/* Makes a node a test. */
struct outcomes build_arms(struct builder *builder, uint32_t node);

/* behaviour.c */
/* Gives the node the tokens that no operand has taken, and what they do. */
void builder_fill_node(struct builder *builder, uint32_t index, struct extent extent,
		       enum token_role role);
void builder_hide_tests(struct builder *builder, uint32_t index, unsigned count);

/* names.c: where the word that the bracket at `open` calls is looked up. */
struct named_call builder_name_call(const struct builder *builder, uint32_t open, uint32_t called);

/* effects.c: what tokens do, as far as their spelling tells. */
/*
 * The name that the bracket at `open` calls; WORD_END if it is no call, and '(' if it has no name.
 */
uint32_t called_word(const struct parser *parser, uint32_t open);
struct list_size {
	uint8_t items;		 /* Or ANY_ARGUMENTS. */
	uint8_t without_default; /* The items before the first that has `=` or `...`. */
};

/* Of the arguments or the parameters in the brackets at `open`. */
struct list_size measure_list(struct parser *parser, uint32_t open);
/* Whether the compiler works out all of the statement that starts at the token. */
bool runs_when_compiled(const struct parser *parser, uint32_t first);
/* Where the `sizeof`, the template's arguments or the like that start at `at` end; or `at`. */
uint32_t skip_unevaluated(struct parser *parser, uint32_t at, uint32_t end);
/* When a statement that is an expression or a declaration is listed. */
enum listing statement_listing(const struct parser *parser, struct extent extent);
/* Whether the token is one for which a compiler gives code to a statement's later line. */
bool token_acts(const struct parser *parser, uint32_t at);
/* Whether the compiler knows the value, though the reader does not. */
bool is_compile_time_constant(struct parser *parser, struct extent extent);
/* The `struct`, `class` or `union` of a statement that defines one; or 0. */
uint32_t find_class_key(struct parser *parser, struct extent extent);
/* As `auto name = [&] { ... };` does. Its line is the lambda's, which may never be called. */
bool only_makes_closure(struct parser *parser, struct extent extent);
/* Where the message of `CHECK(x) << "why"` starts, if that goes on in later lines; or 0. */
uint32_t find_message(const struct builder *builder, struct extent extent);

/* operands.c */
bool ends_operand(const struct parser *parser, uint32_t at);
/* Whether one of the operators joins two operands, outside brackets and within its expression. */
bool has_infix(const struct parser *parser, struct extent extent, const char *operators);
/* Of a && or a ||. The first also makes a reference, and takes the address of a label. */
bool is_connective(const struct parser *parser, uint32_t at);
/* A keyword of one, or a name such as `size_t`. */
bool is_integer_type(const struct parser *parser, uint32_t at);
bool token_is_spelled(const struct parser *parser, uint32_t at, const char *spelling);
/* Without the brackets and the hints of likelihood around it. */
struct extent operand_unwrap(struct parser *parser, struct extent extent);
/* False unless it is one expression of integers and known enumerators. */
bool extent_evaluate(const struct parser *parser, struct extent extent, int64_t *value);
/* False unless it is an integer constant, a known enumerator or a null pointer. */
bool operand_evaluate(struct parser *parser, struct extent extent, int64_t *value);

/* Whether a build may give that constant another value than the reader has. */
bool operand_may_vary(const struct parser *parser, struct extent extent);

/* passing.c: `open` is the bracket of the list. */
void builder_find_parameters(struct builder *builder, uint32_t open);
/* The position of the unchanging parameter that the extent is, or 0. */
uint8_t builder_parameter(const struct builder *builder, struct extent extent);
void builder_read_arguments(struct builder *builder, uint32_t open, struct named_call *call);
/* Notes the call whose result the test compares, be that `value` itself or just assigned to it. */
void builder_find_asked_call(struct builder *builder, uint32_t test, struct extent value);
/* Whether it is all that the `return` in progress gives. */
bool builder_is_result(const struct builder *builder, struct extent extent);
/* These two are for an expression that is. */
void builder_read_result(struct builder *builder, uint32_t node);
void builder_set_outcomes(struct builder *builder, struct outcomes outcomes);

/* questions.c */
/* Of one operand of a condition. `value` gets what it compares with a constant, if it does. */
struct question question_read(const struct builder *builder, struct extent test,
			      struct extent *value);
/* Only what it says of the value holds. */
struct question question_of_switch(const struct builder *builder, struct extent value);

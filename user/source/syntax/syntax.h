/*
 * What a C or C++ source says about its functions: their statements and decisions, and how control
 * may flow between them. It is the same at every level of optimisation. No type is looked up, and
 * all that one macro expands to is one node, since compilers give all of it one position.
 */
#pragma once

#include "source/tokens/position.h"

enum node_kind {
	NODE_WAYPOINT,	/* It has no code: a label, the top of a loop, or one of those below. */
	NODE_STATEMENT, /* Or a part of one that runs as a whole, or a function's heading. */
	NODE_TEST,	/* Its successors are its two arms: true, then false. */
	NODE_SWITCH,	/* Its successors are its arms: one for each run of labels, in order. */
	NODE_ARM,
};

/* Every function begins with these nodes. The others follow in the order in which they run. */
enum {
	START_NODE,	    /* Before the function is called. */
	UNWINDING_NODE,	    /* An exception is on its way to a handler. */
	COMPUTED_GOTO_NODE, /* On the way to a label whose address is taken. */
	SUSPENDED_NODE,	    /* A coroutine is about to be resumed. */
	EXIT_NODE,	    /* The closing brace is its line. */
	HEADING_NODE,
};

/* From the first part of a plain `for`, over the top of the loop. */
#define START_TO_TEST 2

/* When a report lists a line. Each holds in more builds than the one before. */
enum listing {
	LIST_IF_CODE, /* It has instructions: only its type, or an unknown macro, could tell. */
	LIST_IF_ASSERTING, /* It is an assertion, and some assertion of its file has code. */
	LIST_IF_ROWS, /* The line table mentions it: a constant decides whether it is compiled. */
	LIST_ALWAYS,
};

enum question_kind {
	ASKS_UNKNOWN,
	ASKS_ORDER, /* These two are about a value that the reader does not know. */
	ASKS_EQUAL,
	ASKS_EQUAL_TO_CONSTANT,
	ASKS_BELOW_CONSTANT,
};

/* Who may have worked out the value, from the farthest on. */
enum value_origin {
	ORIGIN_ELSEWHERE,
	ORIGIN_CALLER,
	ORIGIN_FUNCTION,
};

/* What a test asks about one value, as far as its spelling tells. */
struct question {
	int32_t constant;
	uint8_t kind;	/* enum question_kind */
	uint8_t origin; /* enum value_origin */
	bool is_negated;
	bool is_computed;  /* The test works the value out, by more than the mask. */
	bool is_sum;	   /* The code may ask about what was added to, with another constant. */
	bool is_unsure;	   /* The compiler may see another constant or mask. */
	uint8_t parameter; /* From 1, if the value is one that never changes; or 0. */
	uint32_t mask;	   /* The value is these bits of another, or 0. */
	uint32_t subject;  /* A hash of the value's tokens, or 0 if it may be another each time. */
};

enum value_kind {
	VALUE_UNKNOWN,
	VALUE_CONSTANT,
	VALUE_ADDRESS,	 /* Not a null pointer. */
	VALUE_PARAMETER, /* The function's own, which never changes. The value is its position. */
	VALUE_DERIVED,	 /* An argument that is a sum, or has bits set or cleared. */
};

/* An argument or a result, as far as its spelling tells. */
struct known_value {
	int32_t value;
	uint8_t kind;	  /* enum value_kind */
	uint8_t position; /* Of an argument, from 1. */
};

struct node {
	struct position position; /* Line 0 if it has none. An arm of a switch has its label's. */
	uint32_t first_edge;	  /* In the function's successors. */
	uint32_t edge_count;
	uint32_t first_call; /* In the function's calls. */
	uint32_t call_count;
	uint32_t first_sibling; /* The nodes of one full expression are consecutive. */
	uint32_t last_sibling;
	uint32_t dominator;	 /* An earlier node that is on every way to it, or START_NODE. */
	uint32_t post_dominator; /* The nearest node on every way to the exit, or NO_INDEX. */
	uint32_t last_source;	 /* No node after this one leads to it. */
	uint32_t outcome; /* Of a test among several: a waypoint for true, and then one for false;
			     or 0. */
	uint32_t rounds;  /* Of the test of a `for`, if they are a known constant; or 0. */
	uint32_t run; /* Of a test, a switch or an arm: the first node of its run, or 0. See runs.c.
		       */
	uint32_t spelling; /* A hash of its own tokens. */
	uint32_t pattern;  /* The same, with all numbers and names alike, but for those of calls. */
	uint32_t first_hidden_arm; /* Two for each hidden test. No edge leads to them. */
	struct question question;  /* Of a test or a switch. */
	struct known_value result; /* What the function returns, if flow passes here. */
	uint8_t hidden_test_count; /* Of the decisions that its macro is known to make. */
	uint8_t kind;		   /* enum node_kind */
	uint8_t loop_depth;   /* A loop's head is deeper than what is around it, and its body still
				 more. */
	bool compares : 1;    /* Its own tokens make a truth value. */
	bool has_address : 1; /* They reach into memory, by an arrow, an index or a star. */
	bool is_assertion : 1;
	bool is_do_macro : 1; /* gcc may put the mark of its `while (0)` after the next join. */
	bool is_join : 1;     /* Several edges lead to it. */
	bool is_entered : 1;
	bool is_reachable : 1;
	bool is_opaque : 1;	  /* Its parts need not run as often as it does, as in a macro. */
	bool hides_decisions : 1; /* They are in a macro, so they are not in the graph. */
	bool is_constant : 1;	  /* A test that the compiler decides. */
	bool is_loop_test : 1;
	bool is_in_loop_head : 1; /* It is a loop's test, or a part of a `for`. */
	bool is_default : 1;	  /* An arm of a switch. */
	bool in_handler : 1;	  /* Of an exception. */
	bool is_catch : 1;	  /* Or the waypoint before those of one `try`. */
	bool throws : 1;
};

/* What a token is to the node that owns it. Compilers differ in where they put a test's jump. */
enum token_role {
	ROLE_OPERAND,
	ROLE_KEYWORD,	  /* Before the first operand; its node is the first sibling. */
	ROLE_CONNECTIVE,  /* && or ||; its node is the first test on its right. */
	ROLE_SURROUNDING, /* Around a decision, so it may run before that or after it. */
};

/* A stretch of one line, up to the next span. */
struct span {
	struct position position;
	uint32_t node; /* Or NO_INDEX. */
	enum token_role role;
};

int span_compare(const void *left, const void *right);

struct statement_line {
	uint32_t line;
	uint32_t node;
	enum listing listing;
	bool is_assumed;   /* To be compiled, by a condition on a macro that was never seen. */
	bool is_remainder; /* It has only the end of the node, and no call. */
};

/* Where its function has code, that tells better than any assumption. */
static inline enum listing line_listing(const struct statement_line *line)
{
	return line->is_assumed ? LIST_IF_CODE : line->listing;
}

/* One `case`, with the values that it stands for. */
struct case_label {
	uint32_t selector;
	uint32_t arm;
	int32_t low, high;
	bool is_known;
	bool is_sure; /* No build can give it other values. */
};

/* Of a call or a function that has a pack, or `...`. */
#define ANY_ARGUMENTS UINT8_MAX

struct named_call {
	const char *name;
	uint8_t argument_count;
	bool is_on_object;	/* After a dot or an arrow. */
	bool is_initialiser;	/* Of a member or a base, in a constructor. */
	bool is_standard;	/* After `std::`. */
	bool is_global;		/* After a bare `::`. */
	bool has_unknown_scope; /* After `X::`, where the sources define no class or namespace X. */
	bool is_outside_class;	/* Without a qualifier, where no member is in sight. */
	bool is_virtual;	/* Some class has a virtual member of that name. */
	bool may_be_foreign;	/* On an object: the standard library has such a member, or it is a
				   field. */
	uint32_t class_name;	/* Where the name is looked up first, as in a function; or 0. */
	uint32_t first_known;	/* Of its arguments, among its function's. */
	uint8_t known_count;
	uint32_t asker; /* The test of its result; EXIT_NODE if that is returned; or 0. */
};

struct source_function {
	const char
		*name; /* Without its scope. Equal names are equal pointers, here and in calls. */
	uint32_t name_line;
	uint32_t class_name;   /* The number of that word, or 0. */
	uint64_t fingerprint;  /* Of its body, but for the names of what it does not call. */
	struct position start; /* Of its declaration. */
	struct position body;  /* Its opening brace. */
	struct position end;   /* Its closing brace. */
	bool is_lambda;
	bool is_named_by_macro;
	/* An unoptimised build has its code even if nothing uses it: it is no template or inline.
	 */
	bool is_always_emitted;
	bool is_opt_out; /* It would be, if its build did not opt out of it. */
	bool is_static;
	bool is_member;	  /* Or qualified, as one would be. */
	bool is_of_class; /* For certain. */
	bool is_in_namespace;
	bool is_virtual; /* And defined in its class, which is no template. */
	bool is_constructor;
	bool has_handlers;
	bool is_coroutine;
	bool is_called_unnamed; /* As a constructor, a destructor or an operator is. */
	uint8_t fewest_arguments;
	uint8_t most_arguments;
	struct node *nodes;
	uint32_t *successors;
	struct named_call *calls;      /* By node. */
	struct known_value *arguments; /* By call. */
	struct case_label *labels;     /* By arm. */
	struct span *spans;	       /* By position. */
	struct span *try_ends; /* The last brace of each `try` and handler, and where the `try`
				  dispatches. */
	struct statement_line *lines; /* By line. Several nodes may share one. */
};

struct syntax {
	/* By start. One is left out if it has a #line, or an #include that cannot be followed. */
	struct source_function *functions;
	uint32_t *defaulted;  /* The lines of the names of functions that are `= default`. */
	const char **inserts; /* Paths, which the reader owns. */
	bool is_cplusplus;
};

/* The span at a position, or NULL. With no column, the line's only one that has a node. */
const struct span *function_span_at(const struct source_function *function,
				    struct position position);

/* The arm that a decision about constants takes for a value; NO_INDEX if a label is unknown. */
uint32_t function_arm_for(const struct source_function *function, uint32_t decision, int32_t value);
/* The switch of the last label up to the node, or NO_INDEX. */
uint32_t function_switch_before(const struct source_function *function, uint32_t node);

/* Whether the spelling of a call by the function's name allows it to mean that function. */
bool function_fits_call(const struct source_function *function, const struct named_call *call);

/* It is as small as those that compilers make vanish: a call or two, and at most one test. */
bool function_is_slight(const struct source_function *function);
bool function_decides(const struct source_function *function);
bool node_makes_call(const struct source_function *function, uint32_t index, const char *name);
/* How many of its `lines` are at or before that one. */
size_t function_lines_up_to(const struct source_function *function, uint32_t line);
bool function_has_line(const struct source_function *function, uint32_t line);

static inline bool function_holds(const struct source_function *function, uint32_t line)
{
	return function->start.line <= line && line <= function->end.line;
}

static inline bool node_decides(const struct node *node)
{
	return node->kind == NODE_TEST || node->kind == NODE_SWITCH;
}

static inline uint32_t node_successor(const struct source_function *function, uint32_t node,
				      uint32_t index)
{
	return function->successors[function->nodes[node].first_edge + index];
}

static inline uint32_t node_own_arm_count(const struct node *node)
{
	return node_decides(node) ? node->edge_count : 0;
}

/* Its own, and then those of the tests that it hides. */
static inline uint32_t node_arm_count(const struct node *node)
{
	return node_own_arm_count(node) + 2U * node->hidden_test_count;
}

static inline uint32_t node_arm(const struct source_function *function, uint32_t node,
				uint32_t index)
{
	uint32_t own = node_own_arm_count(&function->nodes[node]);
	return index < own ? node_successor(function, node, index)
			   : function->nodes[node].first_hidden_arm + index - own;
}

/* Whether the edge closes a loop. */
static inline bool edge_goes_back(uint32_t from, uint32_t to)
{
	return to <= from && to != EXIT_NODE;
}

void source_function_release(struct source_function *function);
void syntax_release(struct syntax *syntax);

/*
 * What coverage needs to know of a Rust source: its functions, what each line is, and where its
 * decisions are. Expressions are not parsed; keywords and brackets tell enough.
 */
#pragma once

#include "source/rust/tokens.h"
#include "source/text.h"

/* A whole statement, with all the blocks that are in it. */
struct rust_step {
	uint32_t line;	 /* Its first; 0 for the arms of a match, which are one step. */
	uint32_t before; /* The one before it in its block, or else the one around; or NO_INDEX. */
	bool is_first;	 /* Of its block. */
	bool repeats;	 /* It is a loop, or has a closure. */
	bool may_leave;	 /* By its own words, or by a macro. */
};

struct rust_function {
	char *name; /* NULL for a closure; it starts with `$` if a macro's argument gives it. */
	uint32_t first, name_line, last;
	uint32_t column; /* Of a closure. */
	uint32_t body;	 /* The brace that opens it. A closure has neither this nor steps. */
	struct rust_step *steps; /* In the source's order. */
	/* The token that may have kept it out of a build, a `cfg` or a macro; or NO_INDEX. */
	uint32_t condition;
	bool is_const;
	bool is_async; /* Calling it runs nothing of its body, so it has no steps. */
	bool is_always_inlined;
	bool is_of_trait; /* It may be called without its name, as by an operator. */
};

/* A line with several things on it has the latest of these. */
enum rust_role {
	RUST_NO_CODE,	/* Punctuation, a declaration, an attribute or a function's parameters. */
	RUST_ARGUMENTS, /* It goes on with an assertion, and may run only if that fails. */
	RUST_OUTSIDE,	/* In no function, as in a macro's definition or a static's value. */
	RUST_LAST_BRACE,
	RUST_HEADING,
	RUST_CODE,
};

struct rust_line {
	uint8_t role;	    /* enum rust_role */
	bool is_sure;	    /* Its statement does something, in any build of its function. */
	bool panics;	    /* By its own words, and not only if a check fails. */
	bool decides;	    /* Some of it may run without the rest. */
	uint32_t function;  /* No closure. It is NO_INDEX for a line that is outside. */
	uint32_t statement; /* The line on which its statement starts. */
	uint32_t step;	    /* Of its function: the last that must have begun if the line ran. */
};

enum rust_decision_kind {
	RUST_TEST,    /* A condition, an operand of && or ||, or the head of a `for`. */
	RUST_TRY,     /* An expression with `?`. Those of a chain all have its first position. */
	RUST_PATTERN, /* Of an `if let`, `while let` or `let else`; its one outcome is the block. */
	RUST_MATCH,   /* Its head, patterns and guards. */
};

struct rust_outcome {
	uint32_t first, end; /* Tokens. */
	uint32_t line;
};

struct rust_decision {
	uint8_t kind;	/* enum rust_decision_kind */
	uint32_t token; /* Its first. */
	struct rust_outcome *outcomes;
	uint32_t try_count; /* In the chain. */
};

struct rust_source {
	struct source_text *text;
	struct rust_token *tokens;
	struct rust_function *functions; /* By their first tokens. */
	struct rust_line *lines;	 /* By number. */
	struct rust_decision *decisions;
	uint32_t *token_decisions; /* For each token, the one that it is part of, or NO_INDEX. */
};

bool rust_knows_language(const char *path);
/* The text must not have been split. The caller owns *out. */
struct error *rust_source_read(const struct source_text *text, struct rust_source **out);
void rust_source_free(struct rust_source *source); /* NULL is fine. */
DEFINE_AUTO(rust_source_free, struct rust_source *)

struct rust_line rust_line_at(const struct rust_source *source, uint32_t number);
/* The token at a position, or the one before it on that line; or NO_INDEX. */
uint32_t rust_token_at(const struct rust_source *source, uint32_t line, uint32_t column);

/* The stages of reading: items.c, steps.c and decisions.c. */
void rust_find_items(struct rust_source *source);
void rust_find_steps(struct rust_source *source);
void rust_find_decisions(struct rust_source *source);

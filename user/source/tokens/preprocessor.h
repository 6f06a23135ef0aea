/*
 * Finds what the compiler saw of a file, without knowing its options. The line tables come first:
 * a conditional group that has code was compiled. Elsewhere the condition decides, with a macro
 * that was never seen taken as undefined, and what depends on that is marked as assumed.
 */
#pragma once

#include "base/error.h"
#include "source/tokens/macros.h"

/* A word's macro, before a directive replaced it. */
struct old_definition {
	uint32_t word;
	struct macro *macro;
	enum certainty certainty;
};

/* A file that a function includes. */
struct insertion {
	struct token *tokens; /* As written. The preprocessor takes them over. */
	uint32_t *const *builds;
	uint32_t number; /* See line_insert. */
};

struct preprocessor {
	struct words *words;
	/* For each build that has code from the file, the sorted lines that have some. */
	uint32_t *const *builds;
	/* Reads a header's macros. The name starts with its quote or bracket. */
	void (*include)(void *state, const char *name);
	/* The same within a function. False unless it has found the header's text. */
	bool (*insert)(void *state, const char *name, struct insertion *out);
	void *state;
	struct old_definition *replaced; /* By this file, in order. It owns their macros. */
};

/* The caller frees *out, whose last token is WORD_END. */
struct error *preprocess(struct preprocessor *preprocessor, const struct token *tokens,
			 struct token **out);
/* Each forgets the old definitions: one puts them back first. */
void preprocessor_undo(struct preprocessor *preprocessor);
void preprocessor_keep(struct preprocessor *preprocessor);

/* options.c */
/* How many have code after the one line, up to the other. */
size_t builds_with_code_between(uint32_t *const *builds, uint32_t from, uint32_t to);
/* From one file as it is written, before any is preprocessed. */
void preprocessor_infer_options(struct words *words, uint32_t *const *builds,
				const struct token *token);

static inline bool word_opens_conditional(uint32_t word)
{
	return word == WORD_IF || word == WORD_IFDEF || word == WORD_IFNDEF;
}

static inline bool word_continues_conditional(uint32_t word)
{
	return word == WORD_ELSE || (word >= WORD_ELIF && word <= WORD_ELIFNDEF);
}

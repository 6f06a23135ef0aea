/*
 * Compares what a jump asks with what a test does. Where both name the same constant, the jump is
 * that test's alone, and it is known which of its ways is the true one.
 */
#pragma once

#include "profile/evidence.h"
#include "source/syntax/syntax.h"

/* How surely a jump is a test's own, from the least on. */
enum likeness {
	ASKS_OTHERWISE,
	MAY_ASK_ANYTHING,
	ASKS_ALIKE,  /* It is the same kind of question, but may be about another value. */
	ASKS_OF_RUN, /* It checks a range that the test's run has. */
	ASKS_LIKELY, /* Alike, and if it is about the test's value, then not about its opposite. */
	ASKS_THE_SAME, /* It has the test's constant, which is more than a truth value. */
};

struct answer {
	enum likeness likeness;
	bool is_true_if_taken; /* Only from ASKS_LIKELY on. */
};

/* It does not tell ASKS_LIKELY from ASKS_ALIKE. */
struct answer condition_answer(struct condition condition, const struct node *nodes, uint32_t test);

/* The code may compare a narrower value, whose constant it extends by its sign. */
bool constants_agree(int32_t source, int32_t code);
/* Any truth value is compared with one of these. */
bool constant_is_flag(int32_t constant);

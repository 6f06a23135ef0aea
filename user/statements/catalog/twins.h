/* Whether a call that led to one function was meant for another that is just like it. */
#pragma once

#include "statements/catalog/build.h"

/* What the function that a statement names may be to the one whose code ran. */
enum kinship {
	IS_SAME,
	IS_TWIN,	  /* It is spelled alike, and has no code that a call could lead to. */
	IS_CODELESS_TWIN, /* Nor is it inlined anywhere. */
	IS_BYPASSED_TWIN, /* It has code, but gcc leads the calls of its own unit to the other. */
	IS_ALIAS,
	IS_UNFOLDED_ALIAS,
};

/* The first such function of those that a place in a procedure may call, or NULL. */
struct known_function *twins_meant_at(const struct build *build, const struct proc *proc,
				      struct place call, const struct known_function *callee,
				      enum kinship kinship);

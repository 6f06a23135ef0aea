/* What the copy in progress has left of a call that one of its nodes makes by name. */
#pragma once

#include "statements/solver/solver.h"

bool solver_call_has_copy(const struct solver *solver, const struct node *node,
			  const struct named_call *call);
/* An instruction of its own, or one that it shares. `meaning` is the call's first. */
bool solver_call_may_have_site(const struct solver *solver, const struct node *node,
			       const struct known_function *meaning, const struct named_call *call);
/* Whether some instruction on the node's line has no known callee. */
bool solver_calls_unknown_at(const struct solver *solver, const struct node *node);
/*
 * gcc inlines its guesses at the target of a virtual call, and calls only if all are wrong. True if
 * the node ran more often than that call and the copies of those guesses did.
 */
bool solver_has_unseen_guess(const struct solver *solver, uint32_t index,
			     const struct named_call *call);

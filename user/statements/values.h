/*
 * The constants of a run and their neighbours stand for all the values that it may be asked about,
 * since no comparison of the source or of the code divides those between them.
 */
#pragma once

#include "profile/evidence.h"
#include "source/syntax/syntax.h"

/* The caller frees both arrays. A switch has no tests. */
uint32_t *run_tests(const struct source_function *function, uint32_t run);
/*
 * In order. NULL if a constant is not sure, or if there are too many. With `may_have_no_sign`, the
 * code has ordered the value as it is, without a sign.
 */
int32_t *run_values(const struct source_function *function, uint32_t run, bool may_have_no_sign);

/* Appends the nodes of the run that the value passes, and returns the one at which it leaves. */
uint32_t run_follow(const struct source_function *function, uint32_t run, int32_t value,
		    uint32_t **passed);

/* Whether the jump compares with one of the values. It may correct what was added to those. */
bool condition_fit(struct condition *condition, const int32_t *values);
/* Only for one that fits. */
bool condition_holds_for(struct condition condition, int32_t value);
/* The value as the jump has it, without a sign. */
uint32_t condition_operand(struct condition condition, int32_t value);

/* The trees of contexts that running threads have, and those that wait for the next. */
#pragma once

#include "tracee/tracer.h"

/*
 * A tree whose contexts belong to the test, or to the merged tests if there is no memory for
 * another root. It is a free one if there is such, since that has the links that it needs.
 */
struct tree tree_take(struct tracer *tracer, uint32_t label, uint32_t test, uint64_t window);
/* With `is_spent`, no thread will count in its contexts again, and only its tables are kept. */
void tree_give_back(struct tracer *tracer, const struct task *task, struct tree tree,
		    bool is_spent);
/* Whether the memory cap has been reached. */
bool trees_are_full(const struct tracer *tracer);

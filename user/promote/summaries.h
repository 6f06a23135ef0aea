/* What the callers of a promoted function may assume, and what it owes them. */
#pragma once

#include "cfg/callers.h"
#include "promote/promotion.h"

/* Sets must_close_calls, leaves_call_open and is_self_contained, for what is now promoted. */
void summarize_functions(struct promotion *promotion, const struct callers *callers);

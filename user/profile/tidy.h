/* Sorts a context's lists, adds up their repeats and drops their zeros. */
#pragma once

#include "profile/profile.h"

void cuts_tidy(struct cut *cuts);
/* A call is kept even with a count of 0: it may be the link to a child. */
void calls_tidy(struct call *calls);
void context_tidy(struct context *context);

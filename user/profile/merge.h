/*
 * The sum of profiles. The result is the same in any order and any grouping. Counts are added only
 * within one build of one function; other builds stay beside it, and meet it in the source views.
 */
#pragma once

#include "profile/profile.h"

struct merger;

struct merger *merger_new(void);
void merger_free(struct merger *merger); /* NULL is fine. */
DEFINE_AUTO(merger_free, struct merger *)

/* The merger borrows nothing from the profile. */
void merger_add(struct merger *merger, const struct profile *profile);
/* The caller owns the finished sum. Call this once, after adding at least one profile. */
struct profile *merger_finish(struct merger *merger);

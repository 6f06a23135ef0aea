/* What contexts cost, by their calls or by an event. */
#pragma once

#include "base/text.h"
#include "profile/profile.h"

/* In place of an event's index. */
#define BY_CALLS NO_INDEX

/* `name` is "calls" or an event. NULL chooses the clock or any event with samples, else calls. */
struct error *costs_choose(const struct profile *profile, const char *name, uint32_t *by);
const char *costs_name(const struct profile *profile, uint32_t by);
/* Whether the unit is the nanosecond. */
bool costs_are_time(const struct profile *profile, uint32_t by);
/* A value in the event's unit; a time gets its own unit. */
struct brief costs_text(const struct profile *profile, uint32_t by, uint64_t value);

/* The caller frees these, which have one value for each context. */
uint64_t *costs_own(const struct profile *profile, uint32_t by);
uint64_t *costs_with_callees(const struct profile *profile, const uint64_t *own);

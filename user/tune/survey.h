/* What the promoted functions have counted so far, and which of them are worth tuning. */
#pragma once

#include "arch/x86_64/sequences.h"
#include "shared/runtime.h"
#include "tracee/tracer.h"

struct usage {
	struct live_context **contexts;	 /* Of all trees, in the arena. */
	struct cached_link **tail_links; /* Those that know where its copy is. */
	uint64_t increments;
	uint64_t increments_at[FRAME_HOMES]; /* By where each context's frames have been. */
	bool has_break;
};

struct survey {
	struct usage *usages; /* By the functions' ids. */
	uint32_t count;
	uint64_t increments;
};

/* The program may be running. */
struct survey survey_take(const struct tracer *tracer);
void survey_free(struct survey *survey);
static inline void auto_survey_free(struct survey *survey)
{
	survey_free(survey);
}

/*
 * The indices of the plan's functions to write again, in a process that has used that much
 * processor time; or NULL. The caller frees the array.
 */
uint32_t *survey_choose(const struct survey *survey, const struct plan *plan, double seconds,
			bool is_eager);

/* Where most of the counting was done. */
enum frame_home usage_home(const struct usage *usage);

static inline const struct usage *survey_usage(const struct survey *survey, const struct plan *plan,
					       uint32_t function_index)
{
	return &survey->usages[plan->request.first_function_id + function_index];
}

static inline uint64_t *counters_of(struct live_context *context)
{
	return (uint64_t *)(context + 1);
}

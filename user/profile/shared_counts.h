/*
 * Most contexts of a function have the same counts as many others. While recording, such a list is
 * kept once, in the profile's `shared_counts`, and a context's `shared` is its place there. It
 * counts on top of the context's own. Place 0 is empty, and every other list is tidy and not empty.
 * Only profile_finish and deep_write accept such contexts.
 */
#pragma once

#include "profile/profile.h"

/* Moves the shared counts into the context's own. */
void context_unshare(const struct profile *profile, struct context *context);
void profile_unshare(struct profile *profile);

/* In a finished profile, where no context has both kinds. */
static inline const struct count *context_counts(const struct profile *profile,
						 const struct context *context)
{
	return context->shared ? profile->shared_counts[context->shared] : context->counts;
}

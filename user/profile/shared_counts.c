#include "profile/shared_counts.h"

void context_unshare(const struct profile *profile, struct context *context)
{
	if (context->shared)
		arrappend(context->counts, profile->shared_counts[context->shared]);
	context->shared = 0;
}

void profile_unshare(struct profile *profile)
{
	if (!profile->shared_counts)
		return;
	FOR_EACH(context, profile->contexts)
		context_unshare(profile, context);
	FOR_EACH(counts, profile->shared_counts)
		arrfree(*counts);
	arrfree(profile->shared_counts);
}

#include "report/model/frames.h"

void frames_at(const struct profile *profile, uint32_t context, struct place place,
	       struct frame **frames)
{
	const struct proc *proc = &profile->procs[profile->contexts[context].proc];
	for (; place.scope != NO_INDEX; place = proc->scopes[place.scope].call)
		arrput(*frames,
		       ((struct frame){ proc->scopes[place.scope].name, place, true, context }));
	arrput(*frames, ((struct frame){ proc->name, place, false, context }));
}

void frames_to_root(const struct profile *profile, uint32_t context, struct place place,
		    struct frame **frames)
{
	while (context != ROOT_CONTEXT) {
		frames_at(profile, context, place, frames);
		uint32_t site = profile->contexts[context].site;
		context = profile->contexts[context].parent;
		place = profile->procs[profile->contexts[context].proc].sites[site].place;
	}
}

/* A place in a context as a stack of functions, inlined ones among them. */
#pragma once

#include "profile/profile.h"

/* One function in a chain of calls, and where in it the chain goes on. */
struct frame {
	const char *symbol;
	struct place place;
	bool is_inlined;
	uint32_t context;
};

/* Appends the frames at a place in a context, the innermost first: its scopes, then its body. */
void frames_at(const struct profile *profile, uint32_t context, struct place place,
	       struct frame **frames);
/* The same, followed by the frames of every caller but the root. */
void frames_to_root(const struct profile *profile, uint32_t context, struct place place,
		    struct frame **frames);

/*
 * Tells the calls that C++'s or Rust's standard library makes, where it is compiled into a program.
 */
#pragma once

#include "profile/profile.h"

/* A site of a context of the profile. */
struct context_site {
	uint32_t context;
	uint32_t site;
};

/* The nearest call on the chain that is not the library's; or if all are, the given one. */
struct context_site call_into_standard_library(const struct profile *profile,
					       struct context_site call);

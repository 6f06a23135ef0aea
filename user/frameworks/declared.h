/* The test cases that a source declares, whether or not they have run. */
#pragma once

#include "frameworks/framework.h"
#include "profile/profile.h"
#include "source/pieces/pieces.h"

/*
 * The caller frees the result: a glob for the names of the framework's cases that the piece is, or
 * NULL. The path tells a Rust file's module.
 */
char *declared_cases_of(const struct framework *framework, const struct pieces *pieces,
			const struct piece *piece, const char *path);

/* The caller frees the result: its name, if the profile's --test-function names it; or NULL. */
char *declared_function_case(const struct profile *profile, const struct pieces *pieces,
			     const struct piece *piece);

struct line_span {
	uint32_t first, last;
};

/* The lines of every framework's cases, and of Rust's #[cfg(test)]. The caller frees the array. */
struct line_span *declared_test_code(const struct pieces *pieces, const char *path,
				     const struct profile *profile);

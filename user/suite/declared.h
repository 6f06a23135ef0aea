/* The test cases that a source declares, whether or not they have run. */
#pragma once

#include "frameworks/framework.h"
#include "source/pieces/pieces.h"

/*
 * The caller frees the result: a glob for the names of the framework's cases that the piece is, or
 * NULL. The path tells a Rust file's module.
 */
char *declared_cases(const struct framework *framework, const struct pieces *pieces,
		     const struct piece *piece, const char *path);

struct line_span {
	uint32_t first, last;
};

/* The lines of every framework's cases, and of Rust's #[cfg(test)]. The caller frees the array. */
struct line_span *declared_test_code(const struct pieces *pieces, const char *path);

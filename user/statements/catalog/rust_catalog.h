/* The functions in the Rust sources of a profile, and which of them have code. */
#pragma once

#include "source/rust/rust.h"
#include "statements/catalog/catalog.h"

struct rust_file {
	struct rust_source *source; /* NULL unless it was read. */
	const char **symbols;	    /* For each function, that of its first copy; or NULL. */
	bool *is_compiled;	    /* For each condition, by its token. */
	uint8_t *lines;		    /* By number: a set of the following. */
};

enum {
	RUST_HAS_CODE = 1,
	RUST_HAS_CALL = 2,
	RUST_STATEMENT_HAS_CODE = 4, /* On any of the lines of the one that starts here. */
};

struct rust_catalog {
	const struct catalog *catalog;
	struct rust_file *files; /* As in the catalog. */
	bool *is_unoptimised;	 /* For each object. */
	bool has_optimised;
	bool is_whole;
	struct rust_mention *mentions; /* Every word but the names in headings. */
};

/* rust_catalog.c. What cannot be read goes to the catalog's warnings, and is counted by rows. */
struct rust_catalog *rust_catalog_new(struct catalog *catalog, const struct source_location *paths,
				      const struct source_options *options);
void rust_catalog_free(struct rust_catalog *rust);
/* NULL for a file that was not read as Rust. */
struct rust_file *rust_file_of(const struct rust_catalog *rust, uint32_t index);
/* The function or closure that a copy is of. NO_INDEX for the compiler's, and an async body. */
uint32_t rust_function_of(const struct rust_catalog *rust, const struct proc *proc, uint32_t scope);

/* What to make of a function. */
enum rust_fate {
	RUST_UNLISTED, /* It has code, or it may not be part of the build. */
	RUST_UNUSED,
	RUST_MAY_HAVE_VANISHED,
};

enum rust_fate rust_fate_of(const struct rust_catalog *rust, const struct rust_file *file,
			    const struct rust_function *function);

/* rust_levels.c: fills in `is_unoptimised`. */
void rust_find_unoptimised(struct rust_catalog *rust);

static inline bool rust_is_optimised(const struct rust_catalog *rust, const struct proc *proc)
{
	return proc->object == NO_INDEX || !rust->is_unoptimised[proc->object];
}

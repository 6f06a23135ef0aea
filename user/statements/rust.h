/*
 * Rust is counted by the positions of its instructions. The source says which of them are the
 * user's code, which jumps are decisions, and which functions there are.
 */
#pragma once

#include "source/rust/rust.h"
#include "statements/copies.h"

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

/* Code of a line, in one copy. */
struct sighting {
	struct place place;
	struct term term;
	uint64_t count;
	bool is_inlined;
	bool is_call;  /* Of the line's own, and no panic's or clean-up's. */
	uint8_t doubt; /* enum doubt. With DOUBT_NO_CODE, the term ran, but the line may not have.
			*/
	bool is_exceptional;
	bool stops; /* Its block does, as for a panic. */
};

/* The lines of one copy. */
struct copy_lines {
	uint32_t scope;
	const struct sighting *first, *end;
};

/* The line ran if the term did. */
struct rust_proof {
	uint32_t line;
	struct term term;
	bool is_bound; /* And at least as often. */
};

/* rust_proofs.c: the lines of a copy that ran although none of their code did. The caller frees
 * them. */
struct rust_proof *rust_prove_lines(const struct rust_source *source, uint32_t file,
				    uint32_t function, struct copy_lines lines,
				    const struct sighting *entry, bool always_returned);

/* rust_lines.c: counts the copies whose source was read, and marks them as not for the rows. */
void rust_count(const struct rust_catalog *rust, struct copies *copies,
		struct count_options options, struct proc_counts *counts);
/* rust_arms.c */
void rust_count_arms(const struct rust_catalog *rust, const struct proc *proc,
		     struct proc_counts *counts);

static inline bool rust_is_optimised(const struct rust_catalog *rust, const struct proc *proc)
{
	return proc->object == NO_INDEX || !rust->is_unoptimised[proc->object];
}

static inline bool copy_is_outside(const struct proc *proc, uint32_t scope)
{
	return scope == NO_INDEX ? proc->is_outside : proc->scopes[scope].is_outside;
}

/*
 * Rust is counted by the positions of its instructions. The source says which of them are the
 * user's code, which jumps are decisions, and which functions there are.
 */
#pragma once

#include "statements/catalog/rust_catalog.h"
#include "statements/copies.h"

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

/* The code that a change may alter, and the tests that ran it. */
#pragma once

#include "impact/project.h"
#include "suite/choice.h"

/* A procedure's own body, or one of its inlined scopes. */
struct code_copy {
	uint32_t proc;
	uint32_t scope; /* Or NO_INDEX. */
	uint32_t line;	/* Of its function. */
};

struct suspects {
	struct project *project;
	const struct profile *profile;
	struct code_copy **by_file; /* For each of the profile's files. */
	bool **marks; /* For each procedure, NULL or a mark for its body and then each scope. */
};

struct suspects suspects_new(struct project *project);
void suspects_release(struct suspects *suspects);

/* Those of a function, and of all that it holds. The caller frees the array. */
struct code_copy *suspects_copies_of(struct suspects *suspects, struct project_file *file,
				     const struct piece *function);
void suspects_add_copy(struct suspects *suspects, struct code_copy copy);
void suspects_add_file(struct suspects *suspects, const struct project_file *file);
/* Whether the compiler may have left no trace of a call. */
bool suspects_are_optimised(const struct suspects *suspects);
/* Marks the owner of each context that ran, or may have run, a suspect. */
void suspects_mark_owners(const struct suspects *suspects, bool *is_marked);

/* folded.c: adds the callers into which an optimiser may have worked the function. */
void suspects_add_folded_callers(struct suspects *suspects, struct project_file *file,
				 const struct piece *function);
/* statics.c: adds the functions that keep what a suspect has worked out once for them. */
void suspects_add_keepers(struct suspects *suspects);

/* A file's tally as records that lcov 1.16 and lcov 2 both accept. */
#pragma once

#include "report/model/tally.h"

/* `count` is what no test has taken yet, and `share` what the test being written has. */
struct lcov_line {
	uint32_t number;
	uint64_t count, share;
	const struct tally_function *heading_of; /* If it is here only for that function's sake. */
};

struct lcov_branch {
	uint32_t line; /* In the records' lines. */
	uint32_t group, index;
	uint64_t count, share;
	bool counts_as_line; /* It stands for all the open arms of its line. */
};

struct lcov_function {
	char *name;
	uint32_t line_number;
	uint64_t count, share;
	const struct tally_function *tallied;
};

struct lcov_records {
	struct lcov_line *lines;
	struct lcov_branch *branches;
	struct lcov_function *functions;
};

/* The result borrows from the file. */
struct lcov_records lcov_records_of(const struct tally_file *file);
/* Those with a share, and the lines and branches that go with them. The caller frees the arrays. */
struct lcov_records lcov_records_shared(const struct lcov_records *records);
void lcov_records_release(struct lcov_records *records);

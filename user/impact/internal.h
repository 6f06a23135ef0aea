/* The state of weighing one change. */
#pragma once

#include "impact/impact.h"
#include "impact/suspects.h"

struct impact {
	const struct impact_request *request;
	struct suite_choice *choice;
	struct project project;
	struct suspects suspects;
	bool is_optimised;
	size_t reasons; /* How many have been said. */
};

/* Each says why, after the file's name and the line, which may be 0. */
void impact_choose_all(struct impact *impact, const char *path, uint32_t line, const char *why);
void impact_widen(struct impact *impact, struct project_file *file, uint32_t line, const char *why);

/* sources.c: a file in C, C++ or Rust. `path` is where it is now, or NULL. */
void impact_of_source(struct impact *impact, struct project_file *file, const char *path);

/* The functions of a file that tell of test cases. */
#pragma once

#include "job/files.h"

/* Finds the file's hooks, and builds its program with them. */
struct program *file_build_program(const struct job *job, struct file *file,
				   const struct image *image);
void plan_hook_probes(struct plan *plan);
/* The instruction that takes a hook's probe, or NO_INDEX. */
uint32_t hook_probe_insn(const struct graph *graph);
struct test_hook *file_hook_of(const struct file *file, uint32_t function_index); /* Or NULL. */

/* The glob by which --test-function names the symbol, or NULL. */
const char *job_test_pattern(const struct job *job, const char *symbol);
/* Whether the file has a hook, or a function that --test-function names. */
bool file_has_cases(const struct job *job, struct file *file);

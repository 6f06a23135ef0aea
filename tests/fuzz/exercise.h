/*
 * Everything that covtrace does with a file from outside, for the fuzzers and the unit tests. The
 * sanitizers are the judge, and a broken promise aborts. Each says whether the file was accepted.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Reads, writes back, merges, compares, narrows, shows and exports. */
bool exercise_profile(const uint8_t *bytes, size_t size);
/* Analyses and describes, and plans for both engines, down to the patched code. */
bool exercise_elf(const uint8_t *bytes, size_t size);
/* Reads it as C, as C++ and as Rust, and checks the graphs of statements. */
bool exercise_source(const uint8_t *bytes, size_t size);

/* Makes the footer, if there is one, fit the bytes before it. */
void mend_footer(uint8_t *bytes, size_t size);

struct profile;
/* Aborts unless the reader accepts what the writer makes of the profile. */
void exercise_writer(const struct profile *profile);

/* What libFuzzer calls, and each target defines. */
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size); /* NOLINT: its name. */

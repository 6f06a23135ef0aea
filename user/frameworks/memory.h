/* Reads names out of a process, through its /proc/PID/mem. Any address may be wrong. */
#pragma once

#include "base/array.h"

enum {
	LONGEST_TEST_NAME = 4096
};

uint64_t memory_word(int memory, uint64_t address); /* Or 0. */
/* The caller frees the result, which is NULL if nothing is there. A long one is cut. */
char *memory_string(int memory, uint64_t address);
/* The same for a std::string of libstdc++ or libc++. It moves *address past the object. */
char *memory_std_string(int memory, uint64_t *address);

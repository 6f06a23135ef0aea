/* Finds room in a process for code that must lie near a file's. */
#pragma once

#include "inject/syscalls.h"

enum {
	HUGE_PAGE = 2 << 20
};

/*
 * Maps room for code within reach of the object's 32-bit displacements; -1 sets errno. A whole
 * number of huge pages is aligned as such.
 */
int64_t map_near(struct injection *injection, struct range object, uint64_t size);

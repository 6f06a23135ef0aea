/* Tells from the dynamic linker's list of objects how much of a process's map may have changed. */
#pragma once

#include "tracee/space.h"

/* The ends of two ranges that stand for more than their addresses. */
#define NO_CHANGE 0
#define ANY_CHANGE UINT64_MAX

enum linker_event {
	LINKER_IS_BUSY,
	LINKER_HAS_STARTED, /* The libraries that the program needs are there, and never go. */
	LINKER_WILL_UNLOAD,
	LINKER_IS_DONE,
};

/*
 * At each of the linker's reports. *added has one of the two ends above, or says that nothing has
 * gone, and that each new file begins within it.
 */
enum linker_event linker_follow(struct space *space, struct range *added);

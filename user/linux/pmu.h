/* The CPU's performance monitoring units, as sysfs lists them. */
#pragma once

#include "base/array.h"

struct pmu {
	char name[32];
	uint32_t type;	      /* What perf_event_open knows it by. */
	uint32_t max_precise; /* The highest precise_ip that it takes. */
};

/*
 * The caller frees the array, which is sorted by name. A hybrid CPU has one for each kind of core,
 * and a virtual machine may have none.
 */
struct pmu *pmus_of_cores(void);

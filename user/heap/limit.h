/* Tells the requests that no allocator can grant. */
#pragma once

#include <stdint.h>

/* More than the kernel lets one mapping have, in GiB; never 0. */
uint32_t heap_limit_gib(void);

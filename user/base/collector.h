/* The kernel's collector of sockets closes descriptors one by one, for the whole machine. */
#pragma once

#include <stdbool.h>

/* Closes it, and leaves any waiting to the kernel. An older kernel has the caller wait after all.
 */
void collector_take(int fd);
/* Queues a marker behind what the collector is at. The caller closes it; -1 is never passed. */
int collector_send_marker(void);
bool collector_has_passed(int marker);

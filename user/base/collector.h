/* The kernel's collector of sockets closes descriptors one by one, for the whole machine. */
#pragma once

#include <stdbool.h>

/* Closes it, and leaves any waiting to the kernel. With an older kernel, the caller waits. */
void collector_take(int fd);
/*
 * Queues a marker behind the collector's present work, and returns a descriptor that the caller
 * closes. On failure that is -1, which never counts as passed.
 */
int collector_send_marker(void);
bool collector_has_passed(int marker);

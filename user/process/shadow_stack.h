/*
 * A shadow stack (CET) holds a second copy of each return address, and the processor faults if the
 * two differ. Copies push and rewrite return addresses, and so do probes that emulate a call, so a
 * process that has one is not followed.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>

#define SHADOW_STACK_REASON "it uses a shadow stack; take SHSTK out of GLIBC_TUNABLES"

/* At the first instruction after exec: whether the C library is going to turn one on. */
bool shadow_stack_is_coming(int pid);
bool shadow_stack_is_on(int tid);
/* For a program that has turned one on by itself. */
bool shadow_stack_has_faulted(const siginfo_t *info);

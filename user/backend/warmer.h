/*
 * A process that makes contexts apace spends a fifth of its time on first touches of the arena. The
 * warmer is a thread that touches the pages just ahead of it, on another core, for as long as the
 * arena keeps growing. The process then maps many of them at each fault.
 */
#pragma once

#include "backend/arena.h"

/* When a process has asked for more of the arena. It does nothing for a small one. */
void warmer_start(struct arena *arena);
void warmer_stop(struct arena *arena);

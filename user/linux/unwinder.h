/* The unwind tables of the files that a stopped process has mapped, traced or not. */
#pragma once

#include "base/alloc.h"

#include <elfutils/libdwfl.h>

/* NULL if the process cannot be read. The caller ends it with dwfl_end. */
Dwfl *unwinder_open(int tid);
DEFINE_AUTO(dwfl_end, Dwfl *)

/* Whether the tables call the frame at this address a signal's. */
bool unwinder_knows_signal_frame(int tid, uint64_t address);

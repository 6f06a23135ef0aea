/* Chooses the backend and the strategy of a recording. */
#pragma once

#include "backend/backend.h"
#include "job/strategy.h"

/* The better one first, up to a NULL. */
extern const struct backend_ops *const backends[];

/* The one with that name or, with NULL, the first that works. The error says what is lacking. */
struct error *choose_backend(const char *name, const struct backend_ops **out);
const struct strategy *choose_strategy(const struct trace_options *options);

/* Chooses the backend and the strategy of a recording. */
#pragma once

#include "backend/backend.h"
#include "job/strategy.h"

const struct backend_ops *choose_backend(void);
const struct strategy *choose_strategy(const struct trace_options *options);

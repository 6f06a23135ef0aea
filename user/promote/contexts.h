/* The strategy of counting for each calling context. */
#pragma once

#include "promote/writer.h"

extern const struct strategy count_in_contexts;

/* The strategy of --once. */
#pragma once

#include "promote/writer.h"

extern const struct strategy mark_once;

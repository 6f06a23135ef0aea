/*
 * --once records whether each point was reached, and not how often or for whom. It sets marks in
 * place of counters, and keeps no contexts. Code whose marks are all set has nothing more to tell,
 * so it gets its original bytes back and runs at full speed.
 */
#pragma once

#include "job/strategy.h"

extern const struct strategy strategy_once;

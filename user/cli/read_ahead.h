/* While one thread decodes a profile, another begins on the sources that it names. */
#pragma once

#include "source/paths.h"

/*
 * Calls `decode`, for the profile that has these bytes. What has been made of the sources meanwhile
 * is left in the options, for the next tally.
 */
void read_ahead_while(void (*decode)(void *state), void *state, const uint8_t *bytes,
		      const struct source_options *options);

/* Tells a fresh clone from an edit, for sources whose times are all that a profile has. */
#pragma once

#include "source/paths.h"

/*
 * Forgets the time of the build for each source that is newer, if git shows the same content in
 * the last commit before the build, and that content fits the profile.
 */
void history_vouch_for_sources(struct profile *profile, const struct source_options *options);

/* The tally of a change: its lines, with the statements of which the profile knows nothing. */
#pragma once

#include "report/model/tally.h"
#include "source/changes.h"

/* An error if the tally has sources, but none below the top of the checkout. */
struct error *tally_check_checkout(const struct tally *tally, const struct source_options *options,
				   const char *top);
/* The options for the tally that tally_keep_changed takes. It must see what is excluded, too. */
struct source_options options_without_exclusions(const struct source_options *options);
/*
 * It is an error if the profile is of no source in the checkout, or older than the change. Adds
 * to *unknown the names of the files that have code outside the profile; the caller frees them all.
 */
struct error *tally_keep_changed(struct tally *tally, struct changes *changes,
				 const struct source_options *options, char ***unknown);

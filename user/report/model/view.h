/* What every view and format is drawn from. */
#pragma once

#include "profile/select.h"
#include "report/model/tally.h"

#include <stdio.h>

struct view {
	const struct profile *profile; /* Already narrowed by --label and --under. */
	const struct source_options *options;
	const struct tally *tally; /* NULL unless the view is of sources. */
	const char *by;		   /* For a format with room for one measure: its name, or NULL. */
	const struct context_selection *selection; /* What narrowed the profile, or NULL. */
};

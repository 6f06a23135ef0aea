/* Which tests a change needs. It is safe before it is small; docs/tests.md has the rules. */
#pragma once

#include "report/model/view.h"
#include "source/changes.h"
#include "suite/choice.h"

struct impact_request {
	struct changes *changes;
	const char *profile_path;
	const char **ignored; /* Globs. */
};

/* The changed sources as they were, by which the profile's lines are to be read. */
struct error *impact_read_old_sources(const struct changes *changes, struct source_overlay **out);
void impact_overlay_free(struct source_overlay *overlay);
DEFINE_AUTO(impact_overlay_free, struct source_overlay *)

/*
 * Marks the owners of all work that the change may alter, adds the new cases, and says why
 * wherever it goes beyond a function. The view's options must have that overlay.
 */
struct error *impact_choose(const struct view *view, const struct impact_request *request,
			    struct suite_choice *choice);

#include "cli/diff_lines.h"

#include "cli/input.h"
#include "report/model/changed.h"
#include "report/text/shifts.h"
#include "source/finder.h"
#include "source/outline/outline.h"

#include <string.h>

static void overlay_free(struct source_overlay *overlay)
{
	FOR_EACH(file, overlay)
		arrfree(file->text.bytes);
	arrfree(overlay);
}
DEFINE_AUTO(overlay_free, struct source_overlay *)

static bool may_be_source(const struct profile *head, const char *path)
{
	FOR_EACH(file, head->files)
		if (strcmp(basename(file->path), basename(path)) == 0)
			return true;
	return outline_knows_language(path);
}

/* The changed sources as they were, which is how the base's lines are to be read. */
static struct error *read_old_sources(const struct changes *changes, const struct profile *head,
				      struct source_overlay **overlay)
{
	FOR_EACH(change, changes->files) {
		if (!change->old_path || !change->path || !may_be_source(head, change->path))
			continue;
		arrput(*overlay, (struct source_overlay){ .path = change->old_path });
		TRY(change_read_old(change, &arrlast(*overlay).text.bytes));
	}
	arrput(*overlay, (struct source_overlay){ 0 });
	return NULL;
}

/* By time, all of an earlier commit's build would seem out of date. */
static struct error *check_sources(const struct tally *tally, const struct source_options *options,
				   struct changes *changes, const char *what)
{
	FOR_EACH(file, tally->files) {
		AUTO(source_close) struct source_text *source = NULL;
		error_free(source_open_from(options->overlay, file->source.path, &source));
		if (!source || !file->built || !source_has_changed(source, file->built) ||
		    (!file->built->md5 &&
		     (options->overlay || !changes_to(changes, file->source.path))))
			continue;
		return error_new(
			"%s was not recorded from %s as %s; record it again, or leave that "
			"file out with --exclude",
			options->overlay ? "BASE" : "HEAD", file->source.name, what);
	}
	return NULL;
}

static struct error *check_same_sources(const struct tally *base, const struct tally *head)
{
	FOR_EACH(old, base->files)
		FOR_EACH(new, head->files)
			if (old->built && new->built &&
			    old->built->md5 &&new->built->md5 &&strcmp(old->source.path,
								       new->source.path) == 0 &&
			    strcasecmp(old->built->md5, new->built->md5) != 0)
				return error_new("%s differs between the two builds; --changed REV "
						 "follows its lines from the commit of BASE",
						 new->source.name);
	return NULL;
}

static struct error *check_comparable(const struct tally *base, const struct tally *head,
				      const struct arguments *earlier, const struct arguments *now,
				      struct changes *changes)
{
	if (!base->totals.lines.total || !head->totals.lines.total)
		return error_new("%s has no lines to compare",
				 input_path(now, base->totals.lines.total > 0));
	if (!changes)
		return check_same_sources(base, head);
	AUTO(free) char *then = xasprintf("it was at %s", now->changed);
	TRY(tally_check_checkout(base, &earlier->sources, changes->top));
	TRY(tally_check_checkout(head, &now->sources, changes->top));
	TRY(check_sources(base, &earlier->sources, changes, then));
	return check_sources(head, &now->sources, changes, "it is now");
}

struct error *diff_lines_run(const struct arguments *arguments, int *status)
{
	AUTO(profile_free) struct profile *head = NULL;
	TRY(input_read(arguments, 1, NEEDS_COUNTS, &head));
	AUTO(changes_free) struct changes *changes = NULL;
	AUTO(overlay_free) struct source_overlay *overlay = NULL;
	AUTO(source_finder_free) struct source_finder *finder = source_finder_new();
	struct arguments earlier = *arguments;
	if (arguments->changed) {
		AUTO(free) char *root = source_root(&arguments->sources);
		TRY(changes_read(root, arguments->changed, &changes));
		TRY(read_old_sources(changes, head, &overlay));
		earlier.sources.finder = finder;
		earlier.sources.overlay = overlay;
	}
	AUTO(profile_free) struct profile *base = NULL;
	TRY(input_read(&earlier, 0, NEEDS_COUNTS, &base));
	AUTO(tally_free) struct tally *before = tally_new(base, &earlier.sources);
	AUTO(tally_free) struct tally *after = tally_new(head, &arguments->sources);
	input_say_warnings(head);
	input_say_maps(&(struct source_options){ .finder = finder });
	input_check_sources(after, &arguments->sources);
	TRY(check_comparable(before, after, &earlier, arguments, changes));
	AUTO(arrfree) struct shift *shifts = shifts_find(before, after, changes);
	shifts_write(shifts, (struct totals[]){ before->totals, after->totals }, arguments->limit,
		     arguments->markdown, stdout);
	if (arguments->fail_on_drop && shifts && shifts[0].kind == SHIFT_LOST)
		*status = STATUS_CHECK_FAILED;
	return NULL;
}

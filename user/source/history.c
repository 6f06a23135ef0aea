#include "source/history.h"

#include "source/checkout.h"
#include "source/content.h"
#include "source/git.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

/* What one repository held at one time. */
struct snapshot {
	char *top;
	int64_t time;
	struct unchanged_entry {
		char *key; /* From the top. */
		bool value;
	} * unchanged;
};

/* A reproducible build may date its files at the start of 1970, which tells nothing. */
enum {
	FIRST_REAL_TIME = 24 * 60 * 60
};

static struct error *mark_files(struct snapshot *snapshot, const char *const *question, bool mark)
{
	AUTO(arrfree) uint8_t *names = NULL;
	TRY(git_run(snapshot->top, question, &names));
	for (char *name = (char *)names; *name; name += strlen(name) + 1)
		shput(snapshot->unchanged, name, mark);
	return NULL;
}

static struct error *read_snapshot(struct snapshot *snapshot)
{
	AUTO(free) char *before = xasprintf("--min-age=%" PRId64, snapshot->time);
	AUTO(free) char *commit = NULL;
	TRY(git_ask(snapshot->top, GIT_WORDS("rev-list", "-1", before, "HEAD"), &commit));
	if (!*commit)
		return NULL;
	TRY(mark_files(snapshot, GIT_WORDS("ls-files", "-z"), true));
	return mark_files(snapshot,
			  GIT_WORDS("diff", "--name-only", "-z", "--no-renames", commit, "--"),
			  false);
}

static bool was_committed_before(struct snapshot **snapshots, const char *path, int64_t time)
{
	AUTO(free) char *top = repository_top(path);
	if (!top)
		return false;
	FOR_EACH(snapshot, *snapshots)
		if (snapshot->time == time && strcmp(snapshot->top, top) == 0)
			return shget(snapshot->unchanged, path_within(path, top));
	struct snapshot snapshot = { xstrdup(top), time, NULL };
	sh_new_arena(snapshot.unchanged);
	AUTO(error_free) struct error *error = read_snapshot(&snapshot);
	if (error)
		shfree(snapshot.unchanged);
	bool is_unchanged = shget(snapshot.unchanged, path_within(path, top));
	arrput(*snapshots, snapshot);
	return is_unchanged;
}

void history_vouch_for_sources(struct profile *profile, const struct source_options *options)
{
	AUTO(source_paths_free) struct source_location *paths = source_paths_new(profile, options);
	AUTO(landmarks_free) struct landmarks *landmarks = landmarks_new(profile, options->overlay);
	AUTO(arrfree) struct snapshot *snapshots = NULL;
	FOR_EACH(file, profile->files) {
		uint32_t index = file - profile->files;
		struct stat status;
		if (file->md5 || !file->built_at || !paths[index].selected ||
		    stat(paths[index].path, &status) != 0 || status.st_mtime <= file->built_at)
			continue;
		AUTO(free) char *real = realpath(paths[index].path, NULL);
		if (real && content_fits(landmarks, index, real) &&
		    (file->built_at < FIRST_REAL_TIME ||
		     was_committed_before(&snapshots, real, file->built_at)))
			file->built_at = 0;
	}
	FOR_EACH(snapshot, snapshots) {
		free(snapshot->top);
		shfree(snapshot->unchanged);
	}
}

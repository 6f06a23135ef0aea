#include "source/history.h"

#include "source/checkout.h"
#include "source/content.h"
#include "source/git.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

/* The files of one commit that are the same in the working tree, by their paths from the top. */
struct unchanged_entry {
	char *key;
	bool value;
};

/* Many builds share a commit, which is then compared once. */
struct history {
	struct {
		char *key; /* A repository and a time. */
		struct unchanged_entry *value;
	} * by_time, *by_commit;
};

/* A reproducible build may date its files at the start of 1970, which tells nothing. */
enum {
	FIRST_REAL_TIME = 24 * 60 * 60
};

static struct error *mark_files(const char *top, const char *const *question, bool mark,
				struct unchanged_entry **files)
{
	AUTO(arrfree) uint8_t *names = NULL;
	TRY(git_run(top, question, &names));
	for (char *name = (char *)names; *name; name += strlen(name) + 1)
		shput(*files, name, mark);
	return NULL;
}

static struct unchanged_entry *find_unchanged(const char *top, const char *commit)
{
	struct unchanged_entry *files = NULL;
	sh_new_arena(files);
	const char *const *diff =
		GIT_WORDS("diff", "--name-only", "-z", "--no-renames", commit, "--");
	AUTO(error_free)
	struct error *error = mark_files(top, GIT_WORDS("ls-files", "-z"), true, &files)
				      ?: mark_files(top, diff, false, &files);
	if (error)
		shfree(files);
	return files;
}

/* NULL if git cannot say. */
static struct unchanged_entry *unchanged_since(struct history *history, const char *top,
					       int64_t time)
{
	AUTO(free) char *before = xasprintf("--min-age=%" PRId64, time);
	AUTO(free) char *time_key = xasprintf("%s %s", before, top);
	if (shgeti(history->by_time, time_key) >= 0)
		return shget(history->by_time, time_key);
	AUTO(free) char *commit = NULL;
	error_free(git_ask(top, GIT_WORDS("rev-list", "-1", before, "HEAD"), &commit));
	AUTO(free) char *commit_key = xasprintf("%s %s", commit ?: "", top);
	if (shgeti(history->by_commit, commit_key) < 0)
		shput(history->by_commit, commit_key,
		      commit && *commit ? find_unchanged(top, commit) : NULL);
	struct unchanged_entry *files = shget(history->by_commit, commit_key);
	shput(history->by_time, time_key, files);
	return files;
}

static bool was_committed_before(struct history *history, const char *path, int64_t time)
{
	AUTO(free) char *top = repository_top(path);
	struct unchanged_entry *files = top ? unchanged_since(history, top, time) : NULL;
	return files && shget(files, path_within(path, top));
}

void history_vouch_for_sources(struct profile *profile, const struct source_options *options)
{
	AUTO(source_paths_free) struct source_location *paths = source_paths_new(profile, options);
	AUTO(signposts_free) struct signposts *signposts = signposts_new(profile, options->overlay);
	struct history history = { 0 };
	sh_new_arena(history.by_time);
	sh_new_arena(history.by_commit);
	FOR_EACH(file, profile->files) {
		uint32_t index = file - profile->files;
		struct stat status;
		if (file->md5 || !file->built_at || !paths[index].selected ||
		    stat(paths[index].path, &status) != 0 || status.st_mtime <= file->built_at)
			continue;
		AUTO(free) char *real = realpath(paths[index].path, NULL);
		if (real && content_fits(signposts, index, real) &&
		    (file->built_at < FIRST_REAL_TIME ||
		     was_committed_before(&history, real, file->built_at)))
			file->built_at = 0;
	}
	for (size_t i = 0; i < shlenu(history.by_commit); i++)
		shfree(history.by_commit[i].value);
	shfree(history.by_commit);
	shfree(history.by_time);
}

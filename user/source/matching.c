/*
 * Each moved source looks for the one file here that has its name and its content, and the longest
 * end of its path. What is left of the two paths is a vote for a map. A map that explains enough of
 * the sources in its folder then applies to them all, so a file that was edited is found too, while
 * a stranger's main.c is not taken for the project's.
 */
#include "source/matching.h"

#include "base/text.h"
#include "source/checkout.h"
#include "source/paths.h"

#include <string.h>

enum {
	CONVINCING_VOTES = 3
};

/* Both end in a slash, unless they are empty. */
struct folder_map {
	char *old, *new;
	size_t votes;
};

struct name_entry {
	const char *key;
	const char **value;
};

struct matcher {
	struct moved_source *sources;
	struct signposts *signposts;
	const struct source_overlay *overlay;
	const char *top;
	char **files;
	struct name_entry *by_name;
	struct folder_map *maps;
};

static bool is_present(const struct matcher *matcher, const char *path)
{
	return path_exists(path) || source_overlay_find(matcher->overlay, path);
}

static void index_file(struct matcher *matcher, const char *path)
{
	const char **namesakes = shget(matcher->by_name, basename(path));
	FOR_EACH(known, namesakes)
		if (strcmp(*known, path) == 0)
			return;
	arrput(namesakes, path);
	shput(matcher->by_name, basename(path), namesakes);
}

static void list_ends_of_paths(struct matcher *matcher)
{
	FOR_EACH(source, matcher->sources) {
		for (const char *end = source->recorded; end; end = strchr(end + 1, '/')) {
			AUTO(free) char *path = path_absolute(end + (*end == '/'), matcher->top);
			if (path_within(path, matcher->top) && is_present(matcher, path))
				arrput(matcher->files, TAKE(path));
			if (!*end)
				break;
		}
	}
}

static void index_files(struct matcher *matcher, bool is_checkout)
{
	struct name_entry *wanted = NULL;
	FOR_EACH(source, matcher->sources)
		shput(wanted, basename(source->recorded), NULL);
	if (is_checkout)
		matcher->files = folder_list_files(matcher->top);
	list_ends_of_paths(matcher);
	FOR_EACH(path, matcher->files)
		if (shgeti(wanted, basename(*path)) >= 0)
			index_file(matcher, *path);
	shfree(wanted);
}

/* The length of the whole parts with which both end. */
static size_t common_end(const char *a, const char *b)
{
	size_t i = strlen(a), j = strlen(b), length = 0;
	for (size_t same = 1; i && j && a[i - 1] == b[j - 1]; same++) {
		i--, j--;
		if ((!i || a[i - 1] == '/') && (!j || b[j - 1] == '/') && a[i] != '/')
			length = same;
	}
	return length;
}

static void vote(struct matcher *matcher, const char *recorded, const char *path, size_t end)
{
	AUTO(free) char *old = xasprintf("%.*s", (int)(strlen(recorded) - end), recorded);
	AUTO(free) char *new = xasprintf("%.*s", (int)(strlen(path) - end), path);
	FOR_EACH(map, matcher->maps) {
		if (strcmp(map->old, old) == 0 && strcmp(map->new, new) == 0) {
			map->votes++;
			return;
		}
	}
	struct folder_map map = { TAKE(old), TAKE(new), 1 };
	arrput(matcher->maps, map);
}

/* Of two equal files, the one in a folder below the other's is a build's copy. */
static bool is_copy_of(const char *copy, const char *path, size_t end)
{
	return strncmp(copy, path, strlen(path) - end) == 0;
}

static void let_vote(struct matcher *matcher, const struct moved_source *source)
{
	AUTO(arrfree) const char **best = NULL;
	size_t longest = 0;
	const char **namesakes = shget(matcher->by_name, basename(source->recorded));
	FOR_EACH(path, namesakes) {
		size_t end = common_end(source->recorded, path_within(*path, matcher->top));
		if (end < longest || !content_fits(matcher->signposts, source->file, *path))
			continue;
		if (end > longest)
			arrclear(best);
		longest = end;
		arrput(best, *path);
	}
	FOR_EACH(path, best) {
		bool is_original = true;
		FOR_EACH(other, best)
			is_original &= is_copy_of(*other, *path, longest);
		if (is_original)
			vote(matcher, source->recorded, *path, longest);
	}
}

/* The caller frees the result, which is NULL if the source is not in the map's folder. */
static char *apply_map(const struct folder_map *map, const struct moved_source *source)
{
	if (source->found || !text_starts_with(source->recorded, map->old))
		return NULL;
	const char *rest = source->recorded + strlen(map->old);
	return *rest == '/' || text_starts_with(rest, "../") ? NULL : path_absolute(rest, map->new);
}

static bool is_convincing(const struct matcher *matcher, const struct folder_map *map)
{
	size_t covered = 0, present = 0;
	FOR_EACH(source, matcher->sources) {
		AUTO(free) char *path = apply_map(map, source);
		covered += path != NULL;
		present += path && is_present(matcher, path);
	}
	return present && (2 * present >= covered || map->votes >= CONVINCING_VOTES);
}

static void place_sources(struct matcher *matcher, const struct folder_map *map)
{
	FOR_EACH(source, matcher->sources) {
		AUTO(free) char *path = apply_map(map, source);
		if (path && is_present(matcher, path))
			source->found = TAKE(path);
	}
}

static int compare_votes(const void *left, const void *right)
{
	const struct folder_map *a = left, *b = right;
	return COMPARE(b->votes, a->votes) ?: strcmp(b->old, a->old) ?: strcmp(a->new, b->new);
}

static char *describe_map(const struct folder_map *map)
{
	int old = (int)strlen(map->old), new = (int)strlen(map->new);
	return xasprintf("%.*s=%.*s", old > 1 ? old - 1 : 1, old ? map->old : ".",
			 new > 1 ? new - 1 : 1, map->new);
}

char **moved_sources_find(struct moved_source *sources, const struct profile *profile,
			  const struct source_overlay *overlay, const char *top, bool is_checkout)
{
	AUTO(signposts_free) struct signposts *signposts = signposts_new(profile, overlay);
	struct matcher matcher = {
		.sources = sources, .signposts = signposts, .overlay = overlay, .top = top
	};
	char **used = NULL;
	index_files(&matcher, is_checkout);
	FOR_EACH(source, sources)
		let_vote(&matcher, source);
	ARRAY_SORT(matcher.maps, compare_votes);
	FOR_EACH(map, matcher.maps) {
		if (is_convincing(&matcher, map)) {
			place_sources(&matcher, map);
			arrput(used, describe_map(map));
		}
		free(map->old);
		free(map->new);
	}
	for (size_t i = 0; i < shlenu(matcher.by_name); i++)
		arrfree(matcher.by_name[i].value);
	shfree(matcher.by_name);
	arrfree(matcher.maps);
	strings_free(matcher.files);
	return used;
}

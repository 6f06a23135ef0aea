#include "source/changes.h"

#include "base/file.h"
#include "base/search.h"
#include "base/text.h"
#include "source/checkout.h"
#include "source/git.h"
#include "source/paths.h"

#include <string.h>

struct change_entry {
	const char *key;
	const struct file_change *value;
};

/* A repository to compare with one of its commits. */
struct repository {
	char *top;
	char *revision; /* NULL if all of it is new. */
};

struct reader {
	struct changes *changes;
	struct repository *pending; /* Submodules are added as they turn up. */
	const char *top;
	bool in_heading;
};

/* Undoes, in place, the C quoting that git gives to unusual names, or the tab after a plain one. */
static char *unquote(char *name)
{
	static const char letters[] = "abtnvfr", controls[] = "\a\b\t\n\v\f\r";
	if (*name != '"')
		return strsep(&name, "\t");
	char *to = name;
	for (const char *from = name + 1; *from && *from != '"'; from++) {
		if (*from != '\\' || !from[1]) {
			*to++ = *from;
		} else if (strspn(++from, "01234567") >= 3) {
			*to++ = (char)((from[0] - '0') << 6 | (from[1] - '0') << 3 |
				       (from[2] - '0'));
			from += 2;
		} else {
			const char *letter = strchr(letters, *from);
			*to++ = *(letter ? &controls[letter - letters] : from);
		}
	}
	*to = '\0';
	return name;
}

/* "3,4", where a count of 1 may be left out. git gives an empty range the line before it. */
static void parse_range(char *text, uint64_t *first, uint64_t *count)
{
	*first = strtoul(text + (*text != '\0'), &text, 10);
	*count = *text == ',' ? strtoul(text + 1, NULL, 10) : 1;
	*first += !*count;
}

/* "@@ -1,2 +3,4 @@" */
static struct hunk parse_hunk(char *line)
{
	struct hunk hunk;
	parse_range(strchrnul(line, '-'), &hunk.old_first, &hunk.old_count);
	parse_range(strchrnul(line, '+'), &hunk.first, &hunk.count);
	return hunk;
}

static void parse_path(const struct reader *reader, char *line, const char *start, char **path)
{
	if (!text_starts_with(line, start) || *path)
		return;
	const char *name = unquote(line + strlen(start));
	if (strcmp(name, "/dev/null") != 0)
		*path = path_absolute(name, reader->top);
}

static void parse_heading(const struct reader *reader, char *line, struct file_change *file)
{
	parse_path(reader, line, "--- ", &file->old_path);
	parse_path(reader, line, "rename from ", &file->old_path);
	parse_path(reader, line, "+++ ", &file->path);
	parse_path(reader, line, "rename to ", &file->path);
	if (text_starts_with(line, "index ") && !file->old_blob) {
		const char *blob = line + strlen("index ");
		file->old_blob = xasprintf("%.*s", (int)strcspn(blob, "."), blob);
	}
}

/* A submodule shows as one line that names its commit; the first such line is the older. */
static void parse_submodule(struct reader *reader, const char *line, struct file_change *file)
{
	static const char start[] = "Subproject commit ";
	if (!*line || !text_starts_with(line + 1, start) || !file->path)
		return;
	AUTO(free) char *top = repository_top(file->path);
	if (!top || strcmp(top, file->path) != 0)
		return;
	struct repository submodule = { TAKE(file->path),
					*line == '-' ? xstrdup(line + 1 + strlen(start)) : NULL };
	arrput(reader->pending, submodule);
}

/* An added line may look like a file's heading, so headings count only before the first hunk. */
static void parse_line(struct reader *reader, char *line)
{
	struct file_change **files = &reader->changes->files;
	if (text_starts_with(line, "diff --git ")) {
		arrput(*files, (struct file_change){ .repository = xstrdup(reader->top) });
		reader->in_heading = true;
	} else if (!*files) {
		return;
	} else if (text_starts_with(line, "@@ ")) {
		reader->in_heading = false;
		arrput(arrlast(*files).hunks, parse_hunk(line));
	} else if (reader->in_heading) {
		parse_heading(reader, line, &arrlast(*files));
	} else {
		parse_submodule(reader, line, &arrlast(*files));
	}
}

/* The options undo any setting or attribute that changes the form of the output. */
static struct error *read_diff(struct reader *reader, const char *revision)
{
	AUTO(arrfree) uint8_t *diff = NULL;
	TRY(git_run(reader->top,
		    GIT_WORDS("diff", "--unified=0", "--inter-hunk-context=0", "--no-color",
			      "--no-ext-diff", "--no-textconv", "--text", "--no-prefix",
			      "--full-index", "--find-renames", "--submodule=short",
			      "--ignore-submodules=none", "--end-of-options", revision, "--"),
		    &diff));
	char *end = (char *)diff + arrlenu(diff);
	for (char *line = (char *)diff, *next; line < end; line = next + 1) {
		next = memchr(line, '\n', end - line) ?: end;
		*next = '\0';
		parse_line(reader, line);
	}
	return NULL;
}

/* A name that ends in a slash is another repository's. */
static struct error *read_untracked(struct reader *reader)
{
	AUTO(arrfree) uint8_t *names = NULL;
	TRY(git_run(reader->top, GIT_WORDS("ls-files", "-z", "--others", "--exclude-standard"),
		    &names));
	for (char *name = (char *)names; *name; name += strlen(name) + 1) {
		AUTO(free) char *path = path_absolute(name, reader->top);
		if (name[strlen(name) - 1] == '/' || path_is_in_build_folder(path, reader->top) ||
		    path_is_toolchain(path, reader->top))
			continue;
		struct file_change file = { .path = TAKE(path),
					    .repository = xstrdup(reader->top) };
		arrput(file.hunks, ((struct hunk){ 1, 0, 1, INT32_MAX }));
		arrput(reader->changes->files, file);
	}
	return NULL;
}

/* git would compare "main..." with HEAD, but it is the working tree that was built. */
static struct error *resolve(const char *top, const char *revision, char **out)
{
	if (!revision)
		return git_ask(top, GIT_WORDS("hash-object", "-t", "tree", "/dev/null"), out);
	const char *dots = strstr(revision, "...");
	if (!dots || dots[strlen("...")]) {
		*out = xstrdup(revision);
		return NULL;
	}
	AUTO(free) char *branch = xasprintf("%.*s", (int)(dots - revision), revision);
	return git_ask(top, GIT_WORDS("merge-base", "--end-of-options", branch, "HEAD"), out);
}

static struct error *compare(struct reader *reader, struct repository repository)
{
	reader->top = repository.top;
	AUTO(free) char *revision = NULL;
	TRY(resolve(repository.top, repository.revision, &revision));
	TRY(read_diff(reader, revision));
	return strstr(revision, "..") ? NULL : read_untracked(reader);
}

struct error *changes_read(const char *folder, const char *revision, struct changes **out)
{
	AUTO(changes_free) struct changes *changes = xcalloc(1, sizeof(*changes));
	TRY(git_ask(folder, GIT_WORDS("rev-parse", "--show-toplevel"), &changes->top));
	struct reader reader = { .changes = changes };
	struct repository whole = { xstrdup(changes->top), xstrdup(revision) };
	arrput(reader.pending, whole);
	struct error *error = NULL;
	for (size_t i = 0; i < arrlenu(reader.pending); i++) {
		error = error ?: compare(&reader, reader.pending[i]);
		free(reader.pending[i].top);
		free(reader.pending[i].revision);
	}
	arrfree(reader.pending);
	TRY(error);
	FOR_EACH(file, changes->files) {
		if (file->path)
			shput(changes->by_path, file->path, file);
		if (file->old_path)
			shput(changes->by_old_path, file->old_path, file);
	}
	*out = TAKE(changes);
	return NULL;
}

void changes_free(struct changes *changes)
{
	if (!changes)
		return;
	FOR_EACH(file, changes->files) {
		free(file->path);
		free(file->old_path);
		free(file->repository);
		free(file->old_blob);
		arrfree(file->hunks);
	}
	arrfree(changes->files);
	shfree(changes->by_path);
	shfree(changes->by_old_path);
	free(changes->top);
	free(changes);
}

const struct file_change *changes_to(struct changes *changes, const char *path)
{
	AUTO(free) char *real = path_real(path);
	return shget(changes->by_path, real);
}

const struct file_change *changes_from(struct changes *changes, const char *old_path)
{
	AUTO(free) char *real = path_real(old_path);
	return shget(changes->by_old_path, real);
}

bool change_touches(const struct file_change *change, uint32_t first, uint32_t last)
{
	if (!change)
		return false;
	const struct hunk *hunk = LAST_UP_TO(change->hunks, first, (uint64_t)last);
	while (hunk && !hunk->count)
		hunk = hunk == change->hunks ? NULL : hunk - 1;
	return hunk && hunk->first + hunk->count > first;
}

/* Where as many lines came as went, each is taken for an edit of the other. */
uint32_t change_follow(const struct file_change *change, uint32_t old_line)
{
	const struct hunk *hunk =
		change ? LAST_UP_TO(change->hunks, old_first, (uint64_t)old_line) : NULL;
	if (change && !change->path)
		return 0;
	if (!hunk)
		return old_line;
	uint64_t offset = old_line - hunk->old_first;
	if (offset < hunk->old_count)
		return hunk->count == hunk->old_count ? hunk->first + offset : 0;
	return hunk->first + hunk->count + (offset - hunk->old_count);
}

struct error *change_read_old(const struct file_change *change, uint8_t **bytes)
{
	if (!change->old_blob)
		return file_load(change->path, "", bytes);
	return git_run(change->repository, GIT_WORDS("cat-file", "blob", change->old_blob), bytes);
}

#include "report/model/changed.h"

#include "base/file.h"
#include "base/text.h"
#include "source/text.h"

#include <errno.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* Lines from `first` up to `end`. */
struct hunk {
	unsigned long first, end;
};

struct changed_file {
	char *key; /* Its real path. */
	struct hunk *value;
};

static struct error *load_descriptor(int fd, uint8_t **bytes)
{
	AUTO(free) char *path = xasprintf("/proc/self/fd/%d", fd);
	return file_load(path, "", bytes);
}

static struct error *spawn_and_wait(const char *const *command, int output, int errors, int *status)
{
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
	pid_t child;
	errno = posix_spawnp(&child, command[0], &actions, NULL, (char *const *)command, environ);
	bool started = errno == 0;
	struct error *error = NULL;
	if (!started || waitpid(child, status, 0) != child)
		error = error_from_errno("--changed needs git");
	posix_spawn_file_actions_destroy(&actions);
	return error;
}

/* The caller frees the array, which holds git's output and ends as a string does. */
static struct error *run_git(const char *const *command, uint8_t **out)
{
	AUTO(close) int output = memfd_create("git-output", MFD_CLOEXEC);
	AUTO(close) int errors = memfd_create("git-errors", MFD_CLOEXEC);
	if (output < 0 || errors < 0)
		return error_from_errno("cannot run git");
	int status = 0;
	TRY(spawn_and_wait(command, output, errors, &status));
	if (status == 0)
		return load_descriptor(output, out);
	AUTO(arrfree) uint8_t *message = NULL;
	TRY(load_descriptor(errors, &message));
	return error_new(
		"git says \"%.*s\"; --changed needs a repository at --root that has the revision",
		(int)strcspn((char *)message, "\n"), message);
}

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

/* "@@ -1,2 +3,4 @@", where a length of 1 may be left out. */
static struct hunk parse_hunk(const char *line)
{
	char *rest = strchrnul(line, '+');
	unsigned long first = strtoul(rest, &rest, 10);
	return (struct hunk){ first, first + (*rest == ',' ? strtoul(rest + 1, NULL, 10) : 1) };
}

/* An added line may look like a file's heading, so headings count only before the first hunk. */
static struct changed_file *parse_diff(char *diff, const char *top)
{
	struct changed_file *files = NULL;
	sh_new_strdup(files);
	AUTO(free) char *path = NULL;
	bool in_heading = false;
	for (char *line; (line = strsep(&diff, "\n"));) {
		if (text_starts_with(line, "diff --git ")) {
			in_heading = true;
		} else if (in_heading && text_starts_with(line, "+++ ")) {
			free(path);
			path = path_absolute(unquote(line + strlen("+++ ")), top);
		} else if (path && text_starts_with(line, "@@ ")) {
			in_heading = false;
			struct hunk *hunks = shget(files, path);
			arrput(hunks, parse_hunk(line));
			shput(files, path, hunks);
		}
	}
	return files;
}

static int compare_to_hunk(const void *key, const void *item)
{
	uint32_t line = *(const uint32_t *)key;
	const struct hunk *hunk = item;
	return line < hunk->first ? -1 : line >= hunk->end;
}

static unsigned drop_unchanged(uint32_t line, void *hunks)
{
	bool is_changed = hunks && bsearch(&line, hunks, arrlenu(hunks), sizeof(struct hunk),
					   compare_to_hunk);
	return is_changed ? 0 : EXCLUDE_LINE;
}

struct error *tally_keep_changed(struct tally *tally, const char *revision,
				 const struct source_options *options)
{
	AUTO(free) char *root = source_root(options);
	AUTO(arrfree) uint8_t *top = NULL;
	AUTO(arrfree) uint8_t *diff = NULL;
	TRY(run_git((const char *[]){ "git", "-C", root, "rev-parse", "--show-toplevel", NULL },
		    &top));
	if (arrlenu(top))
		arrlast(top) = '\0';
	/* The options undo any setting of the user's that changes the form of the output. */
	TRY(run_git((const char *[]){ "git", "-C", (char *)top, "diff", "--unified=0",
				      "--inter-hunk-context=0", "--no-color", "--no-ext-diff",
				      "--no-textconv", "--no-prefix", "--find-renames",
				      "--end-of-options", revision, "--", NULL },
		    &diff));
	struct changed_file *changed = parse_diff((char *)diff, (char *)top);
	FOR_EACH(file, tally->files) {
		AUTO(free) char *real = realpath(file->source.path, NULL);
		tally_file_filter(file, drop_unchanged, shget(changed, real ?: file->source.path));
	}
	tally_total(tally);
	for (size_t i = 0; i < shlenu(changed); i++)
		arrfree(changed[i].value);
	shfree(changed);
	return NULL;
}

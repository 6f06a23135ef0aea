#include "source/content.h"

#include "profile/packed.h"
#include "source/checkout.h"

#include <ctype.h>
#include <string.h>
#include <sys/stat.h>

enum {
	MOST_LINES = 256, /* Of one file; a few are enough to tell. */
};

/* A line that has code; with a name, the heading of that function. */
struct signpost {
	uint32_t line;
	const char *function;
};

struct signposts {
	const struct profile *profile;
	const struct source_overlay *overlay;
	struct signpost **of_file; /* Made on first use. */
};

struct signposts *signposts_new(const struct profile *profile, const struct source_overlay *overlay)
{
	struct signposts *signposts = xcalloc(1, sizeof(*signposts));
	signposts->profile = profile;
	signposts->overlay = overlay;
	return signposts;
}

void signposts_free(struct signposts *signposts)
{
	if (!signposts)
		return;
	FOR_EACH(list, signposts->of_file)
		arrfree(*list);
	arrfree(signposts->of_file);
	free(signposts);
}

static void add_signpost(struct signposts *signposts, uint32_t file, struct signpost signpost)
{
	if (file != NO_INDEX && signpost.line &&
	    (signpost.function || arrlenu(signposts->of_file[file]) < MOST_LINES))
		arrput(signposts->of_file[file], signpost);
}

static void find_signposts(struct signposts *signposts)
{
	FOR_EACH(file, signposts->profile->files)
		arrput(signposts->of_file, NULL);
	struct proc room = { 0 };
	FOR_EACH(proc, signposts->profile->procs) {
		const struct row *rows = proc_view(proc, PART_ROWS, &room)->rows;
		add_signpost(signposts, proc->file, (struct signpost){ proc->line, proc->name });
		FOR_EACH(row, rows)
			add_signpost(signposts, row->place.file,
				     (struct signpost){ row->place.line, NULL });
	}
	proc_view_release(&room);
}

/* A symbol spells out its function's name, mangled or not, and often a macro's arguments. */
static bool line_names_symbol(const char *line, const char *symbol)
{
	while (*line) {
		size_t length = 0;
		while (isalnum((unsigned char)line[length]) || line[length] == '_')
			length++;
		if (length && (length > 2 || !symbol[1] || !symbol[2]) &&
		    memmem(symbol, strlen(symbol), line, length))
			return true;
		line += length ?: 1;
	}
	return false;
}

/* An operator, a lambda, a closure, a derive, or the brace at which initialisers are put. */
static bool may_lack_name(const char *line)
{
	return strstr(line, "operator") || strpbrk(line, "|#") || strstr(line, "](") ||
	       !source_line_has_words(line);
}

/* No code is on an empty line, and most headings name their functions. */
static bool fits_signposts(const struct signpost *signposts, struct source_text *text)
{
	size_t headings = 0, named = 0;
	FOR_EACH(signpost, signposts) {
		const char *line = source_line(text, signpost->line);
		if (!line || !line[strspn(line, " \t")])
			return false;
		if (!signpost->function || !*signpost->function || may_lack_name(line))
			continue;
		headings++;
		named += line_names_symbol(line, signpost->function);
	}
	return 4 * named >= 3 * headings;
}

bool content_fits(struct signposts *signposts, uint32_t file, const char *path)
{
	const struct source_file *built = &signposts->profile->files[file];
	AUTO(source_close) struct source_text *text = NULL;
	error_free(source_open_from(signposts->overlay, path, &text));
	if (!text)
		return false;
	if (built->md5 && *built->md5)
		return !source_has_changed(text, built);
	if (!signposts->of_file)
		find_signposts(signposts);
	return fits_signposts(signposts->of_file[file], text);
}

/* A profile keeps whole seconds, but a build can take less. */
static bool predates_build(const struct profile *profile, const struct source_file *file)
{
	struct stat source, object;
	if (stat(file->path, &source) != 0 || source.st_mtime > file->built_at)
		return false;
	if (source.st_mtime < file->built_at)
		return true;
	FOR_EACH(each, profile->objects)
		if (stat(each->path, &object) == 0 && object.st_mtime == source.st_mtime &&
		    object.st_mtim.tv_nsec >= source.st_mtim.tv_nsec)
			return true;
	return false;
}

void content_take_checksums(struct profile *profile)
{
	FOR_EACH(file, profile->files) {
		if (file->md5 || file->path[0] != '/' || path_is_system(file->path) ||
		    !predates_build(profile, file))
			continue;
		AUTO(source_close) struct source_text *text = NULL;
		error_free(source_open(file->path, &text));
		if (text)
			file->md5 = profile_string(profile, source_checksum(text).text);
	}
}

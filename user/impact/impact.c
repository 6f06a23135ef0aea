/* Sorts the changed files into sources, files that no test can see, and all others. */
#include "base/file.h"
#include "base/terminal.h"
#include "base/text.h"
#include "impact/internal.h"
#include "impact/widen.h"
#include "source/checkout.h"
#include "source/outline/outline.h"

#include <fnmatch.h>
#include <sys/stat.h>

enum {
	MOST_REASONS = 10
};

#define PAPERS                                                                                     \
	"@(README|LICEN[CS]E|COPYING|CHANGELOG|ChangeLog|CHANGES|NEWS|AUTHORS|CONTRIBUTING|"       \
	"CODE_OF_CONDUCT|SECURITY|TODO)?(.md|.rst|.txt)"
#define SETTINGS "@(.gitignore|.clang-format|.clang-tidy|.editorconfig|covtrace.cfg)"
#define BUILD_SCRIPTS                                                                              \
	"@(CMakeLists.txt|*.cmake|?(GNU)[Mm]akefile?(.am)|*.mk|meson.build|meson_options.txt|"     \
	"Cargo.toml)"

static const char *name_of(const struct impact *impact, const char *path)
{
	return path_within(path, impact->project.top) ?: path;
}

static void say_why(struct impact *impact, const char *path, uint32_t line, const char *why,
		    const char *consequence)
{
	char number[16] = "";
	if (line)
		snprintf(number, sizeof(number), ":%u", line);
	if (impact->reasons++ < MOST_REASONS)
		terminal_say("%s%s: %s, so %s", name_of(impact, path), number, why, consequence);
}

void impact_choose_all(struct impact *impact, const char *path, uint32_t line, const char *why)
{
	say_why(impact, path, line, why, "all tests are chosen");
	impact->choice->is_chosen[ROOT_TEST] = impact->choice->is_open = true;
}

void impact_widen(struct impact *impact, struct project_file *file, uint32_t line, const char *why)
{
	if (file->is_widened)
		return;
	file->is_widened = true;
	impact->choice->is_open = true;
	if (widen_to_readers(&impact->suspects, file))
		say_why(impact, file->path, line, why, "every test that could see it is chosen");
	else
		impact_choose_all(impact, file->path, line, why);
}

struct error *impact_read_old_sources(const struct changes *changes, struct source_overlay **out)
{
	FOR_EACH(change, changes->files) {
		struct stat status;
		if (!change->old_path ||
		    (!stat(change->old_path, &status) && S_ISDIR(status.st_mode)))
			continue;
		arrput(*out, (struct source_overlay){ .path = change->old_path });
		TRY(change_read_old(change, &arrlast(*out).text.bytes));
	}
	arrput(*out, (struct source_overlay){ 0 });
	return NULL;
}

void impact_overlay_free(struct source_overlay *overlay)
{
	FOR_EACH(file, overlay)
		arrfree(file->text.bytes);
	arrfree(overlay);
}

static bool is_ignored(const struct impact *impact, const char *path)
{
	FOR_EACH(glob, impact->request->ignored)
		if (!fnmatch(*glob, name_of(impact, path), FNM_LEADING_DIR) ||
		    !fnmatch(*glob, basename(path), 0))
			return true;
	return false;
}

/* A test may read a README, but then it names it, or has it among its own files. */
static bool is_paper(struct impact *impact, struct project_file *file)
{
	const char *name = name_of(impact, file->path);
	bool is_in_docs = !fnmatch("doc?(s)/*.@(md|rst|png|svg)", name, FNM_EXTMATCH);
	return (is_in_docs || !fnmatch(PAPERS, name, FNM_EXTMATCH) ||
		!fnmatch(SETTINGS, basename(name), FNM_EXTMATCH)) &&
	       !project_is_included(&impact->project, file);
}

/* An untracked file that the build or the recording has left, or that was there before. */
static bool is_by_product(const struct impact *impact, const struct file_change *change)
{
	static const char *const magics[] = { "\177ELF", "!<arch>", "Mercury deep profiler" };
	struct stat status, profile;
	if (change->old_path || change->old_blob || stat(change->path, &status))
		return false;
	if (!stat(impact->request->profile_path, &profile) &&
	    (status.st_mtim.tv_sec < profile.st_mtim.tv_sec ||
	     (status.st_mtim.tv_sec == profile.st_mtim.tv_sec &&
	      status.st_mtim.tv_nsec < profile.st_mtim.tv_nsec)))
		return true;
	char start[32] = "";
	FILE *stream = S_ISREG(status.st_mode) ? fopen(change->path, "re") : NULL;
	if (stream) {
		start[fread(start, 1, sizeof(start) - 1, stream)] = 0;
		fclose(stream);
	}
	for (size_t i = 0; i < COUNT_OF(magics); i++)
		if (text_starts_with(start, magics[i]))
			return true;
	return false;
}

/* The caller frees the array, which has the lines that are neither empty nor comments. */
static char *without_comments(const char *text)
{
	char *kept = NULL;
	for (size_t size; *text; text += size + (text[size] != 0)) {
		size = strcspn(text, "\n");
		const char *first = text + strspn(text, " \t\r");
		bool continues = arrlenu(kept) > 1 && kept[arrlenu(kept) - 2] == '\\';
		bool is_comment = *first == '#' && (first[1] == ' ' || first[1] == '\n') &&
				  text[size - 1] != '\\' && !memchr(text, ']', size);
		if (continues || (first != text + size && !is_comment))
			*(char *)mempcpy(arraddnptr(kept, size + 1), text, size) = '\n';
	}
	arrput(kept, 0);
	return kept;
}

static bool differs_in_comments_alone(const struct impact *impact, const struct file_change *change)
{
	AUTO(source_close) struct source_text *now = NULL;
	const struct source_text *then =
		change->old_path && change->path && strcmp(change->path, change->old_path) == 0
			? source_overlay_find(impact->project.view->options->overlay, change->path)
			: NULL;
	if (!then || fnmatch(BUILD_SCRIPTS, basename(change->path), FNM_EXTMATCH) != 0)
		return false;
	error_free(source_open(change->path, &now));
	AUTO(arrfree) char *old = without_comments((const char *)then->bytes);
	AUTO(arrfree) char *new = without_comments(now ? (const char *)now->bytes : "");
	return strcmp(old, new) == 0;
}

static void weigh_file(struct impact *impact, const struct file_change *change)
{
	const char *path = change->old_path ?: change->path;
	struct stat status;
	if (!path) {
		impact_choose_all(impact, change->repository, 0,
				  "a file's mode has changed, or an empty file has come or gone");
		return;
	}
	if (is_ignored(impact, path) && (!change->path || is_ignored(impact, change->path)))
		return;
	struct project_file *file = project_file_at(&impact->project, path);
	if (outline_knows_language(path)) {
		/* An untracked source that was built is in the profile, and has been checked. */
		if (change->old_path || !file->recorded_as)
			impact_of_source(impact, file, change->path);
		if (change->old_path && change->path && strcmp(change->path, path) != 0)
			impact_widen(impact, file, 0, "it has been renamed");
		return;
	}
	bool is_submodule = !change->path && !stat(path, &status) && S_ISDIR(status.st_mode);
	if (!is_submodule && !is_paper(impact, file) && !is_by_product(impact, change) &&
	    !differs_in_comments_alone(impact, change))
		impact_choose_all(impact, path, 0, "a build or data file has changed");
}

/* Lines mean nothing in a profile of other sources than the revision's. */
static void check_revision(struct impact *impact)
{
	const struct view *view = impact->project.view;
	FOR_EACH(built, view->profile->files) {
		struct project_file *file = impact->project.recorded[built - view->profile->files];
		AUTO(source_close) struct source_text *text = NULL;
		if (!file || !built->md5 || !path_within(file->path, impact->project.top) ||
		    path_is_in_build_folder(file->path, impact->project.top) ||
		    is_ignored(impact, file->path))
			continue;
		error_free(source_open_from(view->options->overlay, file->path, &text));
		if (text && source_has_changed(text, built))
			impact_choose_all(impact, file->path, 0,
					  "the profile was recorded from another version than the "
					  "revision's");
	}
}

static void check_whole(struct impact *impact)
{
	const struct profile *profile = impact->choice->profile;
	FOR_EACH(proc, profile->procs) {
		if (proc->evidence.blocks && !proc->evidence.is_whole_object) {
			impact_choose_all(impact, profile->objects[proc->object].path, 0,
					  "--function left some of it untraced");
			return;
		}
	}
}

struct error *impact_choose(const struct view *view, const struct impact_request *request,
			    struct suite_choice *choice)
{
	struct impact impact = { request, choice, .reasons = 0 };
	struct error *error = project_open(view, request->changes, &impact.project);
	if (error) {
		project_release(&impact.project);
		return error;
	}
	impact.suspects = suspects_new(&impact.project);
	impact.is_optimised = suspects_are_optimised(&impact.suspects);
	check_revision(&impact);
	check_whole(&impact);
	FOR_EACH(change, request->changes->files)
		weigh_file(&impact, change);
	if (impact.reasons > MOST_REASONS)
		terminal_say("and %zu more such reasons", impact.reasons - MOST_REASONS);
	suspects_add_keepers(&impact.suspects);
	suspects_mark_owners(&impact.suspects, choice->is_chosen);
	/* What runs before the cases may make more of them. */
	FOR_EACH(test, view->profile->tests)
		choice->is_open |=
			choice->is_chosen[test - view->profile->tests] && !test_is_named(test);
	suspects_release(&impact.suspects);
	project_release(&impact.project);
	return NULL;
}

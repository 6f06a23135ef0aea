#include "impact/project.h"

#include "source/checkout.h"
#include "source/git.h"
#include "source/outline/outline.h"

struct mention_entry {
	char *key;
	struct mention *value;
};

struct project_file *project_file_at(struct project *project, const char *path)
{
	AUTO(free) char *real = path_real(path);
	struct project_file *file = shget(project->files, real);
	if (file)
		return file;
	file = xcalloc(1, sizeof(*file));
	file->path = TAKE(real);
	shput(project->files, file->path, file);
	return file;
}

static struct error *add_tracked_sources(struct project *project, const struct changes *changes)
{
	AUTO(arrfree) uint8_t *names = NULL;
	TRY(git_run(project->top, GIT_WORDS("ls-files", "-z", "--recurse-submodules"), &names));
	for (char *name = (char *)names; *name; name += strlen(name) + 1) {
		AUTO(free) char *path = path_absolute(name, project->top);
		if (outline_knows_language(path))
			project_file_at(project, path);
	}
	/* A new file had nothing in it then. */
	FOR_EACH(change, changes->files)
		if (change->path && !change->old_path &&
		    !project_file_at(project, change->path)->recorded_as)
			project_file_at(project, change->path)->is_read = true;
	return NULL;
}

struct error *project_open(const struct view *view, const struct changes *changes,
			   struct project *project)
{
	*project = (struct project){ .view = view, .top = changes->top };
	sh_new_arena(project->mentions);
	sh_new_arena(project->includers);
	AUTO(source_paths_free)
	struct source_location *paths = source_paths_new(view->profile, view->options);
	FOR_EACH(source, paths) {
		bool is_own =
			path_within(source->path, project->top) || !path_is_system(source->path);
		struct project_file *file = is_own ? project_file_at(project, source->path) : NULL;
		arrput(project->recorded, file);
		if (file)
			arrput(file->recorded_as, source - paths);
	}
	return add_tracked_sources(project, changes);
}

static void free_mentions(struct mention_entry *mentions)
{
	for (size_t i = 0; i < shlenu(mentions); i++)
		arrfree(mentions[i].value);
	shfree(mentions);
}

void project_release(struct project *project)
{
	for (size_t i = 0; i < shlenu(project->files); i++) {
		struct project_file *file = project->files[i].value;
		pieces_release(&file->pieces);
		source_close(file->text);
		arrfree(file->recorded_as);
		free(file->path);
		free(file);
	}
	shfree(project->files);
	arrfree(project->recorded);
	free_mentions(project->mentions);
	free_mentions(project->includers);
}

const struct pieces *project_pieces(struct project *project, struct project_file *file)
{
	if (!file->is_read)
		error_free(
			source_open_from(project->view->options->overlay, file->path, &file->text));
	if (!file->is_read && file->text)
		file->pieces = pieces_read(file->path, (const char *)file->text->bytes,
					   arrlenu(file->text->bytes));
	file->is_read = true;
	return &file->pieces;
}

static void add_mention(struct mention_entry **mentions, const char *text, size_t size,
			struct mention mention)
{
	char name[256];
	if (size >= sizeof(name))
		return;
	*(char *)mempcpy(name, text, size) = 0;
	if (shgeti(*mentions, name) < 0)
		shput(*mentions, name, NULL);
	struct mention_entry *entry = shgetp(*mentions, name);
	arrput(entry->value, mention);
}

static void index_file(struct project *project, struct project_file *file)
{
	const struct lexeme *lexemes = project_pieces(project, file)->lexemes;
	FOR_EACH(lexeme, lexemes) {
		struct mention mention = { file, lexeme - lexemes };
		if (lexeme->kind == LEXEME_NAME)
			add_mention(&project->mentions, lexeme->text, lexeme->size, mention);
		if (lexeme->kind != LEXEME_STRING || lexeme->size < 3)
			continue;
		const char *slash = memrchr(lexeme->text, '/', lexeme->size - 1);
		const char *name = (slash ?: lexeme->text) + 1;
		add_mention(&project->includers, name, lexeme->text + lexeme->size - 1 - name,
			    mention);
	}
}

static void index_files(struct project *project)
{
	for (size_t i = 0; !project->is_indexed && i < shlenu(project->files); i++)
		index_file(project, project->files[i].value);
	project->is_indexed = true;
}

const struct mention *project_mentions(struct project *project, const char *name)
{
	index_files(project);
	return shget(project->mentions, name);
}

const struct mention *project_includers(struct project *project, const struct project_file *file)
{
	index_files(project);
	return shget(project->includers, basename(file->path));
}

bool project_is_included(struct project *project, const struct project_file *file)
{
	return project_includers(project, file);
}

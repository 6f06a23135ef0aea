#include "source/paths.h"

#include "base/text.h"
#include "source/checkout.h"
#include "source/finder.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

char *path_absolute(const char *path, const char *folder)
{
	AUTO(free) char *joined = xasprintf("%s/%s", path[0] == '/' ? "" : folder, path);
	char *result = xcalloc(strlen(joined) + 2, 1), *end = result, *rest;
	for (char *part = strtok_r(joined, "/", &rest); part; part = strtok_r(NULL, "/", &rest)) {
		if (strcmp(part, "..") == 0) {
			end = memrchr(result, '/', end - result) ?: result;
		} else if (strcmp(part, ".") != 0) {
			*end++ = '/';
			end = stpcpy(end, part);
		}
	}
	if (end == result)
		*end++ = '/';
	*end = '\0';
	return result;
}

/* The rest of the path if it is in or at the folder, or NULL. */
static const char *path_below(const char *path, const char *folder, size_t length)
{
	while (length && folder[length - 1] == '/')
		length--;
	if (strncmp(path, folder, length) != 0 || (path[length] && path[length] != '/'))
		return NULL;
	return path + length + (path[length] == '/');
}

const char *path_within(const char *path, const char *folder)
{
	return path_below(path, folder, strlen(folder));
}

bool path_go_up(char *path)
{
	char *slash = strrchr(path, '/');
	if (!slash || !path[1])
		return false;
	slash[slash == path] = '\0';
	return true;
}

bool path_exists(const char *path)
{
	return faccessat(AT_FDCWD, path, F_OK, AT_EACCESS) == 0;
}

char *source_root(const struct source_options *options)
{
	/* Compilers record $PWD, which may lead through symbolic links, and so does this. */
	AUTO(free) char *current = get_current_dir_name();
	return path_absolute(options->root ?: ".", current ?: "/");
}

char *path_real(const char *path)
{
	AUTO(free) char *folder = xstrdup(path);
	AUTO(free) char *real = NULL;
	while (!(real = realpath(folder, NULL)))
		if (!path_go_up(folder))
			return xstrdup(path);
	return path_absolute(path_within(path, folder), real);
}

char *path_mapped(const char *recorded, const char *root, const char **maps)
{
	AUTO(free) char *absolute = path_absolute(recorded, root);
	FOR_EACH(map, maps) {
		size_t length = strcspn(*map, "=");
		const char *rest =
			path_below(absolute, *map, length) ?: path_below(recorded, *map, length);
		if (!rest)
			continue;
		AUTO(free) char *current = source_root(&(struct source_options){ 0 });
		const char *folder = *map + length + ((*map)[length] == '=');
		AUTO(free) char *mapped = xasprintf("%s/%s", *folder ? folder : ".", rest);
		return path_absolute(mapped, current);
	}
	return TAKE(absolute);
}

/* A pattern matches the whole path, the name, the last part, or a folder that holds the file. */
static bool matches_any(const char **patterns, const struct source_location *source)
{
	FOR_EACH(given, patterns) {
		AUTO(free)
		char *pattern = xstrdup(*given + (text_starts_with(*given, "./") ? 2 : 0));
		size_t length = strlen(pattern);
		if (length > 1 && pattern[length - 1] == '/')
			pattern[length - 1] = '\0';
		if (!fnmatch(pattern, source->path, FNM_LEADING_DIR) ||
		    !fnmatch(pattern, source->name, FNM_LEADING_DIR) ||
		    !fnmatch(pattern, basename(source->path), 0))
			return true;
	}
	return false;
}

/* A root that is reached through a symbolic link has two spellings. */
static const char *name_below_root(const char *path, const char *root)
{
	const char *name = path_below(path, root, strlen(root));
	if (name)
		return name;
	AUTO(free) char *real = realpath(root, NULL);
	return real ? path_below(path, real, strlen(real)) : NULL;
}

struct source_location source_path_of(const char *recorded, const char *root,
				      const struct source_options *options)
{
	const struct found_source *found =
		options->finder ? source_finder_get(options->finder, recorded) : NULL;
	struct source_location source = { .path = found ? xstrdup(found->path)
							: path_mapped(recorded, root,
								      options->path_maps) };
	const char *name = name_below_root(source.path, root);
	source.name = name && *name ? name : source.path;
	AUTO(free) char *root_folder = xasprintf("%s/", root);
	bool is_own = !(found && found->is_foreign) &&
		      (!path_is_system(source.path) || (name && path_is_system(root_folder)));
	if (arrlenu(options->includes))
		source.selected = matches_any(options->includes, &source);
	else
		source.selected = options->keep_system_headers || is_own;
	source.selected &= !matches_any(options->excludes, &source);
	return source;
}

struct source_location *source_paths_new(const struct profile *profile,
					 const struct source_options *options)
{
	AUTO(free) char *root = source_root(options);
	struct source_location *paths = NULL;
	FOR_EACH(file, profile->files)
		arrput(paths, source_path_of(file->path, root, options));
	return paths;
}

void source_paths_free(struct source_location *paths)
{
	FOR_EACH(source, paths)
		free(source->path);
	arrfree(paths);
}

bool *source_files_at(const struct profile *profile, const struct source_options *options,
		      const char *path)
{
	AUTO(source_paths_free) struct source_location *paths = source_paths_new(profile, options);
	bool *marks = xcalloc(arrlenu(paths), sizeof(*marks));
	FOR_EACH(source, paths)
		marks[source - paths] = strcmp(source->path, path) == 0;
	return marks;
}

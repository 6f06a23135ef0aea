/* Gives each source file one absolute path, however its units spell it. */
#include "binary/unit.h"

#include <search.h>
#include <unistd.h>

struct known_path {
	const char *path;
	uint32_t index;
};

char *path_under(const char *folder, char *tail)
{
	if (tail[0] == '/' || !folder || !folder[0])
		return tail;
	char *joined = xasprintf("%s/%s", folder, tail);
	free(tail);
	return joined;
}

/* Drops empty and "." components, and each ".." together with the one before it. */
static char *simplify(const char *path)
{
	char *result = xcalloc(strlen(path) + 2, 1);
	size_t root = path[0] == '/';
	size_t fixed = root; /* What a ".." cannot take away. */
	size_t size = root;
	result[0] = '/';
	for (size_t length; *path; path += length + (path[length] == '/')) {
		length = strcspn(path, "/");
		bool is_up = length == 2 && path[0] == '.' && path[1] == '.';
		if (is_up && size > fixed) {
			do
				size--;
			while (size > fixed && result[size - 1] != '/');
		} else if (length > 1 ? !(is_up && root) : length == 1 && path[0] != '.') {
			memcpy(result + size, path, length);
			size += length;
			result[size++] = '/';
			fixed = is_up ? size : fixed;
		}
	}
	result[size > root ? size - 1 : size] = '\0';
	return result;
}

/* After a symbolic link, ".." leads somewhere else than its spelling suggests. */
static char *resolve(const char *path)
{
	char *simple = simplify(path);
	char *real = path[0] == '/' && strstr(path, "/../") && access(simple, F_OK) != 0
			     ? realpath(path, NULL)
			     : NULL;
	if (!real)
		return simple;
	free(simple);
	return real;
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp(((const struct known_path *)a)->path, ((const struct known_path *)b)->path);
}

uint32_t unit_add_path(struct unit *unit, const char *base, const struct unit_file *file)
{
	struct debug_info *debug_info = unit->debug_info;
	AUTO(free)
	char *joined = path_under(base, path_under(file->folder, xstrdup(file->name)));
	if (!unit_take_text(unit, joined))
		return NO_INDEX;
	AUTO(free) char *path = resolve(joined);
	AUTO(free) struct known_path *key = xcalloc(1, sizeof(*key));
	*key = (struct known_path){ path, arrlenu(debug_info->paths) };
	struct known_path **found = tsearch(key, &unit->known_paths, compare_paths);
	if (!found)
		return NO_INDEX;
	uint32_t index = (*found)->index;
	if (*found == key) {
		arrput(debug_info->paths, ((struct source_path){ .path = TAKE(path) }));
		key = NULL;
	}
	if (file->md5 && !debug_info->paths[index].md5)
		debug_info->paths[index].md5 = hex_string(file->md5, MD5_SIZE);
	return index;
}

uint32_t unit_path(struct unit *unit, uint64_t file)
{
	if (file >= arrlenu(unit->files) || !unit->files[file].name || unit->is_cut_short)
		return NO_INDEX;
	struct unit_file *entry = &unit->files[file];
	if (entry->path == NO_INDEX)
		entry->path = unit_add_path(unit, unit->folder, entry);
	return entry->path;
}

void known_paths_free(void *tree)
{
	tdestroy(tree, free);
}

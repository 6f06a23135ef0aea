/*
 * The best sign that a binary is the project's is that its sources are here. But a machine that
 * only runs tests may have none, so their absence counts only against a binary that lies where
 * toolchains do, or far from a project that is plainly here.
 */
#include "job/tools.h"

#include "source/checkout.h"
#include "source/paths.h"

#include <dirent.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

static bool has_runner_name(const char *path)
{
	return !fnmatch("@(rustup|rustc|cargo|cargo-*|?(g)make|cmake|ctest|ninja|meson|just|bazel*|"
			"python*([0-9.])|uv|node|ruby|perl|java|?(ba|da|z)sh|env)",
			basename(path), FNM_EXTMATCH);
}

static bool has_runtime_name(const char *path)
{
	return has_runner_name(path) ||
	       !fnmatch("lib@(python[0-9]*|stdc++|gcc_s|c++*|gomp|LLVM*|?(a|t|l|ub)san|std-*).so*",
			basename(path), FNM_EXTMATCH);
}

bool path_is_runner(const char *path)
{
	AUTO(free) char *project = project_folder();
	return has_runner_name(path) &&
	       (!path_within(path, project) || !project[1] || path_is_toolchain(path, project));
}

static bool is_file(const char *path)
{
	struct stat status;
	return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

/* As after a build in a container, or with mapped paths. */
static bool has_end_in(const char *path, const char *project)
{
	for (const char *end = path; end && *end; end = strchr(end + 1, '/')) {
		AUTO(free) char *guess = path_absolute(end + (*end == '/'), project);
		if (path_within(guess, project) && is_file(guess))
			return true;
	}
	return false;
}

/* How many of a binary's units were compiled from each place. */
struct origins {
	size_t all, toolchain, present, in_project, like_project;
};

static struct origins find_origins(const struct image *image, const char *project)
{
	char **sources = image_main_sources(image);
	struct origins origins = { .all = arrlenu(sources) };
	FOR_EACH(source, sources) {
		AUTO(free) char *path = path_absolute(*source, project);
		if (path_is_toolchain(path, project)) {
			origins.toolchain++;
		} else if (is_file(path)) {
			origins.present++;
			origins.in_project += path_within(path, project) != NULL;
		} else {
			origins.like_project += has_end_in(*source, project);
		}
	}
	strings_free(sources);
	return origins;
}

static bool holds_project(const char *folder)
{
	DIR *list = opendir(folder);
	bool found = false;
	for (struct dirent *entry; list && !found && (entry = readdir(list));)
		found = !fnmatch("@(.git|*.c|*.cc|*.cpp|Makefile|CMakeLists.txt|CMakeCache.txt|"
				 "meson.build|Cargo.toml)",
				 entry->d_name, FNM_EXTMATCH);
	if (list)
		closedir(list);
	return found;
}

/* In the program's folder, or under the same prefix if that is a bin. */
static bool came_with_program(const char *path, const char *program_path)
{
	AUTO(free) char *folder = xstrdup(program_path);
	path_go_up(folder);
	if (strcmp(basename(folder), "bin") == 0)
		path_go_up(folder);
	return folder[1] && strcmp(folder, "/usr") != 0 && !has_runner_name(program_path) &&
	       path_within(path, folder);
}

bool image_is_tool(const struct image *image, const char *program_path)
{
	const char *path = image->path;
	if (path_is_build_check(path))
		return true;
	AUTO(free) char *project = project_folder();
	struct origins origins = find_origins(image, project);
	if (origins.in_project || 2 * origins.like_project > origins.all - origins.toolchain)
		return false;
	bool is_installed = path_is_toolchain(path, project);
	if (is_installed && has_runtime_name(path))
		return true;
	if (origins.present || !origins.all)
		return false;
	if (origins.toolchain == origins.all || path_is_runner(path) ||
	    (is_installed && !path_is_system(path)))
		return true;
	return !path_within(path, project) && !came_with_program(path, program_path) &&
	       holds_project(project);
}

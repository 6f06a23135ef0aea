#include "source/checkout.h"

#include "base/text.h"
#include "source/paths.h"
#include "source/text.h"

#include <fnmatch.h>
#include <fts.h>
#include <string.h>
#include <unistd.h>

static bool folder_holds(const char *folder, const char *name)
{
	AUTO(free) char *path = xasprintf("%s/%s", folder, name);
	return path_exists(path);
}

char *repository_top(const char *folder)
{
	AUTO(free) char *top = xstrdup(folder);
	while (!folder_holds(top, ".git") && !folder_holds(top, ".hg") && !folder_holds(top, ".jj"))
		if (!path_go_up(top))
			return NULL;
	return TAKE(top);
}

char *checkout_top(const char *folder)
{
	char *top = repository_top(folder);
	while (top) {
		AUTO(free) char *above = xstrdup(top);
		AUTO(free) char *outer = path_go_up(above) ? repository_top(above) : NULL;
		AUTO(free) char *list = outer ? xasprintf("%s/.gitmodules", outer) : NULL;
		AUTO(source_close) struct source_text *modules = NULL;
		if (list)
			error_free(source_open(list, &modules));
		if (!modules || !strstr((char *)modules->bytes ?: "", path_within(top, outer)))
			break;
		free(top);
		top = TAKE(outer);
	}
	return top;
}

char *project_folder(void)
{
	AUTO(free) char *current = getcwd(NULL, 0) ?: xstrdup("/");
	return checkout_top(current) ?: TAKE(current);
}

static int compare_entries(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

char **folder_list_files(const char *folder)
{
	char **files = NULL;
	FTS *walk = fts_open((char *[]){ (char *)folder, NULL },
			     FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, compare_entries);
	for (FTSENT *entry; walk && (entry = fts_read(walk));) {
		bool is_hidden = entry->fts_level > FTS_ROOTLEVEL && entry->fts_name[0] == '.';
		/* libtool keeps what it builds in .libs. */
		if (entry->fts_info == FTS_D && is_hidden && strcmp(entry->fts_name, ".libs") != 0)
			fts_set(walk, entry, FTS_SKIP);
		else if (entry->fts_info == FTS_F)
			arrput(files, xstrdup(entry->fts_path));
	}
	if (walk)
		fts_close(walk);
	return files;
}

bool path_is_system(const char *path)
{
	static const char *const prefixes[] = {
		"/usr/include/", "/usr/local/include/", "/usr/lib/",
		"/usr/lib64/",	 "/usr/local/lib/",	"/rustc/",
		"/rust/deps/",	 "/usr/src/rustc-",
	};
	for (size_t i = 0; i < COUNT_OF(prefixes); i++)
		if (text_starts_with(path, prefixes[i]))
			return true;
	return false;
}

static bool is_in_known_toolchain(const char *path)
{
	static const char *const folders[] = {
		"/.rustup/",
		"/rustup/toolchains/",
		"/.cargo/",
		"/cargo/registry/",
		"/cargo/git/",
		"/cargo/bin/",
		"/.pyenv/",
		"/uv/python/",
		"/site-packages/",
		"/.rbenv/",
		"/.nvm/",
		"/node_modules/",
		"/.asdf/",
		"/mise/installs/",
		"/.sdkman/",
		"/.linuxbrew/",
		"/hostedtoolcache/",
		"/.conan/",
		"/.conan2/",
		"/vcpkg_installed/",
		"/vcpkg/installed/",
		"/opt/rh/",
		"/nix/store/",
		"/lib/gcc/",
		"/libexec/gcc/",
		"/lib/clang/",
		"/include/c++/",
		"/lib/rustlib/",
	};
	static const char *const homes[] = { "CARGO_HOME", "RUSTUP_HOME", "PYENV_ROOT",
					     "RUNNER_TOOL_CACHE" };
	for (size_t i = 0; i < COUNT_OF(folders); i++)
		if (strstr(path, folders[i]))
			return true;
	for (size_t i = 0; i < COUNT_OF(homes); i++) {
		const char *home = getenv(homes[i]);
		if (home && home[0] == '/' && home[1] && path_within(path, home))
			return true;
	}
	AUTO(free) char *folder = xstrdup(path);
	while (path_go_up(folder) && folder[1])
		if (folder_holds(folder, "conda-meta"))
			return true;
	return path_is_system(path);
}

bool path_is_toolchain(const char *path, const char *project)
{
	if (!is_in_known_toolchain(path))
		return false;
	AUTO(free) char *inside = xasprintf("%s/.", project);
	return !path_within(path, project) || !is_in_known_toolchain(inside);
}

bool path_is_build_check(const char *path)
{
	static const char *const patterns[] = {
		"*/CMakeFiles/[0-9]*.[0-9]*.[0-9]*/*",
		"*/CMakeFiles/CMakeTmp/*",
		"*/CMakeFiles/CMakeScratch/*",
		"*/meson-private/*",
		"*/incremental/*/s-*/*",
		"*/build/*/build[-_]script[-_]build*",
		"*/conftest",
		"*/conftest.[co]*",
	};
	for (size_t i = 0; i < COUNT_OF(patterns); i++)
		if (fnmatch(patterns[i], path, 0) == 0)
			return true;
	return false;
}

bool path_is_in_build_folder(const char *path, const char *top)
{
	static const char *const signs[] = { "CMakeCache.txt", "meson-private", "config.status",
					     "CACHEDIR.TAG" };
	AUTO(free) char *folder = xstrdup(path);
	while (path_go_up(folder) && strlen(folder) > strlen(top)) {
		bool has_sources =
			folder_holds(folder, "CMakeLists.txt") || folder_holds(folder, "configure");
		for (size_t i = 0; i < COUNT_OF(signs) && !has_sources; i++)
			if (folder_holds(folder, signs[i]))
				return true;
	}
	return path_is_build_check(path);
}

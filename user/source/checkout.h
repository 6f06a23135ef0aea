/* The working tree that holds the project, and the folders that are no part of any project. */
#pragma once

#include <stdbool.h>

/* The caller frees the result: the nearest repository at or above a real path, or NULL. */
char *repository_top(const char *folder);
/* The same, but a submodule belongs to the repository that holds it. */
char *checkout_top(const char *folder);
/* The caller frees the result: the checkout that holds the current folder, or else that folder. */
char *project_folder(void);
/* The regular files below a folder, but for hidden folders'. The caller frees them all. */
char **folder_list_files(const char *folder);

/* Whether a source is one of the system's or of Rust's library. */
bool path_is_system(const char *path);
/*
 * Whether a source or a binary was put there by a manager of toolchains or packages, such as
 * rustup, pyenv or conda. A project that lies in such a place keeps its own files.
 */
bool path_is_toolchain(const char *path, const char *project);
/* Whether a build system made the file, for its own use or in a build folder below `top`. */
bool path_is_in_build_folder(const char *path, const char *top);
/* Whether it is a part of the build itself, such as a program that tries the compiler. */
bool path_is_build_check(const char *path);

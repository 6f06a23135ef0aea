/* The names of C++ and Rust symbols as people write them. Any other name stays as it is. */
#pragma once

#include <stdbool.h>

/* The caller frees the result. */
char *demangle(const char *name);
/* The same without parameters and return type; a long one loses template arguments and scopes. */
char *demangle_briefly(const char *name);
/* The length of a symbol's name without the suffixes of a compiler's clones, such as ".isra.0". */
int symbol_stem_length(const char *name);
/*
 * Whether a glob, or the same text taken literally, matches a symbol or what it is a clone of: as
 * it is, or demangled with or without its parameters.
 */
bool symbol_matches_whole(const char *name, const char *pattern);
/* The same, but the pattern may leave out namespaces and template arguments. */
bool symbol_matches(const char *name, const char *pattern);
/* As strcmp, but the variants of one C++ constructor or destructor are equal. */
int symbol_compare(const char *a, const char *b);

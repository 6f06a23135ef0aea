/* Asking git. */
#pragma once

#include "base/array.h"
#include "base/error.h"

/* The words end with NULL. The caller frees the array, which also ends as a string does. */
struct error *git_run(const char *folder, const char *const *words, uint8_t **out);
/* The same for an answer of one line, without its ending. The caller frees *out. */
struct error *git_ask(const char *folder, const char *const *words, char **out);
#define GIT_WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

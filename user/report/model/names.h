/* What the views call functions and places. Every text from here is safe to print. */
#pragma once

#include "source/paths.h"

struct names;

/* The caller owns the result, and every text that it gives dies with it. */
struct names *names_new(const struct profile *profile, const struct source_options *options);
void names_free(struct names *names); /* NULL is fine. */
DEFINE_AUTO(names_free, struct names *)

/* Demangled and brief. `symbol` must be one of the profile's strings. */
const char *names_function(struct names *names, const char *symbol);
const char *names_file(const struct names *names, uint32_t file);
/* "file:line", or empty if the place is unknown. It lasts until the next call. */
const char *names_place(struct names *names, uint32_t file, uint32_t line);

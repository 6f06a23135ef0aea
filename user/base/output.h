/* Output that appears whole or not at all. */
#pragma once

#include "base/error.h"

#include <stdio.h>
#include <sys/types.h>

struct output;

/*
 * Fails if the path cannot be written. Until the commit an earlier file stays as it is, and the new
 * one has no name. A symbolic link is replaced, never followed; a device or a pipe is written to
 * directly. The caller owns *out.
 */
struct error *output_open(const char *path, struct output **out);
/* The same, but a device or a pipe is replaced too. */
struct error *output_open_file(const char *path, struct output **out);
/* Another output to where `first` leads, whatever its path has come to name since. */
struct error *output_open_again(const struct output *first, struct output **out);
/* Sets the owner of the new file, where files have one. A device or a pipe keeps its own. */
void output_give(struct output *output, uid_t user, gid_t group);
FILE *output_stream(struct output *output);
/* Puts what was written in place; any failed write shows here. Call it at most once. */
struct error *output_commit(struct output *output);
void output_close(struct output *output); /* NULL is fine. */
DEFINE_AUTO(output_close, struct output *)

/*
 * Adds the bytes to the end of a file, whole or not at all. It takes one write, so what several
 * processes add does not mix. A symbolic link is refused.
 */
struct error *output_append(const char *path, const void *bytes, size_t size);

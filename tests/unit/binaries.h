/* Tiny programs, built in a scratch folder and analysed. */
#pragma once

#include "sourcemap/describe.h"

#include <setjmp.h>

#include <cmocka.h>

struct binary {
	char *folder;
	struct image *image;
	struct program *program;
	struct profile *profile; /* The description of the program, with all its points. */
	char **texts;
};

/*
 * Writes `source` to the file "a.c", "a.s" or "a.cpp" that `command` names, and runs the command.
 */
struct binary *binary_build(const char *command, const char *source);
/* Runs one more shell command in the folder. */
void binary_run(const struct binary *binary, const char *command);
/* Reads a file of the folder. NULL selects what covtrace does by default. */
void binary_analyse(struct binary *binary, const char *name, const struct selection *selection);
void binary_free(struct binary *binary);
DEFINE_AUTO(binary_free, struct binary *)

/* Builds and analyses; the command makes "a.out". */
struct binary *compile(const char *command, const char *source);
/*
 * The same for assembly, linked alone at a fixed address. `fn NAME` and `end NAME` enclose a
 * function that has no unwind tables.
 */
struct binary *assemble(const char *source);

const struct graph *graph_named(const struct binary *binary, const char *name);
const struct proc *proc_named(const struct binary *binary, const char *name);
/* The block that starts at a symbol. */
const struct block *block_named(const struct binary *binary, const char *symbol);
size_t count_edges(const struct graph *graph, enum edge_kind kind);
/*
 * A function's blocks and their edges, as in "0: next 2, jump 3; 2: next 3; 3: exit". Numbers are
 * distances from the entry. A block that is resumed at has a "*". The text belongs to the binary.
 */
const char *graph_text(struct binary *binary, const char *name);
void assert_contains(const char *text, const char *words);

/* The function is regular, and so is its frame. */
static inline void assert_followed(const struct graph *graph)
{
	assert_null(graph->irregular);
	assert_false(graph->is_loose);
}

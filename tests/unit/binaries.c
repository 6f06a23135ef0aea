#include "binaries.h"

#include "profile/packed.h"

#include <inttypes.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

void binary_run(const struct binary *binary, const char *command)
{
	AUTO(free) char *script = xasprintf("root=$PWD; cd \"$0\" && %s", command);
	char *arguments[] = { "sh", "-c", script, binary->folder, NULL };
	pid_t child;
	int status;
	assert_int_equal(posix_spawnp(&child, "sh", NULL, NULL, arguments, environ), 0);
	assert_int_equal(waitpid(child, &status, 0), child);
	if (status != 0)
		fail_msg("failed: %s", command);
}

static const char *source_name(const char *command)
{
	if (strstr(command, "a.cpp"))
		return "a.cpp";
	return strstr(command, "a.s") ? "a.s" : "a.c";
}

struct binary *binary_build(const char *command, const char *source)
{
	struct binary *binary = xcalloc(1, sizeof(*binary));
	const char *scratch = getenv("TMPDIR");
	binary->folder = xasprintf("%s/covtrace-unit-XXXXXX", scratch ? scratch : "/tmp");
	assert_non_null(mkdtemp(binary->folder));
	AUTO(free) char *path = xasprintf("%s/%s", binary->folder, source_name(command));
	FILE *file = fopen(path, "w");
	assert_non_null(file);
	fprintf(file, "%s\n", source);
	assert_int_equal(fclose(file), 0);
	binary_run(binary, command);
	return binary;
}

static void forget_analysis(struct binary *binary)
{
	profile_free(TAKE(binary->profile));
	program_free(TAKE(binary->program));
	image_close(TAKE(binary->image));
}

void binary_analyse(struct binary *binary, const char *name, const struct selection *selection)
{
	static const struct selection by_default;
	forget_analysis(binary);
	AUTO(free) char *path = xasprintf("%s/%s", binary->folder, name);
	AUTO(error_free) struct error *error = image_open(path, &binary->image);
	if (error)
		fail_msg("%s", error->message);
	binary->program = program_build(binary->image, selection ? selection : &by_default);
	binary->profile = profile_new(path, COVERAGE_STATIC);
	struct description *description = description_read(binary->program, POINTS_ALL);
	description_add_to(description, binary->profile);
	profile_unpack(binary->profile);
	description_free(description);
}

void binary_free(struct binary *binary)
{
	forget_analysis(binary);
	binary_run(binary, "cd \"$root\" && rm -r \"$0\"");
	FOR_EACH(text, binary->texts)
		free(*text);
	arrfree(binary->texts);
	free(binary->folder);
	free(binary);
}

struct binary *compile(const char *command, const char *source)
{
	struct binary *binary = binary_build(command, source);
	binary_analyse(binary, "a.out", NULL);
	return binary;
}

struct binary *assemble(const char *source)
{
	static const char prelude[] = ".macro fn name; .type \\name, @function; \\name:; .endm\n"
				      ".macro end name; .size \\name, . - \\name; .endm\n"
				      ".globl _start; fn _start; hlt; end _start\n";
	AUTO(free) char *text = xasprintf("%s%s", prelude, source);
	return compile("as -o a.o a.s && ld a.o", text);
}

const struct graph *graph_named(const struct binary *binary, const char *name)
{
	FOR_EACH(graph, binary->program->graphs)
		if (strcmp(graph->function->name, name) == 0)
			return program_graph(binary->program, graph->index, WITH_INSNS);
	fail_msg("%s is not traced", name);
	abort();
}

const struct proc *proc_named(const struct binary *binary, const char *name)
{
	return &binary->profile->procs[ROOT_PROC + 1 + graph_named(binary, name)->index];
}

const struct block *block_named(const struct binary *binary, const char *symbol)
{
	uint64_t vaddr = image_symbol(binary->image, symbol);
	FOR_EACH(graph, binary->program->graphs)
		FOR_EACH(block, program_graph(binary->program, graph->index, WITH_BLOCKS)->blocks)
			if (block->vaddr == vaddr)
				return block;
	fail_msg("no block starts at %s", symbol);
	abort();
}

size_t count_edges(const struct graph *graph, enum edge_kind kind)
{
	size_t count = 0;
	FOR_EACH(edge, graph->edges)
		count += edge->kind == kind;
	return count;
}

static void write_edge(const struct graph *graph, const struct edge *edge, FILE *out)
{
	static const char *const kinds[] = {
		[EDGE_NEXT] = "next", [EDGE_JUMP] = "jump", [EDGE_CASE] = "case",
		[EDGE_CALL] = "call", [EDGE_GOTO] = "goto", [EDGE_EXIT] = "exit",
	};
	fputs(edge->kind == EDGE_CALL && graph->sites[edge->site].is_tail ? "tail"
									  : kinds[edge->kind],
	      out);
	if (edge->to != OUTSIDE)
		fprintf(out, " %" PRId64,
			(int64_t)(graph->blocks[edge->to].vaddr - graph->function->entry));
}

const char *graph_text(struct binary *binary, const char *name)
{
	const struct graph *graph = graph_named(binary, name);
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	FOR_EACH(block, graph->blocks) {
		fprintf(out, "%s%" PRId64 "%s:", block == graph->blocks ? "" : "; ",
			(int64_t)(block->vaddr - graph->function->entry),
			block->resume_edge == NO_INDEX ? "" : "*");
		for (uint32_t i = 0; i < block->edge_count; i++) {
			fputs(i ? ", " : " ", out);
			write_edge(graph, &graph->edges[block->first_edge + i], out);
		}
	}
	fclose(out);
	arrput(binary->texts, text);
	return text;
}

void assert_contains(const char *text, const char *words)
{
	if (!text || !strstr(text, words))
		fail_msg("\"%s\" lacks \"%s\"", text ? text : "", words);
}

#include "exercise.h"

#include "baseline/relocatable.h"
#include "binary/elf_summary.h"
#include "heap/hooks.h"
#include "patch/patches.h"
#include "promote/unpatch.h"
#include "sourcemap/describe.h"

#include <elf.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	PAGE = 4096
};

static void patch(const struct promotion *promotion)
{
	const struct image *image = promotion->request.program->image;
	uint64_t code_vaddr = (arrlast(image->segments).memory.end / PAGE + 1) * PAGE;
	FOR_EACH(piece, promotion->pieces)
		free(piece_relocate(piece, code_vaddr));
	FOR_EACH(segment, image->segments) {
		struct range range = { segment->memory.start,
				       segment->memory.start + segment->file_size };
		const uint8_t *original = image_bytes(image, range.start, segment->file_size);
		if (!segment->executable || !original)
			continue;
		AUTO(free) uint8_t *text = xmalloc(segment->file_size);
		struct relays relays = promotion_patch(promotion, code_vaddr, range,
						       memcpy(text, original, segment->file_size));
		relays_free(&relays);
	}
}

/* As a run with --once would: some marks are set, and later all. */
static void retire(struct promotion *promotion)
{
	AUTO(free) uint8_t *marks = xmalloc(promotion->mark_count);
	for (int round = 0; round < 2; round++) {
		for (uint32_t i = 0; i < promotion->mark_count; i++)
			marks[i] = round || i % 3;
		if (promotion_retire_marks(promotion, marks))
			patch(promotion);
	}
}

static void use_promotion(struct promotion *promotion)
{
	patch(promotion);
	for (uint32_t offset = 0; offset < promotion->code_size; offset += 64)
		promotion_locate(promotion, offset);
	if (promotion->mark_count)
		retire(promotion);
}

static void solve(const struct graph *graph, struct counter_plan *counter_plan)
{
	AUTO(free) uint64_t *readings = xcalloc(arrlenu(counter_plan->counters), sizeof(*readings));
	AUTO(free) int64_t *arcs = xcalloc(arc_count(graph), sizeof(*arcs));
	counter_plan_prepare(counter_plan, graph);
	flow_solve(graph, counter_plan, readings, NULL, arcs);
}

static void plan(const struct program *program, enum counting counting, bool promote)
{
	AUTO(free)
	struct counter_plan *counter_plans =
		xcalloc(arrlenu(program->graphs), sizeof(*counter_plans));
	struct plan_request request = { program, counting, 1, counter_plans, .has_regions = true };
	struct promotion *promotion = promote ? promotion_build(&request) : NULL;
	struct probe_plan probes =
		probe_plan_build(&request, promotion ? promotion->is_promoted : NULL);
	if (promotion)
		use_promotion(promotion);
	FOR_EACH(graph, program->graphs) {
		struct counter_plan *counter_plan = &counter_plans[graph - program->graphs];
		if (!graph->unreadable && counting != COUNT_ONCE)
			solve(program_graph(program, graph->index, WITH_BLOCKS), counter_plan);
		counter_plan_free(counter_plan);
	}
	probe_plan_free(&probes);
	promotion_free(promotion);
}

static void describe(const struct program *program, enum point_set set)
{
	AUTO(profile_free) struct profile *profile = profile_new("a.out", COVERAGE_STATIC);
	struct description *description = description_read(program, set);
	description_add_to(description, profile);
	FOR_EACH(graph, program->graphs)
		description_place_at(description, graph - program->graphs, graph->function->entry,
				     profile);
	description_free(description);
	profile_finish(profile);
	exercise_writer(profile);
}

static void hook_allocators(const struct image *image)
{
	struct hooks *hooks = hooks_build(image, NULL, 1);
	uint64_t code_vaddr;
	error_free(hooks_place(hooks, hooks->span.end, &code_vaddr));
	free(code_relocate(&hooks->code, code_vaddr));
	hooks_free(hooks);
}

/* The byte after the ELF header's ABI version is padding, so it is free to choose the options. */
static enum counting counting_of(const uint8_t *bytes)
{
	return bytes[EI_PAD] % (COUNT_ONCE + 1);
}

bool exercise_elf(const uint8_t *bytes, size_t size)
{
	static const char path[] = "/nonexistent/a.out";
	if (is_relocatable(bytes, size)) {
		AUTO(arrfree) uint8_t *linked = NULL;
		AUTO(error_free) struct error *failure = relocatable_link(bytes, size, &linked);
		return !failure && exercise_elf(linked, arrlenu(linked));
	}
	int fd = memfd_create("a.out", MFD_CLOEXEC);
	if (write(fd, bytes, size) != (ssize_t)size)
		abort();
	elf_summary_read(fd, path);
	elf_exports_allocator(fd);
	AUTO(image_close) struct image *image = NULL;
	AUTO(error_free) struct error *error = image_open_fd(fd, path, &image);
	if (error)
		return false;
	strings_free(image_main_sources(image));
	hook_allocators(image);
	AUTO(program_free) struct program *program = program_build(image, &(struct selection){ 0 });
	if (!program->graphs)
		return true;
	enum counting counting = counting_of(bytes);
	describe(program, counting == COUNT_MARKERS ? POINTS_MARKERS : POINTS_ALL);
	plan(program, counting, true);
	plan(program, counting, false);
	return true;
}

/* Mercury's records of what is in the code: procedures, with their points and call sites. */
#include "profile/deep_writer.h"
#include "profile/index.h"
#include "profile/limits.h"
#include "profile/packed.h"

#include <string.h>

static void put_mercury_label(struct encoder *encoder, const struct proc *proc)
{
	put_byte(encoder, proc->mercury.kind);
	if (proc->mercury.kind == LABEL_SPECIAL)
		put_string(encoder, proc->mercury.type);
	put_string(encoder, proc->mercury.declaring_module);
	put_string(encoder, proc->mercury.module);
	put_string(encoder, proc->name);
	put_num(encoder, proc->mercury.arity);
	put_num(encoder, proc->mercury.mode);
}

/* Native code is a predicate of no arguments, in a module named after its file. */
static void put_native_label(struct encoder *encoder, const char *name, const char *file)
{
	const char *stem = basename(file), *dot = strrchr(stem, '.');
	size_t length = dot && dot != stem ? (size_t)(dot - stem) : strlen(stem);
	put_byte(encoder, 0);
	put_text(encoder, stem, length);
	put_text(encoder, stem, length);
	put_string(encoder, name);
	put_num(encoder, 0);
	put_num(encoder, 0);
}

static char *append_step(char *end, char letter, uint32_t number)
{
	char digits[10];
	int count = 0;
	do
		digits[count++] = (char)('0' + number % 10);
	while (number /= 10);
	*end++ = letter;
	while (count)
		*end++ = digits[--count];
	return end;
}

/* Where a walk over a procedure's points stands. */
struct goal {
	uint32_t number; /* Of the latest block or marker. */
	uint32_t block;	 /* The number of the block that owns the next arms. */
	uint32_t arm;	 /* From 1; 0 for another kind of point. */
	uint32_t arm_count;
};

static void advance_goal(struct goal *goal, const struct point *point, const struct point *end)
{
	if (point->kind != POINT_ARM) {
		goal->number++;
		goal->arm = 0;
		if (point->kind == POINT_BLOCK)
			goal->block = goal->number;
	} else if (goal->arm++ == 0) {
		goal->block = goal->block ?: goal->number;
		for (goal->arm_count = 0; point != end && point->kind == POINT_ARM; point++)
			goal->arm_count++;
	}
}

static void put_goal_path(struct encoder *encoder, const struct goal *goal, bool is_switch)
{
	char path[48];
	char *end = append_step(path, 'c', goal->arm ? goal->block : goal->number);
	*end++ = ';';
	if (goal->arm) {
		if (goal->arm_count == 2 && !is_switch)
			*end++ = goal->arm == 1 ? 'e' : 't';
		else
			end = append_step(append_step(end, 's', goal->arm), '-', goal->arm_count);
		*end++ = ';';
	}
	put_text(encoder, path, end - path);
}

static void put_points(struct chunk *chunk, const struct proc *proc, uint32_t count)
{
	const struct writer *writer = chunk->writer;
	struct encoder *encoder = &chunk->encoder;
	struct goal goal = { 0 };
	put_num(encoder, count);
	FOR_EACH(point, proc->points) {
		advance_goal(&goal, point, point_end);
		if (point->unmeasured)
			continue;
		if (point->goal_path)
			put_string(encoder, point->goal_path);
		else
			put_goal_path(encoder, &goal, point->is_switch);
		put_num(encoder, point->kind == POINT_ARM);
		if (writer->coverage == COVERAGE_STATIC)
			put_num(encoder, point->count);
	}
}

static void put_heading(struct chunk *chunk, uint32_t index)
{
	const struct writer *writer = chunk->writer;
	struct encoder *encoder = &chunk->encoder;
	const struct proc *proc = &writer->profile->procs[index];
	const struct layout *layout = &writer->layouts[index];
	const char *file = proc_file_name(writer->profile, proc);
	put_byte(encoder, TAG_PROC_STATIC);
	put_num(encoder, index + 1);
	if (proc->mercury.module && index != ROOT_PROC)
		put_mercury_label(encoder, proc);
	else
		put_native_label(encoder, index == ROOT_PROC ? ROOT_NAME : proc->name, file);
	put_string(encoder, file);
	put_num(encoder, proc->line);
	put_byte(encoder, proc->exported);
	put_num(encoder, arrlenu(proc->sites));
	for (size_t i = 0; i < arrlenu(proc->sites); i++)
		put_num(encoder, layout->first_site + i + 1);
	if (writer->coverage != COVERAGE_NONE)
		put_points(chunk, proc_view(proc, PART_POINTS, &chunk->room), layout->point_count);
}

static void put_sites(struct chunk *chunk, uint32_t proc)
{
	const struct writer *writer = chunk->writer;
	struct encoder *encoder = &chunk->encoder;
	const struct call_site *sites = writer->profile->procs[proc].sites;
	for (size_t i = 0; i < arrlenu(sites); i++) {
		uint8_t kind = *empty_slot(writer, proc, i);
		put_byte(encoder, TAG_CALL_SITE_STATIC);
		put_num(encoder, writer->layouts[proc].first_site + i + 1);
		put_byte(encoder, kind);
		if (kind == DEEP_CALL_NORMAL) {
			put_num(encoder, sites[i].callee + 1);
			put_string(encoder, sites[i].type_subst);
		}
		put_num(encoder, sites[i].place.line);
		put_string(encoder, sites[i].goal_path);
	}
}

void put_proc(struct chunk *chunk, uint32_t index)
{
	put_heading(chunk, index);
	put_sites(chunk, index);
}

/* A matching checksum proves nothing about who wrote a file, so every index is checked as well. */
#include "profile/extension_reader.h"
#include "profile/index.h"
#include "profile/limits.h"
#include "profile/records.h"

#include <limits.h>
#include <string.h>

static void spend_text(struct reader *reader, const char *text)
{
	size_t size = strlen(text);
	if (size > reader->text_left)
		cursor_fail(reader->in,
			    "its names spell out more than the limit of 128 times its size");
	else
		reader->text_left -= size;
}

static const char *read_optional_name(struct reader *reader)
{
	uint32_t index = read_optional_index(reader, arrlenu(reader->strings));
	if (index >= arrlenu(reader->strings))
		return NULL;
	spend_text(reader, reader->strings[index]);
	return reader->strings[index];
}

const char *read_name(struct reader *reader)
{
	return read_optional_name(reader) ?: "";
}

static uint64_t read_address(struct reader *reader)
{
	return reader->vaddr += cursor_signed(reader->in);
}

static inline struct place read_place(struct reader *reader, const struct proc *proc)
{
	struct place place = { .file = read_file(reader) };
	place.line = reader->line += cursor_signed(reader->in);
	place.scope = read_optional_index(reader, arrlenu(proc->scopes));
	return place;
}

static void read_strings(struct reader *reader)
{
	FOR_COUNTED(reader)
		arrput(reader->strings, profile_slice(reader->profile, parse_string(reader->in)));
}

static void read_run(struct reader *reader)
{
	struct profile *profile = reader->profile;
	enum coverage coverage = cursor_num(reader->in, COVERAGE_ONCE);
	if (profile->coverage != (coverage == COVERAGE_ONCE ? COVERAGE_NONE : coverage))
		cursor_fail(reader->in, "the kind of coverage differs from the header's");
	profile->coverage = coverage;
	profile->max_stack_bytes = cursor_num(reader->in, COUNT_MAX);
	profile->ticks_per_second = cursor_num(reader->in, COUNT_MAX);
	FOR_COUNTED(reader)
		arrput(profile->warnings, read_name(reader));
}

static void read_objects(struct reader *reader)
{
	FOR_COUNTED(reader) {
		struct object object = { .path = read_name(reader) };
		object.build_id = read_optional_name(reader);
		arrput(reader->profile->objects, object);
	}
}

static void read_files(struct reader *reader)
{
	FOR_COUNTED(reader) {
		struct source_file file = { .path = read_name(reader) };
		file.built_at = (int64_t)cursor_signed(reader->in);
		file.md5 = read_optional_name(reader);
		arrput(reader->profile->files, file);
	}
}

static void read_scopes(struct reader *reader, struct proc *proc)
{
	FOR_COUNTED(reader) {
		struct scope scope = { .name = read_name(reader) };
		scope.file = read_file(reader);
		scope.line = cursor_num(reader->in, UINT32_MAX);
		scope.call = read_place(reader, proc);
		arrput(proc->scopes, scope);
	}
	limit_apply(LIMIT_INLINING, proc_inlining_depth(proc), reader->in);
}

static struct point read_point(struct reader *reader, const struct proc *proc)
{
	unsigned flags = cursor_num(reader->in, UINT32_MAX);
	if ((flags & POINT_KIND_MASK) > POINT_MARKER)
		cursor_fail(reader->in, "a point is of an unknown kind");
	struct point point = { .kind = flags & POINT_KIND_MASK,
			       .unmeasured = flags & POINT_UNMEASURED,
			       .exceptional = flags & POINT_EXCEPTIONAL,
			       .is_switch = flags & POINT_SWITCH,
			       .vaddr = read_address(reader) };
	if (point.kind == POINT_ARM)
		point.target = point.vaddr + cursor_signed(reader->in);
	if (point.kind == POINT_MARKER)
		point.name = read_name(reader);
	point.place = read_place(reader, proc);
	return point;
}

/* Mercury's part has only the measured points, or none at all in a `once` profile. */
static void read_points(struct reader *reader, struct proc *proc)
{
	size_t listed = arrlenu(proc->points), measured = 0;
	bool are_listed = reader->profile->coverage != COVERAGE_ONCE;
	AUTO(free) uint64_t *counts = xmalloc(listed * sizeof(*counts));
	for (size_t i = 0; i < listed; i++)
		counts[i] = proc->points[i].count;
	arrclear(proc->points);
	FOR_COUNTED(reader) {
		struct point point = read_point(reader, proc);
		if (are_listed && !point.unmeasured && measured++ < listed)
			point.count = counts[measured - 1];
		arrput(proc->points, point);
	}
	if (measured != listed)
		cursor_fail(reader->in, "a procedure's points differ from those in Mercury's part");
}

static void read_rows(struct reader *reader, struct proc *proc)
{
	uint32_t point = 0;
	arrclear(reader->rows);
	FOR_COUNTED(reader) {
		point += cursor_signed(reader->in);
		if (point >= arrlenu(proc->points))
			cursor_fail(reader->in, "a row is in no block");
		uint64_t vaddr = read_address(reader);
		struct place place = read_place(reader, proc);
		arrput(reader->rows, ((struct row){ vaddr, point, place }));
	}
	arrappend(proc->rows, reader->rows);
}

static void read_sites(struct reader *reader, struct proc *proc)
{
	FOR_EACH(site, proc->sites) {
		site->kind = cursor_num(reader->in, CALL_METHOD);
		site->callee = read_optional_index(reader, arrlenu(reader->profile->procs));
		site->vaddr = read_address(reader);
		site->place = read_place(reader, proc);
	}
}

/* The contexts' counts are numbered among the measured points until here. */
static void renumber_counts(struct profile *profile)
{
	AUTO(free) uint32_t **measured = xcalloc(arrlenu(profile->procs), sizeof(*measured));
	FOR_EACH(context, profile->contexts) {
		const struct point *points = profile->procs[context->proc].points;
		uint32_t **list = &measured[context->proc];
		if (!*list && context->counts)
			FOR_EACH(point, points)
				if (!point->unmeasured)
					arrput(*list, point - points);
		FOR_EACH(count, context->counts)
			count->point = (*list)[count->point];
	}
	for (size_t i = 0; i < arrlenu(profile->procs); i++)
		arrfree(measured[i]);
}

static void read_procs(struct reader *reader)
{
	FOR_EACH(proc, reader->profile->procs) {
		unsigned flags = cursor_num(reader->in, UINT32_MAX);
		proc->unmeasured = flags & PROC_UNMEASURED;
		/* The records hold the label itself. */
		proc->mercury.module = flags & PROC_FROM_MERCURY ? "" : NULL;
		proc->object = read_optional_index(reader, arrlenu(reader->profile->objects));
		proc->file = read_file(reader);
		spend_text(reader, proc_file_name(reader->profile, proc));
		proc->vaddr = read_address(reader);
		proc->frame_size = cursor_num(reader->in, UINT32_MAX);
		read_scopes(reader, proc);
		read_points(reader, proc);
		read_rows(reader, proc);
		read_sites(reader, proc);
	}
	if (!reader->in->problem)
		renumber_counts(reader->profile);
}

static void read_reached(struct reader *reader)
{
	FOR_EACH(proc, reader->profile->procs) {
		proc->calls = cursor_num(reader->in, 1);
		FOR_EACH(point, proc->points)
			point->count = cursor_num(reader->in, !point->unmeasured);
	}
}

static void read_cuts(struct reader *reader)
{
	struct profile *profile = reader->profile;
	bool in_contexts = profile->coverage == COVERAGE_DYNAMIC;
	size_t owners = in_contexts ? arrlenu(profile->contexts) : arrlenu(profile->procs);
	uint32_t owner;
	while (cursor_left(reader->in) && read_index(reader, owners, &owner)) {
		struct proc *proc =
			&profile->procs[in_contexts ? profile->contexts[owner].proc : owner];
		struct cut **cuts = in_contexts ? &profile->contexts[owner].cuts : &proc->cuts;
		struct cut cut;
		if (!read_index(reader, arrlenu(proc->points), &cut.point))
			return;
		cut.vaddr = read_address(reader);
		cut.count = (int64_t)cursor_signed(reader->in);
		arrput(*cuts, cut);
	}
}

static void read_labels(struct reader *reader)
{
	struct profile *profile = reader->profile;
	FOR_COUNTED(reader)
		arrput(profile->labels, read_name(reader));
	FOR_EACH(context, profile->contexts) {
		if (context->parent == ROOT_CONTEXT)
			context->label = read_optional_index(reader, arrlenu(profile->labels));
		else if (context->parent != NO_INDEX)
			context->label = profile->contexts[context->parent].label;
	}
}

static struct test read_test(struct reader *reader)
{
	const struct test *tests = reader->profile->tests;
	unsigned flags = cursor_num(reader->in, UINT32_MAX);
	struct test test = { .role = flags & TEST_ROLE_MASK, .is_merged = flags & TEST_MERGED };
	if (test.role == ROLE_ROOT || test.role > ROLE_MERGED)
		cursor_fail(reader->in, "a test is of an unknown kind");
	test.parent = cursor_num(reader->in, arrlenu(tests) - 1);
	test.name = test.role == ROLE_MERGED ? read_optional_name(reader) : read_name(reader);
	test.framework = read_optional_name(reader);
	test.symbol = read_optional_name(reader);
	test.pattern = read_optional_name(reader);
	unsigned depth = 0;
	for (uint32_t above = test.parent; above != ROOT_TEST; above = tests[above].parent)
		depth++;
	if (depth >= DEEPEST_TEST)
		cursor_fail(reader->in, "its tests nest beyond the limit of 100");
	return test;
}

static void read_tests(struct reader *reader)
{
	struct profile *profile = reader->profile;
	arrput(profile->tests, (struct test){ .role = ROLE_ROOT });
	FOR_COUNTED(reader) {
		struct test test = read_test(reader);
		arrput(profile->tests, test);
	}
	FOR_EACH(context, profile->contexts) {
		if (context->parent == ROOT_CONTEXT)
			context->test = cursor_num(reader->in, arrlenu(profile->tests) - 1);
		else if (context->parent != NO_INDEX)
			context->test = profile->contexts[context->parent].test;
	}
}

static void read_costs(struct reader *reader, bool untraced)
{
	struct profile *profile = reader->profile;
	uint32_t context;
	struct cost cost = { .is_untraced = untraced };
	while (cursor_left(reader->in) &&
	       read_index(reader, arrlenu(profile->contexts), &context) &&
	       read_index(reader, arrlenu(profile->events), &cost.event)) {
		cost.vaddr = read_address(reader);
		cost.value = cursor_num(reader->in, COUNT_MAX);
		arrput(profile->contexts[context].costs, cost);
	}
}

static void read_events(struct reader *reader)
{
	struct profile *profile = reader->profile;
	FOR_COUNTED(reader) {
		struct event event = { .name = read_name(reader) };
		event.period = cursor_num(reader->in, COUNT_MAX);
		event.instrumentation = cursor_num(reader->in, COUNT_MAX);
		arrput(profile->events, event);
		limit_apply(LIMIT_EVENTS, arrlenu(profile->events), reader->in);
	}
	read_costs(reader, false);
}

static void read_untraced(struct reader *reader)
{
	read_costs(reader, true);
}

static void read_depths(struct reader *reader)
{
	FOR_EACH(context, reader->profile->contexts)
		context->stack_bytes = cursor_num(reader->in, reader->profile->max_stack_bytes);
}

static void read_crashes(struct reader *reader)
{
	struct profile *profile = reader->profile;
	while (cursor_left(reader->in)) {
		struct crash crash = { .signal = (int)cursor_num(reader->in, INT_MAX) };
		if (!read_index(reader, arrlenu(profile->contexts), &crash.context))
			return;
		crash.vaddr = read_address(reader);
		crash.place =
			read_place(reader, &profile->procs[profile->contexts[crash.context].proc]);
		arrput(profile->crashes, crash);
	}
}

static void read_dropped(struct reader *reader)
{
	while (cursor_left(reader->in)) {
		struct dropped_function function = { .name = read_name(reader) };
		if (!read_index(reader, arrlenu(reader->profile->files), &function.file))
			return;
		function.line = cursor_num(reader->in, UINT32_MAX);
		arrput(reader->profile->dropped, function);
	}
}

static void read_named(struct reader *reader)
{
	struct object *objects = reader->profile->objects;
	uint32_t object;
	while (cursor_left(reader->in) && read_index(reader, arrlenu(objects), &object))
		objects[object].is_named = true;
}

static void read_backends(struct reader *reader)
{
	while (cursor_left(reader->in))
		profile_add_backend(reader->profile, read_name(reader));
}

static const struct {
	const char *name;
	void (*read)(struct reader *reader);
} known_sections[SECTION_LIMIT] = {
	[SECTION_STRINGS] = { "strings", read_strings },
	[SECTION_RUN] = { "run", read_run },
	[SECTION_OBJECTS] = { "objects", read_objects },
	[SECTION_FILES] = { "files", read_files },
	[SECTION_PROCS] = { "procedures", read_procs },
	[SECTION_REACHED] = { "reached", read_reached },
	[SECTION_CUTS] = { "cuts", read_cuts },
	[SECTION_LABELS] = { "labels", read_labels },
	[SECTION_EVENTS] = { "events", read_events },
	[SECTION_CRASHES] = { "crashes", read_crashes },
	[SECTION_UNTRACED] = { "untraced", read_untraced },
	[SECTION_DEPTHS] = { "depths", read_depths },
	[SECTION_EVIDENCE] = { "evidence", read_evidence },
	[SECTION_DROPPED] = { "dropped", read_dropped },
	[SECTION_NAMED] = { "named", read_named },
	[SECTION_BACKENDS] = { "backends", read_backends },
	[SECTION_TESTS] = { "tests", read_tests },
	[SECTION_COMPARISONS] = { "comparisons", read_comparisons },
	[SECTION_OUTCOMES] = { "outcomes", read_outcomes },
};

const char *extension_section_name(uint64_t id)
{
	return id < SECTION_LIMIT ? known_sections[id].name : NULL;
}

static struct error *read_sections(struct reader *reader, const struct extension_section *sections,
				   uint64_t wanted)
{
	uint64_t last = 0;
	FOR_EACH(section, sections) {
		const char *name = extension_section_name(section->id);
		if (!name)
			continue;
		if (section->id <= last || (last < SECTION_PROCS && section->id != last + 1))
			return error_new("the %s section is out of order", name);
		last = section->id;
		if (!(wanted >> section->id & 1))
			continue;
		*reader->in = section->content;
		reader->vaddr = reader->line = 0;
		known_sections[section->id].read(reader);
		TRY(cursor_error(reader->in));
	}
	return last < SECTION_PROCS ? error_new("the extension lacks a section") : NULL;
}

/* `wanted` has a bit for each section. */
static struct error *read_some(const struct extension_section *sections, uint64_t wanted,
			       struct profile *profile)
{
	struct cursor content = arrlast(sections).content;
	uint64_t file_size = content.end - content.start;
	struct reader reader = { .profile = profile,
				 .in = &content,
				 .text_left = SPARE_TEXT + TEXT_PER_BYTE * file_size };
	struct error *error = read_sections(&reader, sections, wanted);
	arrfree(reader.strings);
	arrfree(reader.rows);
	arrfree(reader.landmarks);
	return error;
}

struct error *extension_read(const struct extension_section *sections, struct profile *profile)
{
	return read_some(sections, UINT64_MAX, profile);
}

struct error *extension_read_files(const struct extension_section *sections,
				   struct profile *profile)
{
	return read_some(sections, 1 << SECTION_STRINGS | 1 << SECTION_FILES, profile);
}

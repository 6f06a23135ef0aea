#include "profiles.h"

#include "base/text.h"
#include "profile/format.h"

#include <setjmp.h>
#include <string.h>

#include <cmocka.h>

enum {
	FILE_COUNT = 3,
	PROC_COUNT = 6,
};

uint32_t random_below(unsigned *seed, size_t limit)
{
	return limit ? (uint32_t)rand_r(seed) / 7 % limit : 0;
}

static const char *numbered(struct profile *profile, const char *stem, unsigned number)
{
	AUTO(free) char *text = xasprintf("%s%u", stem, number);
	return profile_string(profile, text);
}

static struct place random_place(unsigned *seed, const struct proc *proc)
{
	struct place place = { .file = random_below(seed, FILE_COUNT) };
	place.line = random_below(seed, 300);
	place.scope = random_below(seed, arrlenu(proc->scopes) + 1) - 1;
	return place;
}

static void add_block(struct profile *profile, struct proc *proc, unsigned *seed, uint64_t vaddr)
{
	struct point point = { .kind = POINT_BLOCK,
			       .vaddr = vaddr,
			       .place = random_place(seed, proc) };
	point.unmeasured = !random_below(seed, 9);
	point.exceptional = !random_below(seed, 9);
	for (uint32_t i = random_below(seed, 4); i > 0; i--) {
		struct row row = { vaddr + 8 - 2 * i, arrlenu(proc->points),
				   random_place(seed, proc) };
		arrput(proc->rows, row);
	}
	arrput(proc->points, point);
	if (!random_below(seed, 5)) {
		struct point marker = { POINT_MARKER, .vaddr = vaddr + 1, .place = point.place };
		marker.name = numbered(profile, "mark", random_below(seed, 3));
		arrput(proc->points, marker);
	}
	static const uint32_t arm_counts[] = { 0, 2, 2, 3 };
	uint32_t arms = arm_counts[random_below(seed, COUNT_OF(arm_counts))];
	for (uint32_t i = 0; i < arms; i++) {
		struct point arm = { POINT_ARM, .is_switch = arms > 2, .vaddr = vaddr + 12,
				     .target = vaddr + 16 * i - 16, .place = point.place };
		arrput(proc->points, arm);
	}
}

static void add_proc(struct profile *profile, unsigned seed, bool has_points)
{
	uint32_t index = arrlenu(profile->procs);
	struct proc proc = { .name = numbered(profile, "f", index),
			     .file = index % FILE_COUNT,
			     .line = 10 * index,
			     .vaddr = 0x1000 * (PROC_COUNT + 1 - index) };
	proc.frame_size = 8 * (1 + random_below(&seed, 9));
	proc.exported = random_below(&seed, 2);
	for (uint32_t i = random_below(&seed, 3); i > 0; i--) {
		struct scope scope = { numbered(profile, "inlined", i), 0, i,
				       .call = random_place(&seed, &proc) };
		arrput(proc.scopes, scope);
	}
	for (uint32_t i = 0; i < 3; i++) {
		struct call_site site = { random_below(&seed, CALL_OUT + 1), NO_INDEX,
					  .vaddr = proc.vaddr + i };
		site.place = random_place(&seed, &proc);
		if (site.kind == CALL_DIRECT)
			site.callee = 1 + random_below(&seed, PROC_COUNT);
		arrput(proc.sites, site);
	}
	for (uint32_t i = 0, blocks = 1 + random_below(&seed, 6); has_points && i < blocks; i++)
		add_block(profile, &proc, &seed, proc.vaddr + 16 * i);
	for (uint32_t i = has_points ? random_below(&seed, 3) : 0; i > 0; i--)
		arrput(proc.comparisons,
		       ((struct comparison){ 0, 8 - 3 * i, (int32_t)random_below(&seed, 9) - 4,
					     .relation = random_below(&seed, 4) }));
	arrput(profile->procs, proc);
}

static uint64_t random_count(unsigned *seed)
{
	uint64_t count = 1 + random_below(seed, 100);
	return count << (random_below(seed, 8) ? 0 : 35);
}

static uint32_t add_call(struct profile *profile, unsigned *seed, uint32_t caller)
{
	const struct context *context = &profile->contexts[caller];
	const struct call_site *sites = profile->procs[context->proc].sites;
	struct call call = { .site = random_below(seed, arrlenu(sites)), .callee = caller };
	uint32_t proc = sites[call.site].kind == CALL_DIRECT ? sites[call.site].callee
							     : 1 + random_below(seed, PROC_COUNT);
	uint32_t label = context->label;
	if (caller == ROOT_CONTEXT && random_below(seed, 2))
		label = profile_add_label(profile,
					  numbered(profile, "test", random_below(seed, 3)));
	while (call.callee != NO_INDEX && profile->contexts[call.callee].proc != proc)
		call.callee = profile->contexts[call.callee].parent;
	if (call.callee == NO_INDEX)
		call.callee = profile_child(profile, caller, call.site, proc, label);
	call.count = random_count(seed);
	arrput(profile->contexts[caller].callees, call);
	return call.callee;
}

static void add_activity(struct profile *profile, unsigned *seed, uint32_t index)
{
	struct context *context = &profile->contexts[index];
	const struct proc *proc = &profile->procs[context->proc];
	FOR_EACH(point, proc->points) {
		if (random_below(seed, 2))
			continue;
		struct count count = { point - proc->points, random_count(seed) };
		arrput(context->counts, count);
		if (point->kind == POINT_BLOCK && !random_below(seed, 6))
			arrput(context->cuts,
			       ((struct cut){ count.point, point->vaddr + 2 + random_below(seed, 5),
					      1 }));
	}
	for (uint32_t i = 0; i < arrlenu(proc->comparisons); i++)
		arrput(context->counts,
		       ((struct count){ outcome_point(proc, i, (index + i) % 2), 1 + index }));
	struct cost cost = { .event = random_below(seed, arrlenu(profile->events)),
			     .vaddr = proc->vaddr };
	cost.value = 1000 * (uint64_t)random_below(seed, 4);
	cost.is_untraced = index % 3 == 0;
	arrput(context->costs, cost);
	context->stack_bytes = cost.value;
	if (!random_below(seed, 30))
		arrput(profile->crashes, ((struct crash){ 11, index, proc->vaddr + 3, NO_PLACE }));
}

struct profile *random_profile(unsigned program, unsigned run, enum coverage coverage)
{
	struct profile *profile = profile_new("", coverage);
	profile->program = numbered(profile, "./program", program);
	struct object object = { numbered(profile, "/bin/program", program),
				 numbered(profile, "b1d", program), program % 2 };
	arrput(profile->objects, object);
	for (unsigned i = FILE_COUNT; i-- > 0;)
		profile_add_file(profile,
				 (struct source_file){ numbered(profile, "/src/file", i),
						       1000 + program, i ? NULL : "0123" });
	for (unsigned i = 0; i < PROC_COUNT; i++)
		add_proc(profile, program * PROC_COUNT + i, coverage != COVERAGE_NONE);
	arrput(profile->events,
	       ((struct event){ profile_string(profile, "task-clock"), 1000, run }));
	arrput(profile->events, ((struct event){ profile_string(profile, "page-faults"), 1, 0 }));
	profile_warn(profile, "warning %u", run % 3);
	profile->max_stack_bytes = 16 * (uint64_t)run;
	for (unsigned seed = run, i = 0; i < 25; i++) {
		uint32_t caller = random_below(&seed, arrlenu(profile->contexts));
		add_activity(profile, &seed, add_call(profile, &seed, caller));
	}
	profile_finish(profile);
	return profile;
}

uint8_t *profile_bytes(const struct profile *profile)
{
	AUTO(free) char *text = NULL;
	size_t size = 0;
	FILE *stream = open_memstream(&text, &size);
	assert_null(deep_write(profile, stream));
	assert_int_equal(fclose(stream), 0);
	uint8_t *bytes = NULL;
	memcpy(arraddnptr(bytes, size), text, size);
	return bytes;
}

uint8_t *profile_bytes_as_mercury(const struct profile *profile)
{
	static const char name[] = "Mercury runtime ";
	_Static_assert(sizeof(name) == sizeof(ROOT_NAME), "its length is in the file");
	uint8_t *bytes = profile_bytes(profile);
	uint8_t *end = memmem(bytes, arrlenu(bytes), EXTENSION_MAGIC, strlen(EXTENSION_MAGIC));
	memcpy(memmem(bytes, arrlenu(bytes), ROOT_NAME, strlen(ROOT_NAME)), name, sizeof(name) - 1);
	arrtruncate(bytes, end - bytes);
	return bytes;
}

struct profile *profile_from_bytes(const uint8_t *bytes)
{
	struct profile *profile = NULL;
	AUTO(error_free) struct error *error = deep_decode(bytes, arrlenu(bytes), &profile);
	assert_string_equal(error ? error->message : "", "");
	return profile;
}

void assert_bytes_refused(const uint8_t *bytes, size_t size, const char *words)
{
	AUTO(profile_free) struct profile *profile = NULL;
	AUTO(error_free) struct error *error = deep_decode(bytes, size, &profile);
	assert_non_null(error);
	if (!strstr(error->message, words))
		fail_msg("\"%s\" lacks \"%s\"", error->message, words);
}

uint8_t *extension_version_in(uint8_t *bytes)
{
	size_t size = strlen(EXTENSION_MAGIC);
	return (uint8_t *)memmem(bytes, arrlenu(bytes), EXTENSION_MAGIC, size) + size;
}

#define SAME(field) assert_int_equal(a->field, b->field)
#define SAME_TEXT(field) assert_int_equal(text_compare(a->field, b->field), 0)
#define SAME_PLACE(field) assert_memory_equal(&a->field, &b->field, sizeof(struct place))
#define SAME_LIST(field, check)                                                                    \
	do {                                                                                       \
		assert_int_equal(arrlenu(a->field), arrlenu(b->field));                            \
		for (size_t i = 0; i < arrlenu(a->field); i++)                                     \
			check(&a->field[i], &b->field[i]);                                         \
	} while (0)

static void same_text(const char *const *a, const char *const *b)
{
	assert_string_equal(*a, *b);
}

static void same_object(const struct object *a, const struct object *b)
{
	SAME_TEXT(path);
	SAME_TEXT(build_id);
	SAME(is_named);
}

static void same_file(const struct source_file *a, const struct source_file *b)
{
	SAME_TEXT(path);
	SAME(built_at);
	SAME_TEXT(md5);
}

static void same_point(const struct point *a, const struct point *b)
{
	SAME(kind);
	SAME(unmeasured);
	SAME(exceptional);
	SAME(is_switch);
	SAME(vaddr);
	SAME(target);
	SAME_TEXT(name);
	SAME_TEXT(goal_path);
	SAME_PLACE(place);
	SAME(count);
}

static void same_comparison(const struct comparison *a, const struct comparison *b)
{
	SAME(block);
	SAME(offset);
	SAME(constant);
	SAME(relation);
	SAME(counts[false]);
	SAME(counts[true]);
}

static void same_row(const struct row *a, const struct row *b)
{
	SAME(vaddr);
	SAME(point);
	SAME_PLACE(place);
}

static void same_scope(const struct scope *a, const struct scope *b)
{
	SAME_TEXT(name);
	SAME(file);
	SAME(line);
	SAME_PLACE(call);
}

static void same_site(const struct call_site *a, const struct call_site *b)
{
	SAME(kind);
	SAME(callee);
	SAME(vaddr);
	SAME_PLACE(place);
}

static void same_cut(const struct cut *a, const struct cut *b)
{
	SAME(point);
	SAME(vaddr);
	SAME(count);
}

static void same_proc(const struct proc *a, const struct proc *b)
{
	SAME_TEXT(name);
	SAME(object);
	SAME(file);
	SAME(line);
	SAME(vaddr);
	SAME(frame_size);
	SAME(exported);
	SAME(unmeasured);
	SAME(calls);
	SAME_LIST(points, same_point);
	SAME_LIST(comparisons, same_comparison);
	SAME_LIST(rows, same_row);
	SAME_LIST(scopes, same_scope);
	SAME_LIST(sites, same_site);
	SAME_LIST(cuts, same_cut);
}

static void same_count(const struct count *a, const struct count *b)
{
	SAME(point);
	SAME(value);
}

static void same_call(const struct call *a, const struct call *b)
{
	SAME(site);
	SAME(callee);
	SAME(count);
}

static void same_cost(const struct cost *a, const struct cost *b)
{
	SAME(event);
	SAME(vaddr);
	SAME(value);
	SAME(is_untraced);
}

static void same_context(const struct context *a, const struct context *b)
{
	SAME(proc);
	SAME(parent);
	SAME(site);
	SAME(label);
	SAME(calls);
	SAME(stack_bytes);
	SAME_LIST(counts, same_count);
	SAME_LIST(cuts, same_cut);
	SAME_LIST(callees, same_call);
	SAME_LIST(costs, same_cost);
}

static void same_event(const struct event *a, const struct event *b)
{
	SAME_TEXT(name);
	SAME(period);
	SAME(instrumentation);
}

static void same_crash(const struct crash *a, const struct crash *b)
{
	SAME(signal);
	SAME(context);
	SAME(vaddr);
	SAME_PLACE(place);
}

void assert_profiles_equal(const struct profile *a, const struct profile *b)
{
	SAME_TEXT(program);
	SAME(coverage);
	SAME(max_stack_bytes);
	SAME_LIST(objects, same_object);
	SAME_LIST(files, same_file);
	SAME_LIST(procs, same_proc);
	SAME_LIST(contexts, same_context);
	SAME_LIST(labels, same_text);
	SAME_LIST(events, same_event);
	SAME_LIST(crashes, same_crash);
	SAME_LIST(warnings, same_text);
}

#include "profile/profile.h"

#include "base/hash.h"
#include "profile/format.h"
#include "profile/index.h"
#include "profile/limits.h"
#include "profile/packed.h"
#include "profile/tests.h"

#include <string.h>

/* A string, and where it is in the lists that hold nothing twice. */
struct string_entry {
	char *key;
	uint32_t file;
	uint32_t label;
	bool is_warning;
};

/* The strings are compared as pointers. */
struct test_entry {
	struct test_key {
		const char *name, *framework, *symbol;
		uint32_t role, parent;
	} key;
	uint32_t value;
};

/*
 * A context's children form a tree, in which the bits of a hash choose the way. Unlike one table
 * for all contexts, that keeps a search among those that were added at about the same time. 0 is
 * none.
 */
struct kin {
	uint32_t child;
	uint32_t siblings[2];
};

struct profile_index {
	struct test_entry *tests;
	struct string_entry *strings;
	struct kin *kin; /* For each context that has been indexed. */
	uint32_t overflow_proc;
};

static uint32_t add_synthetic_proc(struct profile *profile, const char *name)
{
	struct proc proc = { .name = profile_string(profile, name),
			     .object = NO_INDEX,
			     .file = NO_INDEX };
	struct call_site site = { .kind = CALL_OUT, .callee = NO_INDEX, .place = NO_PLACE };
	arrput(proc.sites, site);
	arrput(profile->procs, proc);
	return arrlenu(profile->procs) - 1;
}

struct profile *profile_new_bare(void)
{
	struct profile *profile = xcalloc(1, sizeof(*profile));
	profile->index = xcalloc(1, sizeof(*profile->index));
	profile->index->overflow_proc = NO_INDEX;
	sh_new_arena(profile->index->strings);
	return profile;
}

struct profile *profile_new(const char *program, enum coverage coverage)
{
	struct profile *profile = profile_new_bare();
	profile->program = profile_string(profile, program);
	profile->coverage = coverage;
	struct context root = { .proc = add_synthetic_proc(profile, ROOT_NAME),
				.parent = NO_INDEX,
				.site = NO_INDEX,
				.label = NO_INDEX };
	arrput(profile->contexts, root);
	return profile;
}

unsigned condition_flags(struct condition condition)
{
	return condition.relation | (condition.holds_if_taken ? CONDITION_HOLDS_IF_TAKEN : 0) |
	       (condition.is_computed ? CONDITION_COMPUTED : 0) |
	       (condition.is_unsigned ? CONDITION_UNSIGNED : 0) |
	       condition.width % 4 << CONDITION_WIDTH_SHIFT;
}

struct condition condition_with_flags(unsigned flags)
{
	return (struct condition){ .relation = flags & RELATION_MASK,
				   .holds_if_taken = flags & CONDITION_HOLDS_IF_TAKEN,
				   .is_computed = flags & CONDITION_COMPUTED,
				   .is_unsigned = flags & CONDITION_UNSIGNED,
				   .width = (flags >> CONDITION_WIDTH_SHIFT) % 4 ?: 4 };
}

void evidence_release(struct evidence *evidence)
{
	arrfree(evidence->blocks);
	arrfree(evidence->landmarks);
	arrfree(evidence->table_entries);
	arrfree(evidence->aliases);
}

void proc_release(struct proc *proc)
{
	arrfree(proc->points);
	arrfree(proc->comparisons);
	arrfree(proc->rows);
	arrfree(proc->scopes);
	arrfree(proc->sites);
	arrfree(proc->cuts);
	evidence_release(&proc->evidence);
	free(TAKE(proc->packed));
}

const char *proc_file_name(const struct profile *profile, const struct proc *proc)
{
	if (proc->file != NO_INDEX)
		return profile->files[proc->file].path;
	return proc->object == NO_INDEX ? "covtrace" : profile->objects[proc->object].path;
}

void proc_clear_counts(struct proc *proc)
{
	proc->calls = 0;
	FOR_EACH(point, proc->points)
		point->count = 0;
	FOR_EACH(comparison, proc->comparisons)
		comparison->counts[false] = comparison->counts[true] = 0;
	arrfree(proc->cuts);
}

#define COPY_OF(array)                                                                             \
	({                                                                                         \
		__typeof__((array)[0]) *copy_ = NULL;                                              \
		arrappend(copy_, array);                                                           \
		copy_;                                                                             \
	})

struct proc proc_copy_code(const struct proc *proc)
{
	struct proc copy = *proc;
	copy.points = COPY_OF(proc->points);
	copy.comparisons = COPY_OF(proc->comparisons);
	copy.rows = COPY_OF(proc->rows);
	copy.scopes = COPY_OF(proc->scopes);
	copy.sites = COPY_OF(proc->sites);
	copy.evidence.blocks = COPY_OF(proc->evidence.blocks);
	copy.evidence.landmarks = COPY_OF(proc->evidence.landmarks);
	copy.evidence.table_entries = COPY_OF(proc->evidence.table_entries);
	copy.evidence.aliases = COPY_OF(proc->evidence.aliases);
	copy.packed = packed_copy(proc->packed);
	copy.cuts = NULL;
	proc_clear_counts(&copy);
	return copy;
}

void context_release(struct context *context)
{
	context->shared = 0;
	arrfree(context->counts);
	arrfree(context->cuts);
	arrfree(context->callees);
	arrfree(context->costs);
}

void profile_free(struct profile *profile)
{
	if (!profile)
		return;
	FOR_EACH(proc, profile->procs)
		proc_release(proc);
	FOR_EACH(context, profile->contexts)
		context_release(context);
	FOR_EACH(counts, profile->shared_counts)
		arrfree(*counts);
	arrfree(profile->shared_counts);
	arrfree(profile->objects);
	arrfree(profile->files);
	arrfree(profile->procs);
	arrfree(profile->dropped);
	arrfree(profile->contexts);
	arrfree(profile->labels);
	arrfree(profile->tests);
	hmfree(profile->index->tests);
	arrfree(profile->events);
	arrfree(profile->crashes);
	arrfree(profile->warnings);
	arrfree(profile->backends);
	shfree(profile->index->strings);
	arrfree(profile->index->kin);
	free(profile->index);
	free(profile);
}

/* The entry moves when another is added; its key does not. */
static struct string_entry *intern(struct profile *profile, const char *text)
{
	struct profile_index *index = profile->index;
	size_t most = limit_of(LIMIT_STRING_SIZE);
	AUTO(free) char *start = strlen(text) > most ? xasprintf("%.*s", (int)most, text) : NULL;
	text = start ?: text;
	ptrdiff_t at = shgeti(index->strings, text);
	if (at < 0) {
		struct string_entry entry = { (char *)text, NO_INDEX, NO_INDEX, false };
		shputs(index->strings, entry);
		at = shlen(index->strings) - 1;
	}
	return &index->strings[at];
}

const char *profile_string(struct profile *profile, const char *text)
{
	return text ? intern(profile, text)->key : NULL;
}

const char *profile_slice(struct profile *profile, struct slice slice)
{
	AUTO(free) char *text = xcalloc(slice.size + 1, 1);
	if (slice.size)
		memcpy(text, slice.text, slice.size);
	return profile_string(profile, text);
}

/* Of two builds that use one file, the earlier tells whether the file has changed since. */
static void combine_builds(struct profile *profile, struct source_file *known,
			   struct source_file file)
{
	if (file.built_at && (!known->built_at || file.built_at < known->built_at))
		known->built_at = file.built_at;
	if (!known->md5)
		known->md5 = profile_string(profile, file.md5);
	else if (file.md5 && strcmp(known->md5, file.md5) != 0)
		known->md5 = profile_string(profile, "");
}

uint32_t profile_add_file(struct profile *profile, struct source_file file)
{
	struct string_entry *entry = intern(profile, file.path);
	if (entry->file == NO_INDEX) {
		entry->file = arrlenu(profile->files);
		arrput(profile->files, (struct source_file){ .path = entry->key });
	}
	uint32_t index = entry->file;
	combine_builds(profile, &profile->files[index], file);
	return index;
}

uint32_t profile_add_label(struct profile *profile, const char *label)
{
	struct string_entry *entry = intern(profile, label);
	if (entry->label == NO_INDEX) {
		entry->label = arrlenu(profile->labels);
		arrput(profile->labels, entry->key);
	}
	return entry->label;
}

void profile_add_backend(struct profile *profile, const char *name)
{
	enum {
		MOST = 16 /* Far more than there are; it bounds the work that a file can cause. */
	};
	FOR_EACH(known, profile->backends)
		if (!strcmp(*known, name))
			return;
	if (arrlenu(profile->backends) < MOST)
		arrput(profile->backends, profile_string(profile, name));
}

void profile_warn(struct profile *profile, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	AUTO(free) char *text = xvasprintf(format, args);
	va_end(args);
	struct string_entry *entry = intern(profile, text);
	if (!entry->is_warning)
		arrput(profile->warnings, entry->key);
	entry->is_warning = true;
}

uint32_t profile_add_test(struct profile *profile, struct test test)
{
	if (!profile->tests)
		arrput(profile->tests, (struct test){ .role = ROLE_ROOT });
	test.name = profile_string(profile, test.name);
	test.framework = profile_string(profile, test.framework);
	test.symbol = profile_string(profile, test.symbol);
	test.pattern = profile_string(profile, test.pattern);
	struct test_key key = { test.name, test.framework, test.symbol, test.role, test.parent };
	if (hmgeti(profile->index->tests, key) < 0) {
		hmput(profile->index->tests, key, arrlenu(profile->tests));
		arrput(profile->tests, test);
	}
	uint32_t index = hmget(profile->index->tests, key);
	profile->tests[index].is_merged |= test.is_merged;
	return index;
}

/* Where a context with the same parent, site, procedure, label and test is, or belongs. */
static uint32_t *slot_of_child(const struct profile *profile, const struct context *child)
{
	struct kin *kin = profile->index->kin;
	uint64_t hash = hash_add(hash_add(0, (uint64_t)child->label << 32 | child->site),
				 (uint64_t)child->test << 32 | child->proc);
	uint32_t *slot = &kin[child->parent].child;
	for (; *slot; hash <<= 1) {
		const struct context *known = &profile->contexts[*slot];
		if (known->site == child->site && known->proc == child->proc &&
		    known->label == child->label && known->test == child->test)
			break;
		slot = &kin[*slot].siblings[hash >> 63];
	}
	return slot;
}

static void index_children(struct profile *profile)
{
	if (!profile->index->kin)
		arrsetcap(profile->index->kin, arrcap(profile->contexts));
	for (uint32_t i = arrlenu(profile->index->kin); i < arrlenu(profile->contexts); i++) {
		arrput(profile->index->kin, (struct kin){ 0 });
		uint32_t *slot = i ? slot_of_child(profile, &profile->contexts[i]) : NULL;
		if (slot && !*slot)
			*slot = i;
	}
}

uint32_t profile_child_like(struct profile *profile, const struct context *like)
{
	struct context context = { .proc = like->proc,
				   .parent = like->parent,
				   .site = like->site,
				   .label = like->label,
				   .test = like->test };
	index_children(profile);
	uint32_t *slot = slot_of_child(profile, &context);
	if (*slot)
		return *slot;
	*slot = arrlenu(profile->contexts);
	arrput(profile->index->kin, (struct kin){ 0 });
	arrput(profile->contexts, context);
	return arrlenu(profile->contexts) - 1;
}

uint32_t profile_child(struct profile *profile, uint32_t parent, uint32_t site, uint32_t proc,
		       uint32_t label)
{
	return profile_child_like(profile,
				  &(struct context){ .proc = proc,
						     .parent = parent,
						     .site = site,
						     .label = label,
						     .test = profile->contexts[parent].test });
}

static uint32_t overflow_proc(struct profile *profile)
{
	if (profile->index->overflow_proc == NO_INDEX)
		profile->index->overflow_proc = add_synthetic_proc(profile, OVERFLOW_NAME);
	return profile->index->overflow_proc;
}

uint32_t profile_overflow_context(struct profile *profile, uint32_t label)
{
	return profile_child(profile, ROOT_CONTEXT, 0, overflow_proc(profile), label);
}

void profile_drop_child_index(struct profile *profile)
{
	arrfree(profile->index->kin);
	hmfree(profile->index->tests);
}

const char *coverage_name(enum coverage coverage)
{
	static const char *const names[] = { "none", "static", "dynamic", "once" };
	return names[coverage];
}

const char *point_kind_name(enum point_kind kind)
{
	static const char *const names[] = { "block", "arm", "marker" };
	return names[kind];
}

uint32_t profile_find_event(const struct profile *profile, const char *name)
{
	FOR_EACH(event, profile->events)
		if (strcmp(event->name, name) == 0)
			return event - profile->events;
	return NO_INDEX;
}

uint32_t profile_clock_event(const struct profile *profile)
{
	static const char *const clocks[] = { "quanta", "task-clock", "cpu-clock", "cycles",
					      "cpu-cycles" };
	uint32_t event = NO_INDEX;
	for (size_t i = 0; i < COUNT_OF(clocks) && event == NO_INDEX; i++)
		event = profile_find_event(profile, clocks[i]);
	return event;
}

struct place proc_place_at(const struct proc *proc, uint64_t vaddr)
{
	FOR_EACH(site, proc->sites)
		if (site->vaddr == vaddr && site->place.line)
			return site->place;
	struct row best = { .place = NO_PLACE };
	FOR_EACH(point, proc->points)
		if (point->place.line && point->vaddr <= vaddr && point->vaddr >= best.vaddr)
			best = (struct row){ .vaddr = point->vaddr, .place = point->place };
	/* Of several rows at one address, the last owns the instruction. */
	FOR_EACH(row, proc->rows)
		if (row->place.line && row->vaddr <= vaddr && row->vaddr >= best.vaddr)
			best = *row;
	return best.place;
}

struct place crash_place(const struct profile *profile, const struct crash *crash)
{
	const struct proc *proc = &profile->procs[profile->contexts[crash->context].proc];
	return crash->place.line ? crash->place : proc_place_at(proc, crash->vaddr);
}

uint64_t context_cost(const struct context *context, uint32_t event)
{
	uint64_t sum = 0;
	FOR_EACH(cost, context->costs)
		if (cost->event == event)
			sum = count_add(sum, cost->value);
	return sum;
}

uint64_t context_untraced_cost(const struct context *context, uint32_t event)
{
	uint64_t sum = 0;
	FOR_EACH(cost, context->costs)
		if (cost->event == event && cost->is_untraced)
			sum = count_add(sum, cost->value);
	return sum;
}

bool call_is_recursive(const struct profile *profile, uint32_t caller, const struct call *call)
{
	const struct context *callee = &profile->contexts[call->callee];
	return callee->parent != caller || callee->site != call->site;
}

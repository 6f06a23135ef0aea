#include "profile/merge.h"

#include "profile/index.h"
#include "profile/order.h"
#include "profile/tests.h"
#include "profile/tidy.h"

#include <string.h>
#include <sys/param.h>

struct proc_key {
	const char *name; /* The sum's own string, compared as a pointer. */
	uint64_t vaddr;
	uint32_t object;
	uint32_t file;
};

/* A function has several procedures when it was recorded with different points. */
struct proc_entry {
	struct proc_key key;
	uint32_t *value;
};

struct object_entry {
	char *key;
	uint32_t value;
};

struct merger {
	struct profile *sum; /* NULL until the first profile. */
	struct object_entry *objects;
	struct proc_entry *procs;
	bool lacks_allocations; /* Some run was recorded without them. */
};

/* One profile on its way in, and where each of its items is in the sum. */
struct addition {
	struct merger *merger;
	struct profile *sum;
	const struct profile *part;
	uint32_t *objects, *files, *labels, *tests, *events, *procs, *contexts;
};

struct merger *merger_new(void)
{
	return xcalloc(1, sizeof(struct merger));
}

void merger_free(struct merger *merger)
{
	if (!merger)
		return;
	for (size_t i = 0; i < hmlenu(merger->procs); i++)
		arrfree(merger->procs[i].value);
	hmfree(merger->procs);
	shfree(merger->objects);
	profile_free(merger->sum);
	free(merger);
}

/* The sum can hold only what all its parts with points hold. */
static enum coverage coarser(enum coverage a, enum coverage b)
{
	static const int coarseness[] = { [COVERAGE_NONE] = 0,
					  [COVERAGE_DYNAMIC] = 1,
					  [COVERAGE_STATIC] = 2,
					  [COVERAGE_ONCE] = 3 };
	return coarseness[a] > coarseness[b] ? a : b;
}

/* Where parts disagree on a name, the choice must not depend on their order. */
static void keep_least(struct profile *sum, const char **kept, const char *other)
{
	if (strcmp(other, *kept) < 0)
		*kept = profile_string(sum, other);
}

static uint32_t add_object(struct merger *merger, const struct object *object)
{
	struct profile *sum = merger->sum;
	const char *identity = profile_string(sum, object->build_id ?: object->path);
	if (shgeti(merger->objects, identity) < 0) {
		shput(merger->objects, identity, arrlenu(sum->objects));
		struct object copy = { profile_string(sum, object->path),
				       profile_string(sum, object->build_id), false };
		arrput(sum->objects, copy);
	}
	uint32_t index = shget(merger->objects, identity);
	keep_least(sum, &sum->objects[index].path, object->path);
	sum->objects[index].is_named |= object->is_named;
	return index;
}

static uint32_t add_event(struct profile *sum, const struct event *event)
{
	uint32_t index = profile_find_event(sum, event->name);
	if (index == NO_INDEX) {
		index = arrlenu(sum->events);
		arrput(sum->events,
		       ((struct event){ profile_string(sum, event->name), event->period, 0 }));
	}
	struct event *known = &sum->events[index];
	known->period = MIN(known->period, event->period);
	known->instrumentation = count_add(known->instrumentation, event->instrumentation);
	return index;
}

static void add_tables(struct addition *addition)
{
	struct profile *sum = addition->sum;
	const struct profile *part = addition->part;
	keep_least(sum, &sum->program, part->program);
	sum->coverage = coarser(sum->coverage, part->coverage);
	sum->max_stack_bytes = MAX(sum->max_stack_bytes, part->max_stack_bytes);
	sum->ticks_per_second = MAX(sum->ticks_per_second, part->ticks_per_second);
	FOR_EACH(object, part->objects)
		arrput(addition->objects, add_object(addition->merger, object));
	FOR_EACH(file, part->files)
		arrput(addition->files, profile_add_file(sum, *file));
	FOR_EACH(function, part->dropped)
		arrput(sum->dropped, ((struct dropped_function){
					     profile_string(sum, function->name),
					     addition->files[function->file], function->line }));
	FOR_EACH(label, part->labels)
		arrput(addition->labels, profile_add_label(sum, *label));
	addition->tests = profile_copy_tests(sum, part);
	FOR_EACH(event, part->events)
		arrput(addition->events, add_event(sum, event));
	FOR_EACH(backend, part->backends)
		profile_add_backend(sum, *backend);
	FOR_EACH(warning, part->warnings)
		profile_warn(sum, "%s", *warning);
}

/* The code without its counts. Its sites' callees are still the part's. */
static struct proc copy_code(const struct addition *addition, const struct proc *source)
{
	struct profile *sum = addition->sum;
	struct proc proc = proc_copy_code(source);
	proc.name = profile_string(sum, proc.name);
	proc.object = index_map(addition->objects, proc.object);
	proc.mercury.type = profile_string(sum, proc.mercury.type);
	proc.mercury.declaring_module = profile_string(sum, proc.mercury.declaring_module);
	proc.mercury.module = profile_string(sum, proc.mercury.module);
	FOR_EACH(point, proc.points) {
		point->name = profile_string(sum, point->name);
		point->goal_path = profile_string(sum, point->goal_path);
	}
	FOR_EACH(scope, proc.scopes)
		scope->name = profile_string(sum, scope->name);
	FOR_EACH(site, proc.sites) {
		site->goal_path = profile_string(sum, site->goal_path);
		site->type_subst = profile_string(sum, site->type_subst);
	}
	FOR_EACH(alias, proc.evidence.aliases)
		*alias = profile_string(sum, *alias);
	proc_map_files(&proc, addition->files);
	return proc;
}

/* The same code gains the comparisons and the evidence that the earlier profiles lacked. */
static uint32_t complete_proc(const struct addition *addition, uint32_t index,
			      const struct proc *source)
{
	struct proc *known = &addition->sum->procs[index];
	if (!known->comparisons) {
		arrappend(known->comparisons, source->comparisons);
		FOR_EACH(added, known->comparisons)
			added->counts[false] = added->counts[true] = 0;
	}
	if (known->evidence.blocks || !source->evidence.blocks)
		return index;
	struct proc later = copy_code(addition, source), earlier = *known;
	known->evidence = later.evidence;
	known->scopes = later.scopes;
	known->is_artificial = later.is_artificial;
	later.evidence = earlier.evidence;
	later.scopes = earlier.scopes;
	proc_release(&later);
	return index;
}

/* A procedure may lack its comparisons. */
static bool have_same_comparisons(const struct proc *a, const struct proc *b)
{
	if (!a->comparisons || !b->comparisons)
		return true;
	bool are_same = arrlenu(a->comparisons) == arrlenu(b->comparisons);
	for (size_t i = 0; are_same && i < arrlenu(a->comparisons); i++)
		are_same = !memcmp(&a->comparisons[i], &b->comparisons[i],
				   offsetof(struct comparison, counts));
	return are_same;
}

static uint32_t find_or_add_proc(struct addition *addition, const struct proc *proc)
{
	struct profile *sum = addition->sum;
	if (proc == &addition->part->procs[ROOT_PROC])
		return ROOT_PROC;
	struct proc_key key = { profile_string(sum, proc->name), proc->vaddr,
				index_map(addition->objects, proc->object),
				index_map(addition->files, proc->file) };
	uint32_t *variants = hmget(addition->merger->procs, key);
	FOR_EACH(index, variants)
		if (!proc_compare_identity(&sum->procs[*index], proc) &&
		    !proc_compare_shape(&sum->procs[*index], proc) &&
		    have_same_comparisons(&sum->procs[*index], proc))
			return complete_proc(addition, *index, proc);
	arrput(variants, arrlenu(sum->procs));
	hmput(addition->merger->procs, key, variants);
	arrput(sum->procs, copy_code(addition, proc));
	return arrlenu(sum->procs) - 1;
}

/* What the part's contexts hold reaches the procedures when the sum is finished. */
static void add_own_counts(struct proc *sum, const struct proc *part, enum coverage coverage)
{
	if (coverage == COVERAGE_DYNAMIC)
		return;
	if (coverage == COVERAGE_ONCE)
		sum->calls = count_add(sum->calls, part->calls);
	for (uint32_t i = 0; i < outcome_point(part, arrlenu(part->comparisons), false); i++)
		*proc_count_at(sum, i) = count_add(*proc_count_at(sum, i), *proc_count_at(part, i));
	FOR_EACH(cut, part->cuts)
		arrput(sum->cuts, *cut);
	cuts_tidy(sum->cuts);
}

static void add_procs(struct addition *addition)
{
	struct profile *sum = addition->sum;
	size_t first_new = arrlenu(sum->procs);
	FOR_EACH(proc, addition->part->procs) {
		uint32_t index = find_or_add_proc(addition, proc);
		arrput(addition->procs, index);
		if (index != ROOT_PROC)
			add_own_counts(&sum->procs[index], proc, addition->part->coverage);
	}
	for (size_t i = first_new; i < arrlenu(sum->procs); i++)
		FOR_EACH(site, sum->procs[i].sites)
			site->callee = index_map(addition->procs, site->callee);
}

static void add_activity(const struct addition *addition, struct context *sum,
			 const struct context *part)
{
	if (part->proc != ROOT_PROC) {
		FOR_EACH(count, part->counts)
			arrput(sum->counts, *count);
		FOR_EACH(cut, part->cuts)
			arrput(sum->cuts, *cut);
	}
	FOR_EACH(call, part->callees)
		arrput(sum->callees, ((struct call){ call->site, addition->contexts[call->callee],
						     call->count }));
	FOR_EACH(cost, part->costs)
		arrput(sum->costs, ((struct cost){ addition->events[cost->event], cost->vaddr,
						   cost->value, cost->is_untraced }));
	sum->stack_bytes = MAX(sum->stack_bytes, part->stack_bytes);
	context_tidy(sum);
}

static void add_contexts(struct addition *addition)
{
	const struct context *contexts = addition->part->contexts;
	FOR_EACH(context, contexts) {
		uint32_t index = ROOT_CONTEXT;
		if (context->parent != NO_INDEX)
			index = profile_child_like(
				addition->sum,
				&(struct context){
					.proc = addition->procs[context->proc],
					.parent = addition->contexts[context->parent],
					.site = context->site,
					.label = index_map(addition->labels, context->label),
					.test = addition->tests[context->test] });
		arrput(addition->contexts, index);
	}
	FOR_EACH(context, contexts)
		add_activity(addition,
			     &addition->sum->contexts[addition->contexts[context - contexts]],
			     context);
	FOR_EACH(source, addition->part->crashes) {
		struct crash crash = *source;
		crash.context = addition->contexts[crash.context];
		crash.place.file = index_map(addition->files, crash.place.file);
		if (contexts[source->context].proc == ROOT_PROC)
			crash.place.scope = NO_INDEX;
		arrput(addition->sum->crashes, crash);
	}
}

void merger_add(struct merger *merger, const struct profile *profile)
{
	if (!merger->sum)
		merger->sum = profile_new(profile->program, profile->coverage);
	struct addition addition = { .merger = merger, .sum = merger->sum, .part = profile };
	add_tables(&addition);
	add_procs(&addition);
	add_contexts(&addition);
	merger->lacks_allocations |= arrlenu(profile->contexts) > 1 &&
				     profile_find_event(profile, ALLOCATIONS_EVENT) == NO_INDEX;
	arrfree(addition.objects);
	arrfree(addition.files);
	arrfree(addition.labels);
	arrfree(addition.tests);
	arrfree(addition.events);
	arrfree(addition.procs);
	arrfree(addition.contexts);
}

/* Of a function's variants, a site names the one that sorts first, whichever arrived first. */
static void settle_callees(struct merger *merger)
{
	struct proc *procs = merger->sum->procs;
	FOR_EACH(proc, procs) {
		FOR_EACH(site, proc->sites) {
			if (site->callee == NO_INDEX)
				continue;
			const struct proc *callee = &procs[site->callee];
			struct proc_key key = { callee->name, callee->vaddr, callee->object,
						callee->file };
			uint32_t *variants = hmget(merger->procs, key);
			FOR_EACH(index, variants)
				if (*index != site->callee &&
				    !proc_compare_identity(&procs[*index], callee) &&
				    proc_compare_shape(&procs[*index], &procs[site->callee]) < 0)
					site->callee = *index;
		}
	}
}

struct profile *merger_finish(struct merger *merger)
{
	settle_callees(merger);
	if (merger->lacks_allocations &&
	    profile_find_event(merger->sum, ALLOCATIONS_EVENT) != NO_INDEX)
		profile_warn(merger->sum,
			     "allocations were counted in only some of the merged runs");
	profile_finish(merger->sum);
	return TAKE(merger->sum);
}

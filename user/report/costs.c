#include "report/costs.h"

#include <string.h>
#include <sys/param.h>

static bool has_samples(const struct profile *profile, uint32_t event)
{
	FOR_EACH(context, profile->contexts)
		if (context_cost(context, event))
			return true;
	return false;
}

static uint32_t default_event(const struct profile *profile)
{
	uint32_t clock = profile_clock_event(profile);
	if (clock != NO_INDEX && has_samples(profile, clock))
		return clock;
	for (size_t i = 0; i < arrlenu(profile->events); i++)
		if (has_samples(profile, i))
			return i;
	return BY_CALLS;
}

struct error *costs_choose(const struct profile *profile, const char *name, uint32_t *by)
{
	*by = name ? profile_find_event(profile, name) : default_event(profile);
	if (*by != NO_INDEX || !name || strcmp(name, "calls") == 0)
		return NULL;
	AUTO(free) char *known = xstrdup("calls");
	FOR_EACH(event, profile->events) {
		AUTO(free) char *before = known;
		known = xasprintf("%s, %s", before, event->name);
	}
	return error_new("the profile has no event '%s', only %s; record with -e %s", name, known,
			 name);
}

const char *costs_name(const struct profile *profile, uint32_t by)
{
	return by == BY_CALLS ? "calls" : profile->events[by].name;
}

struct brief costs_text(const struct profile *profile, uint32_t by, uint64_t value)
{
	const char *name = costs_name(profile, by);
	if (!text_starts_with(name, "task-clock") && !text_starts_with(name, "cpu-clock"))
		return text_grouped(value);
	struct brief time;
	snprintf(time.text, sizeof(time.text), "%.1f ms", (double)value / 1e6);
	return time;
}

uint64_t *costs_own(const struct profile *profile, uint32_t by)
{
	uint64_t *own = xcalloc(arrlenu(profile->contexts), sizeof(*own));
	FOR_EACH(context, profile->contexts)
		own[context - profile->contexts] =
			by == BY_CALLS ? context->calls : context_cost(context, by);
	return own;
}

uint64_t *costs_with_callees(const struct profile *profile, const uint64_t *own)
{
	size_t count = arrlenu(profile->contexts);
	uint64_t *total = memcpy(xcalloc(count, sizeof(*total)), own, count * sizeof(*total));
	for (size_t i = count - 1; i > ROOT_CONTEXT; i--) {
		uint32_t parent = profile->contexts[i].parent;
		total[parent] = count_add(total[parent], total[i]);
	}
	return total;
}

/* In depth-first order, a context is in a cycle if a call at or below it leads to it or above. */
uint32_t *cycles_find(const struct profile *profile)
{
	size_t count = arrlenu(profile->contexts);
	uint32_t *heads = memset(xcalloc(count, sizeof(*heads)), 0xff, count * sizeof(*heads));
	for (size_t i = count - 1; i > ROOT_CONTEXT; i--) {
		FOR_EACH(call, profile->contexts[i].callees) {
			uint32_t reach = call_is_recursive(profile, i, call) ? call->callee
									     : heads[call->callee];
			if (reach <= i)
				heads[i] = MIN(heads[i], reach);
		}
	}
	for (size_t i = ROOT_CONTEXT + 1; i < count; i++)
		if (heads[i] < i)
			heads[i] = heads[profile->contexts[i].parent];
	return heads;
}

static int compare_addresses(const void *left, const void *right)
{
	const struct code_address *a = left, *b = right;
	return COMPARE(a->object, b->object) ?: COMPARE(a->vaddr, b->vaddr) ?: COMPARE(a->order, b->order);
}

static void add_address(struct code_address **addresses, struct code_address proc, uint64_t vaddr,
			struct place place)
{
	proc.vaddr = vaddr;
	proc.place = place;
	proc.order = arrlenu(*addresses);
	arrput(*addresses, proc);
}

struct code_address *addresses_new(const struct profile *profile)
{
	struct code_address *addresses = NULL;
	FOR_EACH(proc, profile->procs) {
		struct code_address owner = { .object = proc->object,
					      .proc = proc - profile->procs };
		if (proc->object == NO_INDEX)
			continue;
		add_address(&addresses, owner, proc->vaddr,
			    (struct place){ proc->file, proc->line, NO_INDEX });
		FOR_EACH(row, proc->rows)
			add_address(&addresses, owner, row->vaddr, row->place);
		FOR_EACH(point, proc->points)
			add_address(&addresses, owner, point->vaddr, point->place);
		FOR_EACH(site, proc->sites)
			add_address(&addresses, owner, site->vaddr, site->place);
	}
	ARRAY_SORT(addresses, compare_addresses);
	return addresses;
}

const struct code_address *addresses_find(const struct code_address *addresses, uint32_t object,
					  uint64_t vaddr)
{
	struct code_address key = { .object = object, .vaddr = vaddr, .order = UINT32_MAX };
	size_t after = 0;
	for (size_t high = arrlenu(addresses); after < high;) {
		size_t middle = (after + high) / 2;
		if (compare_addresses(&addresses[middle], &key) <= 0)
			after = middle + 1;
		else
			high = middle;
	}
	return after && addresses[after - 1].object == object ? &addresses[after - 1] : NULL;
}

#include "report/model/costs.h"

#include "report/model/addresses.h"

#include <string.h>

static bool has_samples(const struct profile *profile, uint32_t event)
{
	FOR_EACH(context, profile->contexts)
		if (context->proc != ROOT_PROC && context_cost(context, event))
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

static bool is_of_heap(const char *name)
{
	return strcmp(name, ALLOCATIONS_EVENT) == 0 || strcmp(name, BYTES_EVENT) == 0;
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
	return error_new("the profile has no event '%s', only %s; record with %s%s", name, known,
			 is_of_heap(name) ? "--allocations" : "-e ", is_of_heap(name) ? "" : name);
}

const char *costs_name(const struct profile *profile, uint32_t by)
{
	return by == BY_CALLS ? "calls" : profile->events[by].name;
}

bool costs_are_time(const struct profile *profile, uint32_t by)
{
	const char *name = costs_name(profile, by);
	return text_starts_with(name, "task-clock") || text_starts_with(name, "cpu-clock");
}

bool costs_are_counted(const struct profile *profile, uint32_t by)
{
	return is_of_heap(costs_name(profile, by));
}

const char *costs_unit(const struct profile *profile, uint32_t by)
{
	if (costs_are_time(profile, by))
		return "nanoseconds";
	return strcmp(costs_name(profile, by), BYTES_EVENT) == 0 ? "bytes" : "count";
}

struct brief costs_text(const struct profile *profile, uint32_t by, uint64_t value)
{
	if (!costs_are_time(profile, by))
		return text_grouped(value);
	struct brief time;
	snprintf(time.text, sizeof(time.text), "%.1f ms", (double)value / 1e6);
	return time;
}

void cost_sum_add(struct cost_sum *sum, uint64_t value, bool is_untraced)
{
	uint64_t *part = is_untraced ? &sum->untraced : &sum->own;
	*part = count_add(*part, value);
	sum->total = count_add(sum->total, value);
}

struct cost_sum *costs_of_contexts(const struct profile *profile, uint32_t by, const bool *ignored)
{
	size_t count = arrlenu(profile->contexts);
	struct cost_sum *sums = xcalloc(count, sizeof(*sums));
	FOR_EACH(context, profile->contexts) {
		struct cost_sum *sum = &sums[context - profile->contexts];
		if (ignored && ignored[context->proc])
			continue;
		if (by == BY_CALLS)
			cost_sum_add(sum, context->calls, false);
		FOR_EACH(cost, context->costs)
			if (cost->event == by)
				cost_sum_add(sum, cost->value, cost->is_untraced);
	}
	for (size_t i = count - 1; i > ROOT_CONTEXT; i--) {
		struct cost_sum *caller = &sums[profile->contexts[i].parent];
		caller->total = count_add(caller->total, sums[i].total);
	}
	return sums;
}

/* No function is twice on one chain, so adding up its contexts counts nothing twice. */
struct cost_sum *costs_of_procs(const struct profile *profile, const struct cost_sum *of_contexts)
{
	struct cost_sum *sums = xcalloc(arrlenu(profile->procs), sizeof(*sums));
	for (size_t i = 0; i < arrlenu(profile->contexts); i++) {
		struct cost_sum *sum = &sums[profile->contexts[i].proc];
		sum->own = count_add(sum->own, of_contexts[i].own);
		sum->untraced = count_add(sum->untraced, of_contexts[i].untraced);
		sum->total = count_add(sum->total, of_contexts[i].total);
	}
	sums[ROOT_PROC].total = count_add(sums[ROOT_PROC].own, sums[ROOT_PROC].untraced);
	return sums;
}

struct charge *charges_new(const struct profile *profile)
{
	AUTO(arrfree) struct code_address *addresses = addresses_new(profile);
	struct charge *charges = NULL;
	FOR_EACH(context, profile->contexts)
		FOR_EACH(cost, context->costs)
			arrput(charges, ((struct charge){ context - profile->contexts,
							  sampled_place(profile, addresses, context,
									cost->vaddr),
							  *cost }));
	return charges;
}

static void add_line(struct place **lines, uint32_t file, uint32_t line)
{
	if (file == NO_INDEX || !line)
		return;
	FOR_EACH(known, *lines)
		if (known->file == file && known->line == line)
			return;
	arrput(*lines, ((struct place){ file, line, NO_INDEX }));
}

void charge_lines(const struct profile *profile, const struct charge *charge, struct place **lines)
{
	const struct proc *proc = &profile->procs[profile->contexts[charge->context].proc];
	arrclear(*lines);
	struct place place = charge->place;
	for (; place.scope != NO_INDEX; place = proc->scopes[place.scope].call)
		add_line(lines, place.file, place.line);
	if (place.line)
		add_line(lines, place.file, place.line);
	else
		add_line(lines, proc->file, proc->line);
}

#include "report/model/costs.h"

#include <string.h>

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

bool costs_are_time(const struct profile *profile, uint32_t by)
{
	const char *name = costs_name(profile, by);
	return text_starts_with(name, "task-clock") || text_starts_with(name, "cpu-clock");
}

struct brief costs_text(const struct profile *profile, uint32_t by, uint64_t value)
{
	if (!costs_are_time(profile, by))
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

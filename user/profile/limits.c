#include "profile/limits.h"

#include <sys/param.h>

static const struct {
	uint64_t most;
	const char *excess;
} limits[] = {
	[LIMIT_FILE_SIZE] = { 64ULL << 30, "the file is over the limit of 64 GiB" },
	[LIMIT_STRING_SIZE] = { 4 << 20, "a string is over the limit of 4 MiB" },
	[LIMIT_PROCS] = { 1 << 24, "the procedures are over the limit of 2^24" },
	[LIMIT_SITES] = { 1 << 28, "the call sites are over the limit of 2^28" },
	[LIMIT_CONTEXTS] = { 1 << 28, "the contexts are over the limit of 2^28" },
	[LIMIT_CALLS] = { 1 << 30, "the calls between contexts are over the limit of 2^30" },
	[LIMIT_EVENTS] = { 256, "the events are over the limit of 256" },
	[LIMIT_INLINING] = { 1000, "inlined calls nest beyond the limit of 1,000" },
	[LIMIT_SECTIONS] = { 1000, "the sections are over the limit of 1,000" },
};

uint64_t limit_of(enum limit limit)
{
	return limits[limit].most;
}

struct error *limit_check(enum limit limit, uint64_t amount)
{
	return amount > limits[limit].most ? error_new("%s", limits[limit].excess) : NULL;
}

uint64_t limit_apply(enum limit limit, uint64_t amount, struct cursor *cursor)
{
	if (amount <= limits[limit].most)
		return amount;
	cursor_fail(cursor, limits[limit].excess);
	return 0;
}

uint32_t proc_inlining_depth(const struct proc *proc)
{
	AUTO(free) uint32_t *depths = xcalloc(arrlenu(proc->scopes), sizeof(*depths));
	uint32_t deepest = 0;
	for (size_t i = 0; i < arrlenu(proc->scopes); i++) {
		uint32_t caller = proc->scopes[i].call.scope;
		depths[i] = 1 + (caller == NO_INDEX ? 0 : depths[caller]);
		deepest = MAX(deepest, depths[i]);
	}
	return deepest;
}

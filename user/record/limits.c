#include "record/limits.h"

#include "backend/arena.h"

#include <sys/param.h>
#include <sys/resource.h>
#include <sys/user.h>

/* The backend takes descriptors for each process. */
static void raise_file_limit(void)
{
	enum {
		PLENTY = 1 << 16
	};
	struct rlimit limit;
	if (getrlimit(RLIMIT_NOFILE, &limit))
		return;
	if (limit.rlim_max >= PLENTY ||
	    setrlimit(RLIMIT_NOFILE, &(struct rlimit){ PLENTY, PLENTY }))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}

static void raise_memory_limit(void)
{
	struct rlimit limit;
	if (getrlimit(RLIMIT_AS, &limit))
		return;
	setrlimit(RLIMIT_AS, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
	if (limit.rlim_max != RLIM_INFINITY)
		alloc_keep_to_one_heap();
}

void limits_raise(void)
{
	raise_file_limit();
	raise_memory_limit();
}

/* A backend may map the arena again. The rest is for analysis, and for making the profile. */
struct memory_budget limits_fit_memory(uint64_t max_memory)
{
	struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };
	getrlimit(RLIMIT_AS, &limit);
	max_memory = MIN(max_memory, limit.rlim_cur / 8);
	return (struct memory_budget){ max_memory, MIN(arena_size_for(max_memory),
						       limit.rlim_cur / 6 & PAGE_MASK) };
}

#include "backend/backend.h"

struct error *backend_open_arena(struct backend *backend)
{
	AUTO(arena_close) struct arena *arena = NULL;
	TRY(arena_open(backend->settings->arena_units * ARENA_UNIT, backend->totals, &arena));
	TRY(backend->ops->serve_runtime(backend, arena));
	backend->arena = TAKE(arena);
	return NULL;
}

void backend_close(struct backend *backend)
{
	if (!backend)
		return;
	backend->ops->stop_serving_runtime(backend);
	arena_close(backend->arena);
	backend->ops->destroy(backend);
}

uint32_t backend_context_count(const struct backend *backend)
{
	uint32_t most = backend->context_capacity;
	return backend->totals->contexts < most ? backend->totals->contexts + 1 : most;
}

uint32_t backend_add_root(struct backend *backend)
{
	uint32_t id = __atomic_add_fetch(&backend->totals->contexts, 1, __ATOMIC_RELAXED);
	if (id >= backend_context_count(backend))
		return 0;
	backend->contexts[id] =
		(struct context_record){ .root = id, .origin = id, .kind = RECORD_CONTEXT };
	return id;
}

void backend_counts_free(struct backend_counts *counts)
{
	arrfree(counts->link_keys);
	arrfree(counts->links);
	arrfree(counts->counter_keys);
	arrfree(counts->counters);
	arrfree(counts->lost_functions);
}

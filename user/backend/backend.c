#include "backend/backend.h"

#include <sys/param.h>

enum {
	BYTES_FOR_CONTEXT = 96, /* About the least that one takes of the cap. */
};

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

struct settings backend_settings_for(const struct backend_options *options)
{
	uint32_t room = options->has_contexts ? OVERFLOW_ROOM : 0;
	uint64_t for_contexts = options->has_contexts ? options->max_memory : 0;
	uint32_t capacity =
		MIN(for_contexts / BYTES_FOR_CONTEXT + MAX_THREADS + room, MAX_CONTEXTS);
	return (struct settings){ .max_memory = options->max_memory,
				  .arena_units = options->arena_size / ARENA_UNIT,
				  .max_contexts = capacity - room,
				  .context_capacity = capacity,
				  .tallies_traps = options->promotes && options->has_contexts,
				  .once = !options->has_contexts };
}

/* With the ptrace backend, a program can write anything over the total. */
uint32_t backend_context_count(const struct backend *backend)
{
	uint64_t last = __atomic_load_n(&backend->totals->contexts, __ATOMIC_RELAXED);
	last = MAX(last, backend->last_root);
	return last < backend->context_capacity ? last + 1 : backend->context_capacity;
}

const struct context_record *backend_context(const struct backend *backend, uint32_t id)
{
	if (backend->contexts[id].kind == RECORD_UNUSED && backend->ops->fetch_context)
		backend->ops->fetch_context(backend, id);
	return &backend->contexts[id];
}

uint32_t backend_add_root(struct backend *backend)
{
	uint32_t id = __atomic_add_fetch(&backend->totals->contexts, 1, __ATOMIC_RELAXED);
	if (id >= backend->context_capacity)
		return 0;
	backend->contexts[id] =
		(struct context_record){ .root = id, .origin = id, .kind = RECORD_CONTEXT };
	backend->last_root = MAX(backend->last_root, id);
	if (backend->ops->note_root)
		backend->ops->note_root(backend, id);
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

/*
 * The arrays of context records. The loader maps each behind the one before, and so reads them as
 * one. A thread that finds the last nearly full stops until there is another.
 */
#include "backend/bpf/internal.h"

#include "covtrace.skel.h"

#include <bpf/bpf.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

static bool map_next(struct backend *backend, int array, uint32_t count)
{
	return mmap(backend->contexts + backend->context_capacity,
		    count * sizeof(*backend->contexts), PROT_READ | PROT_WRITE,
		    MAP_SHARED | MAP_FIXED, array, 0) != MAP_FAILED;
}

/* Some room is always left for overflow contexts, in case no array can be added. */
static void set_capacity(struct backend *backend, uint32_t capacity)
{
	struct bpf_backend *bpf = bpf_of(backend);
	bool is_final = capacity == backend->settings->context_capacity;
	backend->context_capacity = capacity;
	backend->settings->max_contexts =
		MIN(bpf->max_contexts, is_final ? capacity : capacity - ARRAY_CONTEXTS / 4);
	bpf->skeleton->bss->wants_array_at = is_final ? UINT64_MAX : capacity - ARRAY_CONTEXTS / 2;
}

struct error *context_arrays_open(struct backend *backend)
{
	struct bpf_backend *bpf = bpf_of(backend);
	const struct bpf_map *first = bpf->skeleton->maps.contexts;
	size_t size = backend->settings->context_capacity * sizeof(*backend->contexts);
	void *memory = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (memory == MAP_FAILED)
		return error_new("there is no memory for the contexts; lower --max-memory");
	backend->contexts = memory;
	bpf->max_contexts = backend->settings->max_contexts;
	if (!map_next(backend, bpf_map__fd(first), bpf_map__max_entries(first)))
		return error_from_errno("cannot map the BPF arrays");
	set_capacity(backend, bpf_map__max_entries(first));
	return NULL;
}

void context_arrays_close(struct backend *backend)
{
	if (backend->contexts)
		munmap(backend->contexts,
		       backend->settings->context_capacity * sizeof(*backend->contexts));
}

/* If memory has run out before the cap, as in a control group, nobody asks again. */
static void add_array(struct backend *backend)
{
	struct covtrace_bpf *skeleton = bpf_of(backend)->skeleton;
	uint32_t number = backend->context_capacity / ARRAY_CONTEXTS;
	uint32_t count = MIN(backend->settings->context_capacity - backend->context_capacity,
			     ARRAY_CONTEXTS);
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = BPF_F_INNER_MAP | BPF_F_MMAPABLE);
	AUTO(close)
	int array = bpf_map_create(BPF_MAP_TYPE_ARRAY, "contexts", sizeof(uint32_t),
				   sizeof(*backend->contexts), count, &options);
	if (array >= 0 && map_next(backend, array, count) &&
	    !bpf_map_update_elem(bpf_map__fd(skeleton->maps.later_contexts), &number, &array,
				 BPF_ANY))
		set_capacity(backend, backend->context_capacity + count);
	else
		skeleton->bss->wants_array_at = UINT64_MAX;
}

void context_arrays_reserve(struct backend *backend, uint32_t count)
{
	while (count >= bpf_of(backend)->skeleton->bss->wants_array_at)
		add_array(backend);
}

void context_arrays_keep_up(struct backend *backend)
{
	context_arrays_reserve(backend, backend_context_count(backend));
}

void context_arrays_fetch(const struct backend *backend, uint32_t id)
{
	uint32_t index = backend->contexts[id].lessee - 1U;
	if (index >= MAX_THREADS || !backend->arena)
		return;
	const struct lease *lease = &bpf_of(backend)->skeleton->bss->leases[index];
	const struct lease_slot *shared =
		arena_at(backend->arena, lease_slot_offset(lease->slots, id), sizeof(*shared));
	if (!shared || __atomic_load_n(&shared->id, __ATOMIC_ACQUIRE) != id)
		return;
	struct lease_slot slot = *(const volatile struct lease_slot *)shared;
	lease_import(&backend->contexts[id], id, &slot);
}

void context_arrays_fetch_lease(const struct backend *backend, uint32_t thread)
{
	uint32_t first = bpf_of(backend)->skeleton->bss->leases[thread].first;
	uint32_t end = first ? MIN(first + LEASE_IDS, backend_context_count(backend)) : 0;
	for (uint32_t id = first; id < end; id++)
		backend_context(backend, id);
}

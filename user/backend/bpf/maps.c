/* What the loader reads and writes in the BPF maps, which bpf/maps.h declares. */
#include "backend/bpf/internal.h"

#include "covtrace.skel.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	BATCH = 1 << 14
};

#define MAP(backend, name) bpf_map__fd(bpf_of(backend)->skeleton->maps.name)
/* Until there are counting probes, nothing is found in these. */
#define COUNTING_MAP(backend, name)                                                                \
	(bpf_of(backend)->counting ? bpf_map__fd(bpf_of(backend)->counting->maps.name) : -1)

struct error *maps_add_plan(struct backend *backend, const struct plan *plan)
{
	const struct probe *probes = plan->probes.probes;
	uint32_t object = plan->number;
	_Static_assert(sizeof(*probes) % 8 == 0, "An array map pads its values");
	if (!probes)
		return NULL;
	if (object >= MAX_OBJECTS)
		return error_new("a run can hold %d tables of probes; trace fewer files",
				 MAX_OBJECTS);
	TRY(programs_load_counting(bpf_of(backend)));
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = BPF_F_INNER_MAP | BPF_F_MMAPABLE);
	size_t size = arrlenu(probes) * sizeof(*probes);
	AUTO(close)
	int table = bpf_map_create(BPF_MAP_TYPE_ARRAY, "probes", sizeof(uint32_t), sizeof(*probes),
				   arrlenu(probes), &options);
	void *memory = table < 0 ? MAP_FAILED : mmap(NULL, size, PROT_WRITE, MAP_SHARED, table, 0);
	if (memory == MAP_FAILED)
		return error_from_errno("cannot make a table of probes");
	memcpy(memory, probes, size);
	munmap(memory, size);
	if (bpf_map_update_elem(COUNTING_MAP(backend, probe_tables), &object, &table, BPF_ANY))
		return error_from_errno("cannot add a table of probes");
	return NULL;
}

uint32_t maps_find_context(struct backend *backend, uint32_t thread, uint64_t call,
			   struct shape shape)
{
	struct link_query query = { .call = call, .shape = shape, .thread = thread };
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &query, .ctx_size_in = sizeof(query));
	bpf_prog_test_run_opts(bpf_program__fd(bpf_of(backend)->skeleton->progs.find_link), &run);
	return query.context;
}

void maps_bind_task(struct backend *backend, const struct task *task)
{
	bpf_map_update_elem(MAP(backend, tasks), &task->tid,
			    &(struct task_record){ .thread = task->thread }, BPF_ANY);
}

/* The state's next task may be in a process in which BPF cannot reach the lease's slots. */
void maps_unbind_task(struct backend *backend, const struct task *task)
{
	context_arrays_fetch_lease(backend, task->thread);
	bpf_map_delete_elem(MAP(backend, tasks), &task->tid);
}

void maps_lose_function(struct backend *backend, uint32_t function_id)
{
	if (bpf_map_update_elem(MAP(backend, lost_functions), &function_id, &function_id, BPF_ANY))
		__atomic_add_fetch(&backend->totals->lost_hits, 1, __ATOMIC_RELAXED);
}

static struct frame_page frame_page(const struct backend *backend, const struct frame_key *key)
{
	struct frame_page page = { 0 };
	bpf_map_lookup_elem(COUNTING_MAP(backend, frames), key, &page);
	return page;
}

struct frame_record maps_get_frame(const struct backend *backend, uint32_t space, uint64_t frame)
{
	struct frame_key key = { space, FRAME_PAGE(frame) };
	return frame_page(backend, &key).frames[FRAME_INDEX(frame)];
}

void maps_set_frame(struct backend *backend, uint32_t space, uint64_t frame,
		    struct frame_record record)
{
	struct frame_key key = { space, FRAME_PAGE(frame) };
	struct frame_page page = frame_page(backend, &key);
	page.frames[FRAME_INDEX(frame)] = record;
	bpf_map_update_elem(COUNTING_MAP(backend, frames), &key, &page, BPF_ANY);
}

/* Only the loader deletes frames, so no key vanishes while it walks them. */
static struct frame_key *frame_keys(const struct backend *backend, uint32_t space)
{
	struct frame_key *keys = NULL, key;
	const struct frame_key *previous = NULL;
	for (; !bpf_map_get_next_key(COUNTING_MAP(backend, frames), previous, &key);
	     previous = &key)
		if (key.space == space)
			arrput(keys, key);
	return keys;
}

void maps_copy_frames(struct backend *backend, uint32_t from_space, uint32_t to_space)
{
	AUTO(arrfree) struct frame_key *keys = frame_keys(backend, from_space);
	FOR_EACH(key, keys) {
		struct frame_page page = frame_page(backend, key);
		key->space = to_space;
		bpf_map_update_elem(COUNTING_MAP(backend, frames), key, &page, BPF_ANY);
	}
}

void maps_free_frames(struct backend *backend, uint32_t space)
{
	AUTO(arrfree) struct frame_key *keys = frame_keys(backend, space);
	FOR_EACH(key, keys)
		bpf_map_delete_elem(COUNTING_MAP(backend, frames), key);
}

/* *count is the room in the arrays, and then how many were read. */
static struct error *read_map(const struct bpf_map *map, void *keys, void *values, size_t *count)
{
	size_t most = *count;
	uint32_t cursor = 0;
	for (*count = 0; *count < most;) {
		uint32_t size = most - *count < BATCH ? most - *count : BATCH;
		int result = bpf_map_lookup_batch(
			bpf_map__fd(map), *count ? &cursor : NULL, &cursor,
			(char *)keys + *count * bpf_map__key_size(map),
			(char *)values + *count * bpf_map__value_size(map), &size, NULL);
		if (result && errno != ENOENT)
			return error_from_errno("cannot read the map %s", bpf_map__name(map));
		*count += size;
		if (result)
			break;
	}
	return NULL;
}

#define READ_MAP(map, keys, values, expected)                                                      \
	({                                                                                         \
		size_t count_ = (expected) ? (expected) + BATCH : 0;                               \
		arrsetlen(keys, count_);                                                           \
		arrsetlen(values, count_);                                                         \
		struct error *error_ = read_map(map, keys, values, &count_);                       \
		arrsetlen(keys, count_);                                                           \
		arrsetlen(values, count_);                                                         \
		error_;                                                                            \
	})

struct error *maps_read_counts(const struct backend *backend, struct backend_counts *out)
{
	const struct totals *totals = backend->totals;
	AUTO(arrfree) uint32_t *unused = NULL;
	for (uint32_t thread = 0; thread < MAX_THREADS; thread++)
		context_arrays_fetch_lease(backend, thread);
	TRY(READ_MAP(bpf_of(backend)->skeleton->maps.links, out->link_keys, out->links,
		     totals->links));
	if (bpf_of(backend)->counting)
		TRY(READ_MAP(bpf_of(backend)->counting->maps.counters, out->counter_keys,
			     out->counters, totals->counter_lines));
	return READ_MAP(
		bpf_of(backend)->skeleton->maps.lost_functions, out->lost_functions, unused,
		(size_t)bpf_map__max_entries(bpf_of(backend)->skeleton->maps.lost_functions));
}

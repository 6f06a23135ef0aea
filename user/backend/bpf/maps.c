#include "backend/bpf/maps.h"

#include "backend/bpf/uprobes.h"
#include "linux/features.h"
#include "linux/procfs.h"

#include "covtrace.skel.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	MAX_ENTRIES = 1 << 26,
	BYTES_FOR_CONTEXT = 1000, /* Of the cap; the array of contexts is allocated at once. */
	SAMPLE_RING_SIZE = 2 << 20,
	BATCH = 1 << 14,
	MAX_TASKS = 2 * MAX_THREADS, /* A child of vfork shares its parent's state. */
	MAX_LOST_FUNCTIONS = 1 << 14,
	LEAST_ENTRIES = 1 << 17,
	OVERFLOW_ROOM =
		3 << 17, /* Each tree needs an overflow context for each function it runs. */
};

static size_t array_size(const struct bpf_map *map)
{
	return (size_t)bpf_map__max_entries(map) * bpf_map__value_size(map);
}

/* NULL if that fails. */
static void *map_array(const struct bpf_map *map)
{
	void *memory = mmap(NULL, array_size(map), PROT_READ | PROT_WRITE, MAP_SHARED,
			    bpf_map__fd(map), 0);
	return memory == MAP_FAILED ? NULL : memory;
}

/* A hash map's buckets are allocated at once, so its size follows the cap. */
static uint32_t entries_for(uint64_t max_memory, uint64_t bytes_each, uint32_t room)
{
	uint32_t entries = LEAST_ENTRIES;
	while (entries < MAX_ENTRIES && (entries * bytes_each < max_memory || entries <= room))
		entries *= 2;
	return entries;
}

static struct bpf_program *sampler(const struct covtrace_bpf *skeleton, uint32_t event)
{
	AUTO(free) char *name = xasprintf("on_sample_%u", event);
	return bpf_object__find_program_by_name(skeleton->obj, name);
}

static void configure(struct covtrace_bpf *skeleton, const struct kernel_options *options)
{
	uint64_t for_contexts = options->once ? 0 : options->max_memory;
	uint64_t for_uprobes =
		options->mostly_uprobes ? options->max_memory : options->max_memory / 8;
	uint32_t room = options->once ? 0 : OVERFLOW_ROOM;
	uint64_t wanted = for_contexts / BYTES_FOR_CONTEXT + MAX_THREADS + room;
	uint32_t contexts = wanted < MAX_ENTRIES ? wanted : MAX_ENTRIES;
	uint32_t links = entries_for(options->once ? 0 : for_uprobes, 512, room);
	uint32_t lines = entries_for(options->once ? for_uprobes / 4 : for_uprobes, 512,
				     options->mostly_uprobes ? room : 0);
	bpf_map__set_max_entries(skeleton->maps.threads, MAX_THREADS);
	bpf_map__set_max_entries(skeleton->maps.contexts, contexts);
	bpf_map__set_max_entries(skeleton->maps.links, links);
	bpf_map__set_max_entries(skeleton->maps.counters, lines);
	bpf_map__set_max_entries(skeleton->maps.frames,
				 entries_for(options->once ? 0 : for_uprobes, 2048, 0));
	bpf_map__set_max_entries(skeleton->maps.tasks, MAX_TASKS);
	if (options->task_map > 0)
		bpf_map__reuse_fd(skeleton->maps.tasks, options->task_map);
	bpf_map__set_max_entries(skeleton->maps.lost_functions, MAX_LOST_FUNCTIONS);
	bpf_program__set_expected_attach_type(skeleton->progs.on_probe, ATTACH_UPROBE_MULTI);
	bpf_program__set_expected_attach_type(skeleton->progs.on_trap, ATTACH_UPROBE_MULTI);

	bpf_map__set_max_entries(skeleton->maps.samples,
				 options->event_count ? SAMPLE_RING_SIZE : getpagesize());
	for (uint32_t event = 0; event < MAX_EVENTS; event++)
		bpf_program__set_autoload(sampler(skeleton, event), event < options->event_count);

	skeleton->bss->totals.arena_used = 1;
	skeleton->bss->settings = (struct settings){
		.max_memory = options->max_memory,
		.arena_units = options->arena_size / ARENA_UNIT,
		.max_contexts = contexts - room,
		.max_links = links - room,
		.max_counter_lines = lines - lines / 4,
		.pid_namespace = procfs_pid_namespace(getpid()),
		.once = options->once,
	};
}

/* The maps' sizes follow the cap, and the kernel charges them to the control group at once. */
static struct error *explain_failed_load(void)
{
	if (errno == ENOMEM)
		return error_new("the kernel has no memory for the BPF maps; lower --max-memory");
	return features_explain(error_from_errno("cannot load the BPF programs"));
}

static struct error *load(struct kernel *kernel, const struct kernel_options *options)
{
	if (!getenv("COVTRACE_DEBUG_BPF"))
		libbpf_set_print(NULL);
	struct covtrace_bpf *skeleton = kernel->skeleton = covtrace_bpf__open();
	if (!skeleton)
		return error_from_errno("cannot open the BPF programs");
	configure(skeleton, options);
	if (covtrace_bpf__load(skeleton))
		return explain_failed_load();
	kernel->totals = &skeleton->bss->totals;
	kernel->settings = &skeleton->bss->settings;
	kernel->threads_fd = bpf_map__fd(skeleton->maps.threads);
	kernel->probe_program = bpf_program__fd(skeleton->progs.on_probe);
	kernel->trap_program = bpf_program__fd(skeleton->progs.on_trap);
	kernel->samples_fd = bpf_map__fd(skeleton->maps.samples);
	for (uint32_t event = 0; event < options->event_count; event++)
		kernel->sample_programs[event] = bpf_program__fd(sampler(skeleton, event));
	kernel->threads = map_array(skeleton->maps.threads);
	kernel->contexts = map_array(skeleton->maps.contexts);
	if (!kernel->threads || !kernel->contexts)
		return error_from_errno("cannot map the BPF arrays");
	if (!links_check(kernel->probe_program) ||
	    !links_filter_covers_threads(kernel->probe_program))
		return features_explain(error_from_errno("cannot attach uprobes"));
	return NULL;
}

int kernel_make_task_map(void)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = BPF_F_NO_PREALLOC);
	return bpf_map_create(BPF_MAP_TYPE_HASH, "tasks", sizeof(uint32_t),
			      sizeof(struct task_record), MAX_TASKS, &options);
}

struct error *kernel_open(const struct kernel_options *options, struct kernel **out)
{
	struct kernel *kernel = xcalloc(1, sizeof(*kernel));
	struct error *error = load(kernel, options);
	if (error)
		kernel_close(kernel);
	else
		*out = kernel;
	return error;
}

void kernel_close(struct kernel *kernel)
{
	if (!kernel)
		return;
	if (kernel->threads)
		munmap(kernel->threads, array_size(kernel->skeleton->maps.threads));
	if (kernel->contexts)
		munmap(kernel->contexts, array_size(kernel->skeleton->maps.contexts));
	covtrace_bpf__destroy(kernel->skeleton);
	free(kernel);
}

#define MAP(kernel, name) bpf_map__fd((kernel)->skeleton->maps.name)

struct error *kernel_set_probes(struct kernel *kernel, uint32_t object, const struct probe *probes)
{
	_Static_assert(sizeof(*probes) % 8 == 0, "An array map pads its values");
	if (object >= MAX_OBJECTS)
		return error_new("a run can hold %d tables of probes; trace fewer files",
				 MAX_OBJECTS);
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
	if (bpf_map_update_elem(MAP(kernel, probe_tables), &object, &table, BPF_ANY))
		return error_from_errno("cannot add a table of probes");
	return NULL;
}

uint32_t kernel_context_count(const struct kernel *kernel)
{
	uint32_t most = bpf_map__max_entries(kernel->skeleton->maps.contexts);
	return kernel->totals->contexts < most ? kernel->totals->contexts + 1 : most;
}

uint32_t kernel_add_root(struct kernel *kernel)
{
	uint32_t id = __atomic_add_fetch(&kernel->totals->contexts, 1, __ATOMIC_RELAXED);
	if (id >= kernel_context_count(kernel))
		return 0;
	kernel->contexts[id] =
		(struct context_record){ .root = id, .origin = id, .kind = RECORD_CONTEXT };
	return id;
}

uint32_t kernel_find_link(struct kernel *kernel, uint32_t thread, uint64_t call, struct shape shape)
{
	struct link_query query = { .call = call, .shape = shape, .thread = thread };
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &query, .ctx_size_in = sizeof(query));
	bpf_prog_test_run_opts(bpf_program__fd(kernel->skeleton->progs.find_link), &run);
	return query.context;
}

void kernel_bind_task(struct kernel *kernel, int tid, uint32_t thread)
{
	bpf_map_update_elem(MAP(kernel, tasks), &tid, &(struct task_record){ .thread = thread },
			    BPF_ANY);
}

void kernel_unbind_task(struct kernel *kernel, int tid)
{
	bpf_map_delete_elem(MAP(kernel, tasks), &tid);
}

void kernel_lose_function(struct kernel *kernel, uint32_t function_id)
{
	if (bpf_map_update_elem(MAP(kernel, lost_functions), &function_id, &function_id, BPF_ANY))
		__atomic_add_fetch(&kernel->totals->lost_hits, 1, __ATOMIC_RELAXED);
}

static struct frame_page frame_page(const struct kernel *kernel, const struct frame_key *key)
{
	struct frame_page page = { 0 };
	bpf_map_lookup_elem(MAP(kernel, frames), key, &page);
	return page;
}

struct frame_record kernel_frame(const struct kernel *kernel, uint32_t space, uint64_t frame)
{
	struct frame_key key = { space, FRAME_PAGE(frame) };
	return frame_page(kernel, &key).frames[FRAME_INDEX(frame)];
}

void kernel_set_frame(struct kernel *kernel, uint32_t space, uint64_t frame,
		      struct frame_record record)
{
	struct frame_key key = { space, FRAME_PAGE(frame) };
	struct frame_page page = frame_page(kernel, &key);
	page.frames[FRAME_INDEX(frame)] = record;
	bpf_map_update_elem(MAP(kernel, frames), &key, &page, BPF_ANY);
}

/* Only the loader deletes frames, so no key vanishes while it walks them. */
static struct frame_key *frame_keys(const struct kernel *kernel, uint32_t space)
{
	struct frame_key *keys = NULL, key;
	const struct frame_key *previous = NULL;
	for (; !bpf_map_get_next_key(MAP(kernel, frames), previous, &key); previous = &key)
		if (key.space == space)
			arrput(keys, key);
	return keys;
}

void kernel_copy_frames(struct kernel *kernel, uint32_t from_space, uint32_t to_space)
{
	AUTO(arrfree) struct frame_key *keys = frame_keys(kernel, from_space);
	FOR_EACH(key, keys) {
		struct frame_page page = frame_page(kernel, key);
		key->space = to_space;
		bpf_map_update_elem(MAP(kernel, frames), key, &page, BPF_ANY);
	}
}

void kernel_drop_frames(struct kernel *kernel, uint32_t space)
{
	AUTO(arrfree) struct frame_key *keys = frame_keys(kernel, space);
	FOR_EACH(key, keys)
		bpf_map_delete_elem(MAP(kernel, frames), key);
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

struct error *kernel_read_maps(const struct kernel *kernel, struct kernel_maps *out)
{
	const struct totals *totals = kernel->totals;
	AUTO(arrfree) uint32_t *unused = NULL;
	TRY(READ_MAP(kernel->skeleton->maps.links, out->link_keys, out->links, totals->links));
	TRY(READ_MAP(kernel->skeleton->maps.counters, out->counter_keys, out->counters,
		     totals->counter_lines));
	return READ_MAP(kernel->skeleton->maps.lost_functions, out->lost_functions, unused,
			(size_t)MAX_LOST_FUNCTIONS);
}

void kernel_maps_free(struct kernel_maps *maps)
{
	arrfree(maps->link_keys);
	arrfree(maps->links);
	arrfree(maps->counter_keys);
	arrfree(maps->counters);
	arrfree(maps->lost_functions);
}

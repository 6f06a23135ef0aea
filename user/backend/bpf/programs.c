/*
 * Sizes the BPF maps for the memory cap, and loads the programs. Most runs have no counting probe.
 * So what only those need is loaded when it is first needed, from a second copy of the object that
 * shares the other maps.
 */
#include "backend/bpf/internal.h"
#include "backend/bpf/kernel_types.h"
#include "backend/bpf/uprobes.h"
#include "linux/procfs.h"

#include "covtrace.skel.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

enum {
	MAX_ENTRIES = 1 << 26,
	SAMPLE_RING_SIZE = 2 << 20,
	MAX_TASKS = 2 * MAX_THREADS, /* A child of vfork shares its parent's state. */
	MAX_LOST_FUNCTIONS = 1 << 14,
	LEAST_ENTRIES = 1 << 17,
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

static void size_maps(struct covtrace_bpf *skeleton, const struct backend_options *options)
{
	struct settings settings = backend_settings_for(options);
	uint64_t for_uprobes = options->promotes ? options->max_memory / 8 : options->max_memory;
	uint32_t room = options->has_contexts ? OVERFLOW_ROOM : 0;
	uint32_t links = entries_for(options->has_contexts ? for_uprobes : 0, 512, room);
	uint32_t lines = entries_for(options->has_contexts ? for_uprobes : for_uprobes / 4, 512,
				     options->promotes ? 0 : room);
	bpf_map__set_max_entries(skeleton->maps.threads, MAX_THREADS);
	bpf_map__set_max_entries(skeleton->maps.contexts,
				 MIN(settings.context_capacity, ARRAY_CONTEXTS));
	bpf_map__set_max_entries(skeleton->maps.links, links);
	bpf_map__set_max_entries(skeleton->maps.counters, lines);
	bpf_map__set_max_entries(skeleton->maps.frames,
				 entries_for(options->has_contexts ? for_uprobes : 0, 2048, 0));
	bpf_map__set_max_entries(skeleton->maps.lost_functions, MAX_LOST_FUNCTIONS);
	bpf_map__set_max_entries(skeleton->maps.samples,
				 options->event_count ? SAMPLE_RING_SIZE : getpagesize());
	settings.max_links = links - room;
	settings.max_counter_lines = lines - lines / 4;
	skeleton->bss->settings = settings;
}

static void configure(struct covtrace_bpf *skeleton, const struct backend_options *options)
{
	size_maps(skeleton, options);
	bpf_map__set_autocreate(skeleton->maps.counters, false);
	bpf_map__set_autocreate(skeleton->maps.frames, false);
	bpf_map__set_autocreate(skeleton->maps.probe_tables, false);
	bpf_program__set_autoload(skeleton->progs.on_probe, false);
	bpf_program__set_autoload(skeleton->progs.find_link, options->finds_contexts);
	bpf_program__set_expected_attach_type(skeleton->progs.on_trap, ATTACH_UPROBE_MULTI);
	for (uint32_t event = 0; event < MAX_EVENTS; event++)
		bpf_program__set_autoload(sampler(skeleton, event), event < options->event_count);
	skeleton->bss->totals.arena_used = 1;
	skeleton->rodata->loader_namespace = procfs_pid_namespace(getpid());
}

/* The maps' sizes follow the cap, and the kernel charges them to the control group at once. */
static struct error *explain_failed_load(void)
{
	if (errno == ENOMEM)
		return error_new("the kernel has no memory for the BPF maps; lower --max-memory");
	return features_explain(needed_features, error_from_errno("cannot load the BPF programs"));
}

void programs_open(struct bpf_backend *bpf)
{
	if (!getenv("COVTRACE_DEBUG_BPF"))
		libbpf_set_print(NULL);
	bpf->skeleton = covtrace_bpf__open();
	if (bpf->skeleton)
		bpf_map__set_max_entries(bpf->skeleton->maps.tasks, MAX_TASKS);
	else
		bpf->open_error = errno;
}

int programs_make_task_map(struct bpf_backend *bpf)
{
	if (!bpf->skeleton)
		return -1;
	struct bpf_map *map = bpf->skeleton->maps.tasks;
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = bpf_map__map_flags(map));
	int fd = bpf_map_create(bpf_map__type(map), bpf_map__name(map), bpf_map__key_size(map),
				bpf_map__value_size(map), bpf_map__max_entries(map), &options);
	if (fd >= 0)
		bpf_map__reuse_fd(map, fd);
	return fd;
}

/* Each map is the first object's, or else has the size that it was given there. */
static bool share_maps(const struct bpf_object *first, struct bpf_object *second)
{
	struct bpf_map *own = NULL, *map;
	bpf_object__for_each_map(map, first)
	{
		own = bpf_object__next_map(second, own);
		if (bpf_map__autocreate(map)
			    ? bpf_map__reuse_fd(own, bpf_map__fd(map))
			    : bpf_map__set_max_entries(own, bpf_map__max_entries(map)))
			return false;
	}
	return true;
}

DEFINE_AUTO(covtrace_bpf__destroy, struct covtrace_bpf *)

struct error *programs_load_counting(struct bpf_backend *bpf)
{
	if (bpf->counting)
		return NULL;
	AUTO(covtrace_bpf__destroy) struct covtrace_bpf *skeleton = covtrace_bpf__open();
	if (!skeleton)
		return explain_failed_load();
	struct bpf_program *program;
	bpf_object__for_each_program(program, skeleton->obj)
		bpf_program__set_autoload(program, program == skeleton->progs.on_probe);
	bpf_program__set_expected_attach_type(skeleton->progs.on_probe, ATTACH_UPROBE_MULTI);
	if (!share_maps(bpf->skeleton->obj, skeleton->obj) || bpf_object__load(skeleton->obj))
		return explain_failed_load();
	bpf->probe_program = bpf_program__fd(skeleton->progs.on_probe);
	bpf->counting = TAKE(skeleton);
	return NULL;
}

struct error *programs_load(struct backend *backend, const struct backend_options *options)
{
	struct bpf_backend *bpf = bpf_of(backend);
	struct covtrace_bpf *skeleton = bpf->skeleton;
	if (!skeleton)
		return error_new("cannot open the BPF programs: %s", strerror(bpf->open_error));
	configure(skeleton, options);
	if (!kernel_types_read(&skeleton->bss->fields) || covtrace_bpf__load(skeleton))
		return explain_failed_load();
	backend->totals = &skeleton->bss->totals;
	backend->settings = &skeleton->bss->settings;
	backend->threads_fd = bpf_map__fd(skeleton->maps.threads);
	bpf->trap_program = bpf_program__fd(skeleton->progs.on_trap);
	for (uint32_t event = 0; event < options->event_count; event++)
		bpf->sample_programs[event] = bpf_program__fd(sampler(skeleton, event));
	backend->threads = map_array(skeleton->maps.threads);
	if (!backend->threads)
		return error_from_errno("cannot map the BPF arrays");
	TRY(context_arrays_open(backend));
	if (!uprobes_can_batch(bpf->trap_program) ||
	    !uprobes_filter_covers_threads(bpf->trap_program))
		return features_explain(needed_features, error_from_errno("cannot attach uprobes"));
	if (!options->promotes)
		TRY(programs_load_counting(bpf));
	return options->event_count ? samples_open(bpf, bpf_map__fd(skeleton->maps.samples)) : NULL;
}

void programs_close(struct bpf_backend *bpf)
{
	ring_buffer__free(bpf->samples);
	if (bpf->base.threads)
		munmap(bpf->base.threads, array_size(bpf->skeleton->maps.threads));
	context_arrays_close(&bpf->base);
	covtrace_bpf__destroy(bpf->counting);
	covtrace_bpf__destroy(bpf->skeleton);
}

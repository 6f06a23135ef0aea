/*
 * The loader's side of the ledger. A traced process can write anything there at any time, so each
 * record is copied out once, checked, and never read from the ledger again. What passes has the
 * form that the drain relies on: it comes after its parent, and is no root.
 */
#include "backend/ptrace/internal.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	/* Of the records that were still being written, those that are soon looked at again. */
	MOST_UNFINISHED = 256,
};

static const uint64_t STATES_SIZE = MAX_THREADS * sizeof(struct thread_state);

/*
 * When a thread dies, the kernel marks the futexes on this list. It is not the C library's, which
 * would keep its pointers beside the futex, where the program could change them.
 */
static struct robust_list_head held;
static struct robust_list held_entry;

void ledger_hold(struct ptrace_backend *own)
{
	own->loader = gettid();
	held = (struct robust_list_head){ .list.next = &held.list };
	syscall(SYS_set_robust_list, &held, sizeof(held));
}

static struct error *map_shared(struct backend *backend)
{
	const uint64_t size = STATES_SIZE + sizeof(struct ledger);
	int fd = backend->threads_fd =
		memfd_create("covtrace threads", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (fd < 0 || ftruncate(fd, (off_t)size) ||
	    fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL))
		return error_from_errno("cannot make room for the threads' states");
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (memory == MAP_FAILED)
		return error_from_errno("cannot map the threads' states");
	backend->threads = memory;
	backend->ledger_size = sizeof(struct ledger);
	return NULL;
}

struct error *ledger_open(struct ptrace_backend *own, const struct backend_options *options)
{
	struct backend *backend = &own->base;
	TRY(map_shared(backend));
	struct ledger *ledger = own->ledger = (struct ledger *)(backend->threads + MAX_THREADS);
	ledger->loader = own->loader;
	ledger->totals.arena_used = 1;
	ledger->settings = backend_settings_for(options);
	ledger->settings.max_links = ledger->settings.max_counter_lines = UINT32_MAX;
	backend->totals = &ledger->totals;
	backend->settings = &ledger->settings;
	backend->context_capacity = ledger->settings.context_capacity;
	backend->contexts = calloc(backend->context_capacity, sizeof(*backend->contexts));
	if (!backend->contexts)
		return error_new("there is no memory for the contexts; lower --max-memory");
	held.futex_offset = (char *)&ledger->loader - (char *)&held_entry;
	held_entry.next = &held.list;
	held.list.next = &held_entry;
	return NULL;
}

void ledger_close(struct ptrace_backend *own)
{
	ledger_stop_serving(&own->base);
	held.list.next = &held.list;
	if (own->arena)
		munmap(own->arena, own->arena_size);
	if (own->base.threads)
		munmap(own->base.threads, STATES_SIZE + sizeof(struct ledger));
	auto_close(&own->base.threads_fd);
	free(own->base.contexts);
	arrfree(own->unfinished);
}

struct error *ledger_serve(struct backend *backend, const struct arena *arena)
{
	void *memory = mmap(NULL, arena->size, PROT_READ | PROT_WRITE, MAP_SHARED, arena->fd, 0);
	if (memory == MAP_FAILED)
		return error_from_errno("cannot map the counters");
	ptrace_of(backend)->arena = memory;
	ptrace_of(backend)->arena_size = arena->size;
	return NULL;
}

void ledger_stop_serving(struct backend *backend)
{
	if (ptrace_of(backend)->ledger)
		ptrace_of(backend)->ledger->loader = FUTEX_OWNER_DIED;
}

/* NULL unless the arena holds all of it. */
static void *entry_at(const struct ptrace_backend *own, uint64_t offset, uint64_t size)
{
	return own->arena && offset && offset + size <= own->arena_size ? own->arena + offset
									: NULL;
}

void ledger_publish(struct backend *backend, uint32_t id)
{
	const struct ptrace_backend *own = ptrace_of(backend);
	const uint64_t size = sizeof(struct context_record);
	if (!own->arena)
		return;
	struct context_record *place =
		entry_at(own, ledger_make(own->ledger, own->ledger->record_chunks, id, size), size);
	if (place)
		*place = backend->contexts[id];
}

void ledger_import(struct ptrace_backend *own, uint32_t id)
{
	const uint64_t size = sizeof(struct context_record);
	if (own->base.contexts[id].kind != RECORD_UNUSED)
		return;
	const volatile struct context_record *shared =
		entry_at(own, ledger_find(own->ledger->record_chunks, id, size), size);
	if (!shared || __atomic_load_n(&shared->kind, __ATOMIC_ACQUIRE) == RECORD_UNUSED)
		return;
	struct context_record record = *shared;
	if (record_is_sound(&record, id))
		own->base.contexts[id] = record;
}

/* True if it has to be tried again. */
static bool stays_unfinished(struct ptrace_backend *own, uint32_t id)
{
	ledger_import(own, id);
	return own->base.contexts[id].kind == RECORD_UNUSED;
}

void ledger_import_new(struct ptrace_backend *own)
{
	if (!own->base.contexts) /* The backend has failed to load. */
		return;
	for (size_t i = arrlenu(own->unfinished); i-- > 0;)
		if (!stays_unfinished(own, own->unfinished[i]))
			arrdel(own->unfinished, i);
	uint32_t count = backend_context_count(&own->base);
	for (uint32_t id = MAX(own->next_to_import, 1); id < count; id++)
		if (stays_unfinished(own, id))
			arrput(own->unfinished, id);
	own->next_to_import = MAX(own->next_to_import, count);
	if (arrlenu(own->unfinished) > MOST_UNFINISHED)
		arrdeln(own->unfinished, 0, arrlenu(own->unfinished) - MOST_UNFINISHED);
}

void ledger_import_all(struct ptrace_backend *own, struct backend_counts *counts)
{
	const uint64_t size = sizeof(struct ledger_link);
	uint32_t count = backend_context_count(&own->base);
	for (uint32_t id = 1; id < count; id++)
		ledger_import(own, id);
	/* Each link leads to a context of its own. */
	uint32_t last = __atomic_load_n(&own->ledger->link_count, __ATOMIC_RELAXED);
	for (uint32_t number = 1; number <= MIN(last, count); number++) {
		const struct ledger_link *link =
			entry_at(own, ledger_find(own->ledger->link_chunks, number, size), size);
		if (!link)
			continue;
		arrput(counts->link_keys, link->key);
		arrput(counts->links, link->record);
	}
}

#include "backend/arena.h"

#include "shared/runtime.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/user.h>
#include <unistd.h>

/*
 * Beyond the cap: for overflow contexts, and the links of threads that start after it is reached.
 */
static const uint64_t RESERVE = 256 << 20;

__asm__(".section .rodata\n"
	".balign 4\n"
	"runtime_image: .incbin \"runtime.bin\"\n"
	"runtime_image_end:\n"
	".previous");
extern const uint8_t runtime_image[], runtime_image_end[];

uint64_t runtime_size(void)
{
	return (uintptr_t)runtime_image_end - (uintptr_t)runtime_image;
}

uint32_t runtime_symbol(unsigned int index)
{
	uint32_t offset;
	memcpy(&offset, runtime_image + index * sizeof(offset), sizeof(offset));
	return offset;
}

uint64_t arena_size_for(uint64_t max_memory)
{
	uint64_t most = (uint64_t)UINT32_MAX * ARENA_UNIT - RESERVE;
	return ((max_memory < most ? max_memory : most) + RESERVE) & PAGE_MASK;
}

static struct error *map_counters(struct arena *arena)
{
	arena->fd = memfd_create("covtrace counters", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (arena->fd < 0 || ftruncate(arena->fd, (off_t)arena->size) ||
	    fcntl(arena->fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL))
		return error_from_errno("cannot make room for counters");
	void *memory = mmap(NULL, arena->size, PROT_READ | PROT_WRITE, MAP_SHARED, arena->fd, 0);
	if (memory == MAP_FAILED)
		return error_from_errno("cannot map the counters");
	arena->memory = memory;
	arena->totals->arena_used += SUNK_PROCS / ARENA_UNIT;
	return NULL;
}

static struct error *write_runtime(struct arena *arena)
{
	arena->runtime_fd = memfd_create("covtrace runtime", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (arena->runtime_fd < 0 ||
	    write(arena->runtime_fd, runtime_image, runtime_size()) != (ssize_t)runtime_size() ||
	    fcntl(arena->runtime_fd, F_ADD_SEALS,
		  F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE | F_SEAL_SEAL))
		return error_from_errno("cannot make a file for the runtime");
	return NULL;
}

struct error *arena_open(uint64_t size, struct totals *totals, struct arena **out)
{
	AUTO(arena_close) struct arena *arena = xcalloc(1, sizeof(*arena));
	*arena = (struct arena){ .fd = -1, .size = size, .totals = totals, .runtime_fd = -1 };
	TRY(map_counters(arena));
	TRY(write_runtime(arena));
	*out = TAKE(arena);
	return NULL;
}

void arena_close(struct arena *arena)
{
	if (!arena)
		return;
	warmer_stop(arena);
	if (arena->memory)
		munmap((void *)arena->memory, arena->size);
	auto_close(&arena->fd);
	auto_close(&arena->runtime_fd);
	free(arena);
}

uint64_t arena_used(const struct arena *arena)
{
	uint64_t used = __atomic_load_n(&arena->totals->arena_used, __ATOMIC_RELAXED) * ARENA_UNIT;
	return used < arena->size ? used : arena->size;
}

uint64_t arena_take_pages(struct arena *arena, uint64_t size)
{
	size = (size + PAGE_SIZE - 1) & PAGE_MASK;
	uint64_t start = __atomic_fetch_add(&arena->totals->arena_used,
					    (size + PAGE_SIZE) / ARENA_UNIT, __ATOMIC_RELAXED) *
			 ARENA_UNIT;
	start = (start + PAGE_SIZE - 1) & PAGE_MASK;
	__atomic_fetch_add(&arena->totals->memory_used, size, __ATOMIC_RELAXED);
	__atomic_fetch_add(&arena->taken, size, __ATOMIC_RELAXED);
	return arena_at(arena, start, size) ? start : 0;
}

void *arena_to_write(const struct arena *arena, uint64_t offset, uint64_t size)
{
	return offset <= arena->size && size <= arena->size - offset ? arena->memory + offset
								     : NULL;
}

const void *arena_at(const struct arena *arena, uint64_t offset, uint64_t size)
{
	return arena_to_write(arena, offset, size);
}

#include "base/alloc.h"

#include "base/spares.h"

#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/user.h>
#include <unistd.h>

enum {
	LARGE_BLOCK = 4 << 20, /* It gets a mapping of its own. */
	HEAP_STEP = 1 << 20,
	HUGE_STRETCH = 30 << 20,
};

static int failure_status = 125;
static atomic_bool expects_much;

void alloc_set_failure_status(int status)
{
	failure_status = status;
}

void alloc_fail(void)
{
	fputs("covtrace: out of memory\n", stderr);
	_exit(failure_status);
}

/*
 * Heaps grow in large steps, since each step stalls the page faults of other threads. Small blocks
 * are merged as they are freed, and not all at once when they are no longer in the cache.
 */
void alloc_tune(void)
{
	mallopt(M_TOP_PAD, HEAP_STEP);
	mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK);
	mallopt(M_MXFAST, 0);
}

void alloc_keep_to_one_heap(void)
{
	mallopt(M_ARENA_MAX, 1);
}

void alloc_expect_much(void)
{
	expects_much = true;
	alloc_prepare_heap();
}

/* A block that is taken from the heap, and freed at once, marks the stretch out. */
void alloc_prepare_heap(void)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	if (!expects_much)
		return;
	mallopt(M_TRIM_THRESHOLD, 2 * HUGE_STRETCH);
	pthread_mutex_lock(&lock);
	mallopt(M_MMAP_THRESHOLD, HUGE_STRETCH + PAGE_SIZE);
	AUTO(free) char *stretch = malloc(HUGE_STRETCH);
	mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK);
	pthread_mutex_unlock(&lock);
	if (stretch)
		madvise(stretch + -(uintptr_t)stretch % PAGE_SIZE, HUGE_STRETCH - PAGE_SIZE,
			MADV_HUGEPAGE);
}

/* malloc_trim does not reach the top of another thread's heap. */
void alloc_prepare_to_free(void)
{
	mallopt(M_TRIM_THRESHOLD, HEAP_STEP);
}

void alloc_give_back(void)
{
	malloc_trim(0);
}

static void *checked(void *memory)
{
	if (!memory)
		alloc_fail();
	return memory;
}

/*
 * A large block that is made in one go will be used in full. Huge pages spare it most of its page
 * faults, and its users many misses in the TLB.
 */
static void *advised(void *memory, size_t size)
{
	size_t start = (uintptr_t)memory % PAGE_SIZE;
	if (memory && size >= LARGE_BLOCK)
		madvise((char *)memory - start, start + malloc_usable_size(memory), MADV_HUGEPAGE);
	return memory;
}

/* libiberty calls these by the same names; without this one, it would link its own set too. */
void *xmalloc(size_t size)
{
	return checked(malloc(size ? size : 1));
}

void *xcalloc(size_t count, size_t size)
{
	size_t bytes;
	void *spare = __builtin_mul_overflow(count, size, &bytes) ? NULL : spares_take(bytes);
	return spare ? memset(spare, 0, bytes)
		     : checked(advised(calloc(count ? count : 1, size ? size : 1), bytes));
}

void *xrealloc(void *memory, size_t size)
{
	size_t old_size = memory ? malloc_usable_size(memory) : 0;
	void *spare = size > old_size ? spares_take(size) : NULL;
	if (!spare)
		return checked(advised(realloc(memory, size ? size : 1), old_size ? 0 : size));
	if (memory)
		memcpy(spare, memory, old_size);
	xfree(memory);
	return spare;
}

void xfree(void *memory)
{
	if (!spares_keep(memory))
		free(memory);
}

char *xstrdup(const char *text)
{
	return checked(strdup(text));
}

FILE *xopen_memstream(char **text, size_t *size)
{
	return checked(open_memstream(text, size));
}

char *xvasprintf(const char *format, va_list args)
{
	char *text;
	return checked(vasprintf(&text, format, args) < 0 ? NULL : text);
}

char *xasprintf(const char *format, ...)
{
	va_list args;
	va_start(args, format);
	char *text = xvasprintf(format, args);
	va_end(args);
	return text;
}

/* A leak checker still finds it. */
void leave_to_exit(void *owner)
{
	static struct left {
		void *owner;
		struct left *earlier;
	} *volatile latest;
	struct left *left = xmalloc(sizeof(*left));
	*left = (struct left){ owner, latest };
	latest = left;
}

void auto_free(void *pointer_variable)
{
	xfree(*(void **)pointer_variable);
}

void auto_close(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

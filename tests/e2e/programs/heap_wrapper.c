/* A library to preload, whose allocators hand their work on in every way that they can. */
#include "common.h"

#include <dlfcn.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_memalign(size_t alignment, size_t size);

void *malloc(size_t size)
{
	return __libc_malloc(size);
}

KEEP static void *zeroed(size_t count, size_t size)
{
	void *block = __libc_calloc(count, size);
	sink++;
	return block;
}

void *calloc(size_t count, size_t size)
{
	return zeroed(count, size);
}

void *realloc(void *block, size_t size)
{
	static void *(*next)(void *, size_t);
	if (!block)
		return malloc(size);
	if (!next)
		next = dlsym(RTLD_NEXT, "realloc");
	return next(block, size);
}

void *memalign(size_t alignment, size_t size)
{
	return __libc_memalign(alignment, size);
}

void *aligned_alloc(size_t alignment, size_t size)
{
	static void *(*next)(size_t, size_t);
	if (!next)
		next = dlsym(RTLD_NEXT, "aligned_alloc");
	void *block = next(alignment, size);
	sink++;
	return block;
}

#ifdef CRAMPED
__asm__(".text\n.globl pvalloc\n.type pvalloc, @function\npvalloc: xor %eax, %eax\nret\n"
	".size pvalloc, . - pvalloc\n.type neighbour, @function\nneighbour: ret\n");
#endif

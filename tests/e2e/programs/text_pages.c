/* A program that moves its code to other pages, or gives its pages back to the kernel. */
#include "common.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define PAGE 4096L

extern char __executable_start[], _init[], etext[];
int move_text(char *start, char *end, int to_file);

LEAF(work)

static void load_and_unload(void)
{
	void *library = dlopen("libm.so.6", RTLD_NOW);
	CHECK(library && !dlclose(library));
}

static void discard_heap(void)
{
	char *page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	page[0] = 1;
	CHECK(!madvise(page, PAGE, MADV_DONTNEED) && !page[0]);
	CHECK(madvise(page + 1, PAGE, MADV_DONTNEED) == -1);
}

/* The pages on either side of the code are changed first, and must come back as in the file. */
static void discard_around(char *start, char *end)
{
	char *before = __executable_start + 15, *after = end;
	char kept = *after;
	CHECK(!mprotect(__executable_start, PAGE, PROT_READ | PROT_WRITE));
	CHECK(start > before && !mprotect(after, PAGE, PROT_READ | PROT_WRITE));
	++*before, ++*after;
	CHECK(!madvise(__executable_start, end + PAGE - __executable_start, MADV_DONTNEED));
	CHECK(*(volatile char *)before == 0 && *(volatile char *)after == kept);
}

int main(int argc, char **argv)
{
	char *start = (char *)((long)_init & -PAGE);
	char *end = (char *)(((long)etext + PAGE - 1) & -PAGE);

	REPEAT(100)
	{
		work();
	}
	if (SCENARIO("move") || SCENARIO("move_to_file"))
		CHECK(!move_text(start, end, SCENARIO("move_to_file")));
	if (SCENARIO("discard"))
		CHECK(!madvise(start, end - start, MADV_DONTNEED));
	if (SCENARIO("discard_around"))
		discard_around(start, end);
	if (SCENARIO("discard_unseen"))
		CHECK(!syscall(SYS_madvise, start, end - start, MADV_DONTNEED));
	discard_heap();
	load_and_unload();
	int child = fork(), status;
	REPEAT(100)
	{
		work();
	}
	CHECK(!child || (wait(&status) == child && !status));
	return 0;
}

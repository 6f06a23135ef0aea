/* Programs that lock, limit or crowd their address space. */
#include "common.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>

#define MIB (1L << 20)

LEAF(work)

static long status_field(const char *format)
{
	FILE *status = fopen("/proc/self/status", "r");
	long value = -1;
	for (char line[256]; fgets(line, sizeof(line), status);)
		sscanf(line, format, &value);
	fclose(status);
	return value;
}

KEEP void *in_thread(void *unused)
{
	work();
	return unused;
}

static void run_thread(void)
{
	pthread_attr_t attributes;
	pthread_t thread;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, MIB);
	CHECK(!pthread_create(&thread, &attributes, in_thread, NULL));
	pthread_join(thread, NULL);
}

static void run_plugin(const char *path)
{
	void (*run)(void (*)(void)) = dlsym(dlopen(path, RTLD_NOW), "plugin_run");
	CHECK(run);
	run(work);
}

static void *reserve(long size)
{
	return mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

/* Leaves a hole for a library, with nothing free for 4 GiB below it. */
static void crowd(long hole)
{
	char *taken = reserve(4096 * MIB + hole);
	CHECK(taken != MAP_FAILED && !munmap(taken + 4096 * MIB, hole));
}

int main(int argc, char **argv)
{
	if (SCENARIO("lock")) {
		CHECK(!mlockall(MCL_CURRENT | MCL_FUTURE));
		run_thread();
		printf("%ld\n", status_field("VmRSS: %ld") >> 10);
	} else if (SCENARIO("limit")) {
		CHECK(!setrlimit(RLIMIT_AS, &(struct rlimit){ 128 * MIB, 128 * MIB }));
		run_thread();
		CHECK(reserve(96 * MIB) != MAP_FAILED);
	} else if (SCENARIO("crowd")) {
		crowd(atol(argv[3]) << 10);
		run_plugin(argv[2]);
	} else {
		for (int i = 2; i < argc; i++)
			run_plugin(argv[i]);
	}
	return 0;
}

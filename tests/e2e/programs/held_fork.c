/*
 * held_fork PLUGIN close|keep: a thread uses the plugin while a fork is held up, with the child's
 * memory already copied. Then the child uses it too. Prints the child's status.
 */
#include "common.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <pthread.h>
#include <stdbool.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static const char *plugin;
static bool closes;
static int forks;
static pthread_barrier_t started;

LEAF(callback)

static void use(void)
{
	void *handle = dlopen(plugin, RTLD_NOW);
	CHECK(handle);
	((void (*)(void (*)(void)))dlsym(handle, "plugin_run"))(callback);
	if (closes)
		dlclose(handle);
}

/* A fork waits until its event has been read from the descriptor. */
static bool hold_forks(void)
{
	void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct uffdio_api api = { UFFD_API, UFFD_FEATURE_EVENT_FORK };
	struct uffdio_register range = { { (size_t)page, 4096 }, UFFDIO_REGISTER_MODE_MISSING };
	forks = syscall(SYS_userfaultfd, O_NONBLOCK);
	return !ioctl(forks, UFFDIO_API, &api) && !ioctl(forks, UFFDIO_REGISTER, &range);
}

static void *use_during_fork(void *unused)
{
	struct uffd_msg event;
	/* Its heap is mapped now, so that the plugin has one address in both processes. */
	void *volatile block = malloc(1);
	free(block);
	pthread_barrier_wait(&started);
	CHECK(poll(&(struct pollfd){ forks, POLLIN }, 1, -1) == 1);
	use();
	CHECK(read(forks, &event, sizeof(event)) > 0);
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	int status;
	plugin = argv[1];
	closes = !strcmp(argv[2], "close");
	if (!hold_forks()) {
		puts("unsupported");
		return 0;
	}
	pthread_barrier_init(&started, NULL, 2);
	CHECK(!pthread_create(&thread, NULL, use_during_fork, NULL));
	pthread_barrier_wait(&started);
	/* The C library's fork would hold the locks of malloc. */
	if (!syscall(SYS_fork)) {
		use();
		_exit(0);
	}
	CHECK(wait(&status) > 0 && !pthread_join(thread, NULL));
	printf("%d\n", status);
	return 0;
}

#include "base/parallel.h"

#include "base/spares.h"

#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/param.h>

enum {
	MAX_THREADS = 4,
	BATCH = 8, /* Neighbours share cache lines, so one thread takes several at once. */
	LARGE_BATCH = 1024,
	ITEMS_PER_THREAD = 64, /* Fewer do not repay starting one. */
};

struct job {
	size_t count;
	void (*work)(void *state, size_t index);
	void *state;
	size_t batch;
	atomic_size_t next;
	void (*other)(void *state); /* What the calling thread does first, or NULL. */
	cpu_set_t cores;	    /* The caller's. */
};

/* The threads that are at work on some job, or have been started for one. */
static struct {
	pthread_mutex_t lock;
	pthread_cond_t fewer;
	atomic_size_t count;
	size_t waiting; /* Threads that wait for one that gives way. */
} busy = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 0, 0 };

static __thread size_t own_jobs;

static void run_job(struct job *job, void (*other)(void *state))
{
	if (!own_jobs++)
		alloc_prepare_heap();
	spares_begin();
	if (other)
		other(job->state);
	for (size_t first; (first = atomic_fetch_add(&job->next, job->batch)) < job->count;)
		for (size_t i = first; i < first + job->batch && i < job->count; i++)
			job->work(job->state, i);
	spares_end();
	own_jobs--;
	pthread_mutex_lock(&busy.lock);
	busy.count--;
	pthread_cond_broadcast(&busy.fewer);
	pthread_mutex_unlock(&busy.lock);
}

static void *help(void *argument)
{
	struct job *job = argument;
	sched_setaffinity(0, sizeof(job->cores), &job->cores);
	run_job(job, NULL);
	return NULL;
}

/* The scheduler may start a thread on its creator's core, and leave it there for a whole job. */
static bool start_elsewhere(pthread_t *thread, struct job *job)
{
	cpu_set_t others = job->cores;
	pthread_attr_t attributes;
	CPU_CLR(sched_getcpu(), &others);
	pthread_attr_init(&attributes);
	pthread_attr_setaffinity_np(&attributes, sizeof(others), &others);
	bool has_started = !pthread_create(thread, &attributes, help, job);
	pthread_attr_destroy(&attributes);
	return has_started;
}

/* It also fills in which they are. */
static size_t count_cores(cpu_set_t *cores)
{
	return sched_getaffinity(0, sizeof(*cores), cores) == 0 ? CPU_COUNT(cores) : 1;
}

static size_t count_threads(cpu_set_t *cores, size_t most)
{
	size_t count = count_cores(cores);
	return MIN(count, MIN(most, MAX_THREADS));
}

size_t parallel_thread_count(void)
{
	return count_threads(&(cpu_set_t){ 0 }, MAX_THREADS);
}

void parallel_give_way(void)
{
	if (!busy.count || own_jobs)
		return;
	size_t cores = count_cores(&(cpu_set_t){ 0 });
	pthread_mutex_lock(&busy.lock);
	while (busy.count >= cores && !busy.waiting)
		pthread_cond_wait(&busy.fewer, &busy.lock);
	pthread_mutex_unlock(&busy.lock);
}

void parallel_begin_waiting(void)
{
	pthread_mutex_lock(&busy.lock);
	busy.waiting++;
	pthread_cond_broadcast(&busy.fewer);
	pthread_mutex_unlock(&busy.lock);
}

void parallel_end_waiting(void)
{
	pthread_mutex_lock(&busy.lock);
	busy.waiting--;
	pthread_mutex_unlock(&busy.lock);
}

static void run_on_threads(struct job *job, size_t most_threads)
{
	pthread_t threads[MAX_THREADS];
	size_t wanted = most_threads > 1 ? count_threads(&job->cores, most_threads) : 1;
	size_t started = 0;

	/* The new threads inherit the mask, and so take no signal that was meant for the caller. */
	sigset_t all;
	sigset_t before;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	busy.count += wanted;
	while (started + 1 < wanted && start_elsewhere(&threads[started], job))
		started++;
	busy.count -= wanted - 1 - started;
	pthread_sigmask(SIG_SETMASK, &before, NULL);

	run_job(job, job->other);
	while (started)
		pthread_join(threads[--started], NULL);
}

void parallel_for(size_t count, void (*work)(void *state, size_t index), void *state)
{
	run_on_threads(&(struct job){ count, work, state, BATCH, .other = NULL },
		       count / ITEMS_PER_THREAD);
}

void parallel_for_many(size_t count, void (*work)(void *state, size_t index), void *state)
{
	run_on_threads(&(struct job){ count, work, state, LARGE_BATCH, .other = NULL },
		       count / (16 * (size_t)LARGE_BATCH));
}

void parallel_for_few(size_t count, void (*work)(void *state, size_t index), void *state)
{
	run_on_threads(&(struct job){ count, work, state, 1, .other = NULL }, count);
}

void parallel_beside(void (*other)(void *state), size_t count,
		     void (*work)(void *state, size_t index), void *state)
{
	run_on_threads(&(struct job){ count, work, state, 1, .other = other }, 1 + count);
}

struct pair {
	void (*first)(void *state);
	void (*second)(void *state);
	void *state;
};

static void do_first(void *pair)
{
	((struct pair *)pair)->first(((struct pair *)pair)->state);
}

static void do_second(void *pair, size_t index)
{
	(void)index;
	((struct pair *)pair)->second(((struct pair *)pair)->state);
}

void parallel_both(void (*first)(void *state), void (*second)(void *state), void *state)
{
	parallel_beside(do_first, 1, do_second, &(struct pair){ first, second, state });
}

struct items {
	char *first;
	size_t size;
	void (*work)(void *item);
};

static void work_on_item(void *state, size_t index)
{
	const struct items *items = state;
	items->work(items->first + index * items->size);
}

void parallel_each(void *items, size_t count, size_t size, void (*work)(void *item))
{
	parallel_for(count, work_on_item, &(struct items){ items, size, work });
}

void parallel_each_large(void *items, size_t count, size_t size, void (*work)(void *item))
{
	parallel_for_few(count, work_on_item, &(struct items){ items, size, work });
}

void turns_wait(struct turns *turns, size_t index)
{
	pthread_mutex_lock(&turns->lock);
	while (turns->next != index)
		pthread_cond_wait(&turns->changed, &turns->lock);
	pthread_mutex_unlock(&turns->lock);
}

void turns_pass_on(struct turns *turns)
{
	pthread_mutex_lock(&turns->lock);
	turns->next++;
	pthread_cond_broadcast(&turns->changed);
	pthread_mutex_unlock(&turns->lock);
}

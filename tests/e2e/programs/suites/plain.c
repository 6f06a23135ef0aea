/* A suite with no framework. Its argument says how it names its cases. */
#include "shop.h"

#include <covtrace.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_t worker;
static sem_t work;
static volatile int nothing;

static void *serve(void *unused)
{
	sem_wait(&work);
	shop_audit();
	return unused;
}

static void test_starts_worker(void)
{
	pthread_create(&worker, NULL, serve, NULL);
}

static void test_delivers(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, shop_deliver, NULL);
	pthread_join(thread, NULL);
}

static void test_runs_program(void)
{
	if (!fork()) {
		shop_sell(1);
		execl("/proc/self/exe", "plain", "refund", NULL);
	}
	wait(NULL);
}

static void test_calls_nothing(void)
{
	nothing = 1; /* @nothing */
}

static void run_functions(void)
{
	test_starts_worker();
	test_delivers();
	test_runs_program();
	test_calls_nothing();
	sem_post(&work);
	pthread_join(worker, NULL);
}

static void run_rows(int count)
{
	for (int row = 0; row < count; row++) {
		char name[32];
		sprintf(name, "row %d", row);
		COVTRACE_TEST(name);
		if (row == 1)
			nothing = 2; /* @second */
		shop_sell(row == count - 1 ? 7 : 0);
		COVTRACE_TEST(NULL);
	}
}

int main(int argc, char **argv)
{
	if (!strcmp(argv[1], "refund"))
		return !shop_refund(1);
	if (!strcmp(argv[1], "sell"))
		return !shop_sell(atoi(getenv("COUNT")));
	sem_init(&work, 0, 0);
	shop_open();
	if (argc > 2)
		run_rows(atoi(argv[2]));
	else
		run_functions();
	return 0;
}

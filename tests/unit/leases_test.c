/* BPF renews a lease while the loader publishes a plan between any two of its steps. */
#include "job/files.h"
#include "shared/leases.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum {
	CAPACITY = 1024,
	EARLIER_CONTEXTS = 100,
};

static struct totals totals;
static struct lease leases[MAX_THREADS];
static struct context_record records[CAPACITY];
static struct thread_state lessee;
static uint32_t *first_contexts; /* Of each plan that has been published. */

static struct error *add_plan(struct backend *backend, const struct plan *plan)
{
	(void)backend, (void)plan;
	return NULL;
}

static void publish(void)
{
	static const struct backend_ops ops = { .add_plan = add_plan };
	struct backend backend = {
		.ops = &ops, .totals = &totals, .threads = &lessee, .context_capacity = CAPACITY
	};
	struct plan plan = { 0 };
	assert_null(plan_publish(&backend, 1, &plan));
	arrput(first_contexts, plan.first_context);
}

static struct context_record *place_of_record(__u32 id)
{
	publish();
	return &records[id];
}

static __u32 arena_take(__u64 units)
{
	(void)units;
	publish();
	return 1;
}

static int is_full(void)
{
	return false;
}

#define RULE static
#define bpf_copy_from_user(to, size, from) ((void)(from), memset(to, 0, size))
#define bpf_loop(count, step, data, flags)                                                         \
	for (__u32 round = 0; round < (count); round++)                                            \
	step(round, data)

#include "../../bpf/lessor.h"

/* The plan's functions may get any number of the lease, and release.c looks at none below. */
static void renew_and_check(void)
{
	leases[0].credit = 1000;
	renew_lease(&lessee, 0);
	publish();
	assert_int_equal(lessee.lease.ids.end - lessee.lease.ids.next, LEASE_IDS);
	assert_true(arrlenu(first_contexts) > LEASE_IDS);
	FOR_EACH(first, first_contexts)
		assert_in_range(*first, EARLIER_CONTEXTS, lessee.lease.ids.next);
	arrfree(first_contexts);
}

static void no_plan_begins_above_a_lease_that_is_being_made(void **state)
{
	(void)state;
	totals.contexts = EARLIER_CONTEXTS;
	renew_and_check();
	for (; lessee.lease.ids.next < lessee.lease.ids.end; lessee.lease.ids.next++)
		records[lessee.lease.ids.next].kind = RECORD_LINKED_CONTEXT;
	renew_and_check();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(no_plan_begins_above_a_lease_that_is_being_made),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

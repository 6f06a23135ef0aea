/* The BPF side of the samples' ring, over a ring that acts as an older kernel's does in an NMI. */
#include "shared/layout.h"

#include <errno.h>
#include <linux/bpf.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

enum {
	RING_SIZE = 4096,
	RECORD_SIZE = BPF_RINGBUF_HDR_SZ + sizeof(struct sample),
};

static struct totals totals;
static struct ring {
	uint64_t used;
	unsigned locked_for; /* This many attempts. */
} samples;

static long bpf_ringbuf_output(struct ring *ring, void *data, uint64_t size, uint64_t flags)
{
	(void)data, (void)flags;
	if (ring->locked_for) {
		ring->locked_for--;
		return -EAGAIN;
	}
	if (ring->used + BPF_RINGBUF_HDR_SZ + size > RING_SIZE - 1)
		return -EAGAIN;
	ring->used += BPF_RINGBUF_HDR_SZ + size;
	return 0;
}

static uint64_t bpf_ringbuf_query(const struct ring *ring, uint64_t what)
{
	return what == BPF_RB_RING_SIZE ? RING_SIZE : ring->used;
}

#include "../../bpf/sample_ring.h"

static void put_into(struct ring ring)
{
	samples = ring;
	totals = (struct totals){ 0 };
	ring_put(&(struct sample){ 0 });
}

static void a_sample_waits_for_another_cpu(void **state)
{
	(void)state;
	put_into((struct ring){ .locked_for = 5 });
	assert_int_equal(samples.used, RECORD_SIZE);
	assert_int_equal(totals.lost_samples + totals.collided_samples, 0);
}

static void a_lock_that_stays_taken_is_not_blamed_on_the_period(void **state)
{
	(void)state;
	put_into((struct ring){ .locked_for = 1000000 });
	assert_int_equal(totals.collided_samples, 1);
	assert_int_equal(totals.lost_samples, 0);
}

static void a_ring_is_full_when_the_next_sample_would_fill_it(void **state)
{
	(void)state;
	put_into((struct ring){ .used = RING_SIZE - RECORD_SIZE });
	assert_int_equal(totals.lost_samples, 1);
	assert_int_equal(totals.collided_samples, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_sample_waits_for_another_cpu),
		cmocka_unit_test(a_lock_that_stays_taken_is_not_blamed_on_the_period),
		cmocka_unit_test(a_ring_is_full_when_the_next_sample_would_fill_it),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

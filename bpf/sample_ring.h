/*
 * Puts a sample into the ring buffer. A hardware event interrupts as an NMI, in which older kernels
 * only try the ring's lock, and refuse the sample if another CPU has it. That CPU lets go within a
 * few dozen instructions, so the sample is offered again for as long as the ring has room.
 *
 * The includer declares `samples`, `totals` and the two helpers, so that a test can stand in.
 */
#pragma once

#include "shared/layout.h"

#include <linux/bpf.h>

#define RING_ATTEMPTS 64

static __always_inline int ring_is_full(void)
{
	return bpf_ringbuf_query(&samples, BPF_RB_AVAIL_DATA) + BPF_RINGBUF_HDR_SZ +
		       sizeof(struct sample) >=
	       bpf_ringbuf_query(&samples, BPF_RB_RING_SIZE);
}

static __always_inline void ring_put(struct sample *sample)
{
	for (int attempt = 0; attempt < RING_ATTEMPTS; attempt++) {
		if (!bpf_ringbuf_output(&samples, sample, sizeof(*sample), BPF_RB_NO_WAKEUP))
			return;
		if (ring_is_full()) {
			__sync_fetch_and_add(&totals.lost_samples, 1);
			return;
		}
	}
	__sync_fetch_and_add(&totals.collided_samples, 1);
}

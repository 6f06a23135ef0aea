/*
 * One comparison of the code may stand for several of the source: the ends of a range, a set of
 * constants, or the cases of a switch that became a table of values. Its jump cannot tell those
 * apart, so the value itself is counted, in bins that no comparison around it divides.
 */
#pragma once

#include "cfg/graph.h"

#define BYTE_VALUES 256

/* Of the values of a byte. */
struct value_set {
	uint64_t words[BYTE_VALUES / 64];
};

static inline bool value_set_has(const struct value_set *set, unsigned value)
{
	return set->words[value / 64] >> value % 64 & 1;
}

struct histogram {
	uint32_t block;
	uint32_t offset;    /* Of the comparison, from the block's start. */
	uint32_t insn;	    /* It counts just before this one, which reads no flag and sets all. */
	uint32_t first_bin; /* Among those of its function. */
	int32_t added;	    /* The register then holds the value plus this. */
	uint8_t reg;
	uint8_t width; /* Of the value, in bytes. */
	uint8_t bin_count;
	uint16_t span[2];	 /* The first value that the comparison admits, and the end. */
	struct value_set starts; /* Of its bins. The last also takes all that is no byte. */
};

/* In the order of their instructions. */
struct histogram *histograms_find(const struct image *image, const struct graph *graph);
/* The one whose `insn` that is, or NULL. */
const struct histogram *histograms_at(const struct histogram *histograms, uint32_t insn);

static inline uint32_t histograms_bin_count(const struct histogram *histograms)
{
	return arrlenu(histograms) ? arrlast(histograms).first_bin + arrlast(histograms).bin_count
				   : 0;
}

/* The state of writing Mercury's part of the file. */
#pragma once

#include "base/parallel.h"
#include "profile/encoder.h"
#include "profile/format.h"
#include "profile/profile.h"

enum {
	EMPTY_SLOT_SIZE = 2 /* The kind, and a 0. */
};

/* How a procedure appears in the file. */
struct layout {
	uint32_t first_site; /* Among all procedures' sites. */
	uint32_t site_count;
	bool is_native;
	uint32_t point_count; /* Without the unmeasured. */
	uint32_t first_outcome;
	uint32_t *positions; /* Of each point among those; NULL if none is left out. */
};

struct writer {
	const struct profile *profile;
	struct encoder encoder;
	enum coverage coverage;
	struct layout *layouts;
	uint8_t *empty_slots;	  /* One for each site. */
	uint32_t events[METRICS]; /* The event that fills each metric, or NO_INDEX. */
	uint32_t allocations;	  /* These two events add to Mercury's metrics of the heap. */
	uint32_t bytes;
	struct chunk *chunks;
	struct turns turns; /* To use `encoder`, which is that of the file. */
	struct encoder sections[SECTION_LIMIT];
};

/* What the header says of calls. */
struct call_totals {
	uint64_t count;
	uint64_t quanta;
	uint64_t call_seqs;
};

struct chunk {
	struct writer *writer;
	bool has_contexts; /* Otherwise procedures. */
	uint32_t first;
	uint32_t end;
	struct call_totals totals;
	uint64_t calls_written; /* With those of earlier chunks. */
	struct encoder encoder;
	struct proc room; /* For a packed one. */
};

static inline uint8_t *empty_slot(const struct writer *writer, uint32_t proc, uint32_t site)
{
	return writer->empty_slots +
	       (size_t)EMPTY_SLOT_SIZE * (writer->layouts[proc].first_site + site);
}

/* deep_write_procs.c: the procedure's record, and those of its call sites. */
void put_proc(struct chunk *chunk, uint32_t index);

/*
 * Most procedures of a large program never run, and a recording only has to write them. Until
 * something needs more, their points, rows, and the blocks and landmarks of their evidence are kept
 * packed, in a tenth of the room. Only profile_finish, deep_write and what makes a summary accept
 * such procedures.
 */
#pragma once

#include "profile/profile.h"

/* For one that has no counts yet. One with markers stays as it is. */
void proc_pack(struct proc *proc);
void proc_unpack(struct proc *proc);
void profile_unpack_procs(struct profile *profile);
/* That, and profile_unshare: the result is as if it had been read from a file. */
void profile_unpack(struct profile *profile);

enum proc_part {
	PART_POINTS = 1 << 0,
	PART_ROWS = 1 << 1,
	PART_EVIDENCE = 1 << 2,
};

/*
 * The procedure if it is not packed, and otherwise a copy with these parts, which lasts until the
 * next use of `room`. That starts as zeros, and ends with proc_view_release.
 */
const struct proc *proc_view(const struct proc *proc, unsigned int parts, struct proc *room);
void proc_view_release(struct proc *room);

/* Also for a view. */
static inline uint32_t proc_index(const struct profile *profile, const struct proc *proc)
{
	return (proc->viewed ?: proc) - profile->procs;
}

struct packed_code {
	uint32_t point_count;  /* None of them is unmeasured. */
	uint32_t points_start; /* These three are in the bytes after the files. The rows come first.
				*/
	uint32_t evidence_start;
	uint32_t size;
	uint32_t row_file_count; /* The first files are those of the rows. */
	uint32_t file_count;
	uint32_t files[]; /* The bytes name files by their places in this list. */
};

struct packed_code *packed_copy(const struct packed_code *packed); /* NULL is fine. */

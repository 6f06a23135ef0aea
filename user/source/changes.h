/* What differs between a revision and the working tree, submodules and untracked files included. */
#pragma once

#include "source/text.h"

/* Lines that took the place of others. With a count of 0, `first` is the line after the gap. */
struct hunk {
	uint64_t old_first, old_count;
	uint64_t first, count;
};

/* Paths are absolute and real. */
struct file_change {
	char *path;	    /* NULL if the file was deleted. */
	char *old_path;	    /* NULL if it is new. */
	struct hunk *hunks; /* In order. */
	char *repository;
	char *old_blob; /* git's name for the earlier content, or NULL. */
};

struct changes {
	char *top; /* Of the checkout. */
	struct file_change *files;
	struct change_entry *by_path, *by_old_path;
};

/* The repository is the one that holds the folder. The caller owns *out. */
struct error *changes_read(const char *folder, const char *revision, struct changes **out);
void changes_free(struct changes *changes); /* NULL is fine. */
DEFINE_AUTO(changes_free, struct changes *)

/* By any spelling of the file's path, now or at the revision. NULL if it has not changed. */
const struct file_change *changes_to(struct changes *changes, const char *path);
const struct file_change *changes_from(struct changes *changes, const char *old_path);

/* Whether any line from `first` to `last` is new. NULL has none. */
bool change_touches(const struct file_change *change, uint32_t first, uint32_t last);
/* Where a line of the revision is now, edited or not; 0 if it is gone. NULL moves none. */
uint32_t change_follow(const struct file_change *change, uint32_t old_line);
/* The content at the revision. The caller frees the array. */
struct error *change_read_old(const struct file_change *change, uint8_t **bytes);

/*
 * Patches and probes live in private copies of a file's pages. A program that drops those pages, or
 * maps the file anew, runs on uncounted. One changed byte in each page bears witness to that.
 */
#pragma once

#include "tracee/tracer.h"

/* Adds those of the code at `address`, which now holds `text`. */
void witnesses_add(struct mapping *mapping, uint64_t address, const uint8_t *text,
		   const uint8_t *original, size_t size);
/* Whether some page lacks what the loader itself has written there. */
bool witnesses_are_missing(int tid, const struct mapping *mapping);
/* Marks as unmeasured each file that has lost patches or probes in the task's process. */
void witnesses_check(struct tracer *tracer, const struct task *task);
/* Warns if the process has made promoted code writable: the copies have missed what it wrote. */
void witnesses_check_writes(struct tracer *tracer, const struct task *task);
/* For patches that have changed, so that a witness may by chance have its original value. */
void witnesses_replace(struct mapping *mapping, uint64_t address, const uint8_t *text, size_t size);

/* The links by which each process gets its uprobes. */
#pragma once

#include "tracee/tracer.h"

struct error *probing_try_plan(struct tracer *tracer, struct process *process, struct plan *plan);
/* The same, but an error leaves the file unmeasured, with a warning. */
void probing_add_plan(struct tracer *tracer, struct process *process, struct plan *plan);
/* If its space has a dynamic linker that reports by a uprobe. */
void probing_add_linker(struct tracer *tracer, struct process *process);
/* Gives a new process the probes that its space needs. */
void probing_inherit(struct tracer *tracer, struct process *process);

/*
 * Closes its links for any other plan of the file, which with NULL is every plan. True if it has
 * links for this one.
 */
bool probing_keep_links(struct process *process, const struct file *file, const struct plan *plan);
/* Before a file that may have overwritten another is first probed. */
void probing_forget_older(struct tracer *tracer, const struct file *file);

/* Decides which files are traced, and analyses each once. */
#pragma once

#include "tracee/tracer.h"

/* Whether a library at this path could be traced at all; it spares opening the system's. */
bool files_may_trace(const struct tracer *tracer, const char *path);
/* Borrows the descriptor. *out is set even with an error, and is then not traced. */
struct error *files_find(struct tracer *tracer, int fd, const char *path, struct file **out);
/* Makes the plan, which needs no kernel; at most once for each engine. */
struct plan *file_plan(struct tracer *tracer, struct file *file, enum engine engine);
/* Gives the kernel and the arena what the plan needs; at most once. */
struct error *plan_publish(struct tracer *tracer, struct plan *plan);
const struct description *file_description(struct file *file);
/* The plan that a procedure's number belongs to, or NULL. */
struct plan *plan_of_function(const struct tracer *tracer, uint32_t function_id);
void files_free(struct tracer *tracer);

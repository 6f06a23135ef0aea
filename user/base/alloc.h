/* Allocation that cannot fail, and ownership that shows at the declaration. */
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>

/* Running out of memory ends covtrace with a message; nothing else does. */
void alloc_set_failure_status(int status); /* 125 until then. */
void alloc_fail(void) __attribute__((noreturn));
void *xmalloc(size_t size);
void *xcalloc(size_t count, size_t size);
void *xrealloc(void *memory, size_t size);
void xfree(void *memory); /* The same as free, but quicker in a loop; see spares.h. */
char *xstrdup(const char *text);
FILE *xopen_memstream(char **text, size_t *size);
char *xasprintf(const char *format, ...) __attribute__((format(printf, 1, 2)));
char *xvasprintf(const char *format, va_list args) __attribute__((format(printf, 1, 0)));

/* All of malloc's settings are made by these. */
void alloc_tune(void);		   /* At the start. */
void alloc_keep_to_one_heap(void); /* Each further one reserves 64 MiB of addresses or more. */
/*
 * Page faults take a sixth of the time of a large job. After the first of these, the second asks
 * for huge pages for the next stretch of a thread's heap. Threads call it as they begin some work.
 */
void alloc_expect_much(void);
void alloc_prepare_heap(void);
void alloc_prepare_to_free(void); /* Heaps shrink again, until the next of those. */
/* Returns free pages to the system. Otherwise only the thread that had them uses them again. */
void alloc_give_back(void);

/* In place of freeing just before the process ends, where that would take long. */
void leave_to_exit(void *owner);

/* AUTO(release) releases a variable when its scope ends; DEFINE_AUTO(release, type) enables it. */
#define AUTO(release) __attribute__((cleanup(auto_##release), unused))
#define DEFINE_AUTO(release, type)                                                                 \
	static inline void auto_##release(__typeof__(type) *variable)                              \
	{                                                                                          \
		if (*variable)                                                                     \
			release(*variable);                                                        \
	}

/* Hands over what an AUTO pointer owns. */
#define TAKE(pointer)                                                                              \
	({                                                                                         \
		__typeof__(pointer) taken_ = (pointer);                                            \
		(pointer) = NULL;                                                                  \
		taken_;                                                                            \
	})

void auto_free(void *pointer_variable); /* AUTO(free), for any pointer. */
void auto_close(const int *fd);		/* AUTO(close); a negative descriptor is fine. */
